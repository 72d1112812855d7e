// Command engine plays random graphs and calls on both Deepstep and Python's
// LangGraph, and compares all that they show. Run it through compat/run.sh.
package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

// recording is a scenario with LangGraph's trace of it.
type recording struct {
	Scenario scenario      `json:"scenario"`
	Trace    []observation `json:"trace"`
}

func main() {
	cases := flag.Int("n", 2000, "how many cases to compare")
	first := flag.Uint64("seed", 1, "the seed of the first case")
	record := flag.String("record", "", "a gzip `file` to save the cases in, with LangGraph's traces")
	flag.Parse()
	if flag.NArg() == 0 || *cases < 1 {
		fmt.Fprintln(os.Stderr, "usage: engine [flags] python runner.py")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(context.Background(), flag.Args(), *first, *cases, *record); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, runner []string, first uint64, cases int, record string) error {
	recordings, ours := make([]recording, cases), make([][]observation, cases)
	failures := make([]error, min(cases, runtime.NumCPU()))
	var workers sync.WaitGroup
	for w := range failures {
		workers.Go(func() {
			failures[w] = withRunner(ctx, runner, func(in *json.Encoder, out *json.Decoder) (err error) {
				for i := w; i < cases; i += len(failures) {
					r, seed := &recordings[i], first+uint64(i)
					if r.Scenario, ours[i], err = generate(ctx, seed); err != nil {
						return fmt.Errorf("seed %d on Deepstep: %w", seed, err)
					}
					if err := errors.Join(in.Encode(r.Scenario), out.Decode(&r.Trace)); err != nil {
						return fmt.Errorf("seed %d on LangGraph: %w", seed, err)
					}
				}
				return nil
			})
		})
	}
	workers.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}

	t := newTally()
	for i, r := range recordings {
		failures = append(failures, compare(r.Scenario, ours[i], r.Trace, t))
	}
	fmt.Print(t)
	if record != "" {
		failures = append(failures, save(record, recordings))
	}
	return errors.Join(failures...)
}

// withRunner starts the Python runner, and stops it once talk returns.
func withRunner(ctx context.Context, command []string, talk func(*json.Encoder, *json.Decoder) error) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	// An empty environment leaves LangSmith tracing off, whatever the caller has set.
	cmd.Env, cmd.Stderr = []string{}, os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = errors.Join(talk(json.NewEncoder(in), json.NewDecoder(out)), in.Close())
	_, unread := io.Copy(io.Discard, out)
	return errors.Join(err, unread, cmd.Wait())
}

func save(path string, recordings []recording) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	packed, err := gzip.NewWriterLevel(file, gzip.BestCompression)
	if err == nil {
		err = errors.Join(json.NewEncoder(packed).Encode(recordings), packed.Close())
	}
	return errors.Join(err, file.Close())
}

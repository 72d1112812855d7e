// Command harness plays scripted conversations on both Deepstep's deep agent and
// Python's Deep Agents, and compares all but their wording. Run it through
// compat/run.sh.
package main

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// recording is what Deep Agents showed of the scenario with that name and hash.
type recording struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
	View view   `json:"view"`
}

func (s scenario) title() string { return s.Name + " on " + s.Backend }
func (s scenario) hash() string  { return fmt.Sprintf("%x", sha256.Sum256(encode(s))) }

type options struct {
	sequences    int
	first        uint64
	only, record string
	show         bool
}

func main() {
	var o options
	flag.IntVar(&o.sequences, "n", 42, "how many random sequences of file calls to add")
	flag.Uint64Var(&o.first, "seed", 1, "the seed of the first sequence")
	flag.StringVar(&o.only, "only", "", "play only the scenarios whose title holds this `text`")
	flag.BoolVar(&o.show, "show", false, "print both sides' traces, in their own words")
	flag.StringVar(&o.record, "record", "", "a gzip `file` to save the facts of Deep Agents' traces in")
	flag.Parse()
	if flag.NArg() == 0 || o.sequences < 0 {
		fmt.Fprintln(os.Stderr, "usage: harness [flags] python reference.py")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(context.Background(), flag.Args(), o); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// scenarios returns the written ones, and then n random ones.
func scenarios(first uint64, n int) ([]scenario, error) {
	all, err := written()
	for i := range uint64(n) {
		drawn, failure := draw(first + i).scenarios()
		all, err = append(all, drawn...), errors.Join(err, failure)
	}
	return all, err
}

func run(ctx context.Context, runner []string, o options) error {
	all, err := scenarios(o.first, o.sequences)
	if err != nil {
		return err
	}
	if all = slices.DeleteFunc(all, func(s scenario) bool { return !strings.Contains(s.title(), o.only) }); len(all) == 0 {
		return fmt.Errorf("no scenario's title holds %q", o.only)
	}
	ours, theirs, err := playAll(ctx, runner, all)
	if err != nil {
		return err
	}

	var recordings []recording
	var failures []error
	t := newTally()
	for i, s := range all {
		if o.show {
			fmt.Printf("%s\nDeepstep: %s\nDeep Agents: %s\n", s.title(), encode(ours[i]), encode(theirs[i]))
		}
		recordings = append(recordings, recording{s.title(), s.hash(), read(s, theirs[i], false)})
		if err := compare(s, ours[i], recordings[i].View, t); err != nil {
			failures = append(failures, fmt.Errorf("%w%s", err, theirs[i].complaints("Deep Agents")))
		}
	}
	fmt.Print(t)
	if o.only == "" {
		failures = append(failures, t.gaps())
	}
	if o.record != "" {
		failures = append(failures, save(o.record, recordings))
	}
	return errors.Join(failures...)
}

func playAll(ctx context.Context, runner []string, all []scenario) (ours, theirs []trace, _ error) {
	ours, theirs = make([]trace, len(all)), make([]trace, len(all))
	queue := make(chan int, len(all))
	for i := range all {
		queue <- i
	}
	close(queue)
	// A worker's imports cost as much as dozens of scenarios.
	failures := make([]error, min(1+len(all)/200, runtime.NumCPU()))
	var workers sync.WaitGroup
	for w := range failures {
		workers.Go(func() {
			failures[w] = withRunner(ctx, runner, func(in *json.Encoder, out *json.Decoder) (err error) {
				for i := range queue {
					if ours[i], err = play(ctx, all[i]); err != nil {
						return fmt.Errorf("%s, in Deepstep: %w", all[i].title(), err)
					}
					if err := errors.Join(in.Encode(all[i]), out.Decode(&theirs[i])); err != nil {
						return fmt.Errorf("%s, in Deep Agents: %w", all[i].title(), err)
					}
				}
				return nil
			})
		})
	}
	workers.Wait()
	return ours, theirs, errors.Join(failures...)
}

// withRunner starts the Python runner, and stops it once talk returns.
func withRunner(ctx context.Context, command []string, talk func(*json.Encoder, *json.Decoder) error) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	// So bare an environment leaves LangSmith tracing off, whatever the caller has set.
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, os.Stderr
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

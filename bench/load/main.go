// Load holds many streaming runs open at once on a server in another process, checks
// that each client gets every event, and fails if the server's memory passes its target.
// The agent is a deep agent with a scripted model, and its threads are on SQLite.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

const (
	// memoryTarget holds for up to targetRuns.
	memoryTarget, targetRuns = 300 << 20, 1000
	// serverVariable names a database, and makes this program the server.
	serverVariable = "DEEPSTEP_LOAD_DB"
)

var (
	runs     = flag.Int("runs", targetRuns, "how many `runs` to hold open at once")
	pace     = flag.Duration("pace", 20*time.Millisecond, "the `time` between the model's tokens")
	profiles = flag.String("profiles", "", "write the server's cpu.prof, and its heap.prof with every run open, to this `directory`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if path := os.Getenv(serverVariable); path != "" {
		err = serve(ctx, path)
	} else {
		err = bench(ctx, os.Stdout)
	}
	if stop(); err != nil {
		log.Fatal("load: ", err)
	}
}

func bench(ctx context.Context, out io.Writer) error {
	if flag.NArg() > 0 || *runs < 1 || *runs > maxRuns {
		return fmt.Errorf("it takes no arguments, and -runs from 1 to %d; see -help", maxRuns)
	}
	dir, err := os.MkdirTemp("", "deepstep-load-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.CommandContext(ctx, self, fmt.Sprint("-runs=", *runs), "-pace="+pace.String(), "-profiles="+*profiles)
	server.Env, server.Stderr = append(os.Environ(), serverVariable+"="+filepath.Join(dir, "load.db"), "DEEPSTEP_API_KEY="), os.Stderr
	announced, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	url, err := bufio.NewReader(announced).ReadString('\n')
	var seen []sighting
	began := time.Now()
	if err == nil {
		seen, err = burst(ctx, strings.TrimSpace(url))
	}
	took := time.Since(began)
	if err := errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()); err != nil {
		return err
	}
	cpu, peak := work.UsageOf(server.ProcessState)
	report(out, seen, took, cpu, peak)
	if *runs <= targetRuns && peak >= memoryTarget {
		return fmt.Errorf("the server's peak memory missed its target of %d MiB", memoryTarget>>20)
	}
	return nil
}

// burst starts all the clients at once.
func burst(ctx context.Context, url string) ([]sighting, error) {
	seen := make([]sighting, *runs)
	group, ctx := errgroup.WithContext(ctx)
	for n := range seen {
		group.Go(func() (err error) {
			if seen[n], err = watch(ctx, url, fmt.Sprint("job-", n)); err != nil {
				return fmt.Errorf("run %d: %w", n, err)
			}
			return nil
		})
	}
	return seen, group.Wait()
}

func report(out io.Writer, seen []sighting, took, cpu time.Duration, peak float64) {
	events := 0
	var accepted, started []time.Duration
	for _, s := range seen {
		events, accepted, started = events+s.events, append(accepted, s.firstEvent), append(started, s.firstToken)
	}
	fmt.Fprintf(out, "Runs open at once (scripted model)  %d\n", len(seen))
	fmt.Fprintf(out, "Events, with none lost              %d\n", events)
	fmt.Fprintf(out, "Server's peak memory                %.0f MiB (target for %d runs: under %d)\n", peak/(1<<20), targetRuns, memoryTarget>>20)
	fmt.Fprintf(out, "Runs a second                       %.0f\n", float64(len(seen))/took.Seconds())
	fmt.Fprintf(out, "To the first event                  %s\n", percentiles(accepted))
	fmt.Fprintf(out, "To the first token                  %s\n", percentiles(started))
	fmt.Fprintf(out, "Server's CPU time a run             %v\n", (cpu / time.Duration(len(seen))).Round(100*time.Microsecond))
}

func percentiles(times []time.Duration) string {
	slices.Sort(times)
	at := func(percent int) time.Duration { return times[(len(times)*percent+99)/100-1].Round(time.Millisecond) }
	return fmt.Sprintf("median %v, 99th percentile %v", at(50), at(99))
}

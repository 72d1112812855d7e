package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
)

const (
	// crowd is how many threads run at once to fill a file; they share commits.
	crowd = 500
	// visits is how many threads the workload stored starts, and how many it reads.
	visits = 100
)

func threadID(i int) string { return "t-" + strconv.Itoa(i) }

// tally calls try for each number below n, at most atOnce at a time, and counts
// the calls that report true.
func tally(n, atOnce int, try func(i int) (bool, error)) (int, error) {
	var passed atomic.Int64
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error {
			ok, err := try(i)
			if ok {
				passed.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return int(passed.Load()), err
}

// threads times so many loops at once on one file. A lock error fails it, like any other.
func threads(ctx context.Context, t *work.Trial) (work.Result, error) {
	return runThreads(ctx, t, "threads", work.ThreadSteps, t.Size)
}

// fill makes the file that stored uses.
func fill(ctx context.Context, t *work.Trial) (work.Result, error) {
	return runThreads(ctx, t, "stored", 1, crowd)
}

func runThreads(ctx context.Context, t *work.Trial, name string, steps, atOnce int) (result work.Result, _ error) {
	path, err := t.NewFile(fileName(name, t.Size))
	if err != nil {
		return result, err
	}
	err = withFile(path, newLoop(steps).Compile, func(app *graph.App[counter], _ *sqlite.DB) error {
		err := t.Time(func() error {
			_, err := tally(t.Size, atOnce, func(i int) (bool, error) {
				_, err := app.Invoke(ctx, graph.Command{}, graph.Thread(threadID(i)))
				return true, err
			})
			return err
		})
		if err != nil {
			return err
		}
		result.Count, err = tally(t.Size, runtime.NumCPU(), func(i int) (bool, error) {
			snapshot, err := app.State(ctx, threadID(i))
			return snapshot.State.Count == steps, err
		})
		return err
	})
	return result, err
}

// stored times the same work on a file of any size: it starts a thread, reads an
// old one and lists the newest, visits times over. Its count is that of the
// threads that it found the file to have been filled with.
func stored(ctx context.Context, t *work.Trial) (result work.Result, _ error) {
	path := filepath.Join(t.Dir, fileName("stored", t.Size))
	err := withFile(path, newLoop(1).Compile, func(app *graph.App[counter], db *sqlite.DB) error {
		return t.Time(func() error {
			for i := 1; i <= visits; i++ {
				old := i * (t.Size - 1) / visits
				if err := visit(ctx, app, db, threadID(old)); err != nil {
					return err
				}
				result.Count = old + 1
			}
			return nil
		})
	})
	return result, err
}

func visit(ctx context.Context, app *graph.App[counter], db *sqlite.DB, old string) error {
	started, err := app.Invoke(ctx, graph.Command{}, graph.Thread(rand.Text()))
	if err != nil {
		return err
	}
	read, err := app.State(ctx, old)
	if err != nil {
		return err
	}
	listed, err := db.Threads(ctx, checkpoint.Query{Limit: 2})
	if err == nil && (started.State.Count != 1 || read.State.Count != 1 || len(listed) != 2) {
		err = fmt.Errorf("wrong result: a new thread counted %d, %s counted %d, and %d were listed", started.State.Count, old, read.State.Count, len(listed))
	}
	return err
}

// paused measures what the process still holds after so many threads have paused.
func paused(ctx context.Context, t *work.Trial) (result work.Result, _ error) {
	g := graph.New[counter](count)
	g.AddNode("ask", func(ctx context.Context, _ counter) (graph.Command, error) {
		n, err := graph.Interrupt[int](ctx, "How many?")
		return graph.Update(count.Write(n)), err
	})
	g.AddEdge(graph.Start, "ask")
	path, err := t.NewFile(fileName("paused", t.Size))
	if err != nil {
		return result, err
	}
	err = withFile(path, g.Compile, func(app *graph.App[counter], _ *sqlite.DB) error {
		pause := func(prefix string, n int) (int, error) {
			return tally(n, crowd, func(i int) (bool, error) {
				run, err := app.Invoke(ctx, graph.Command{}, graph.Thread(prefix+threadID(i)))
				return run.Paused && len(run.Interrupts) == 1, err
			})
		}
		// A first crowd fills the pools and caches that any use would.
		if _, err := pause("warm-", min(t.Size, 2*crowd)); err != nil {
			return err
		}
		bytesBefore, goroutinesBefore := held()
		err := t.Time(func() (err error) {
			result.Count, err = pause("", t.Size)
			return err
		})
		if err != nil {
			return err
		}
		bytes, goroutines := held()
		t.Sample[work.HeldBytes], t.Sample[work.Goroutines] = max(bytes-bytesBefore, 0), max(goroutines-goroutinesBefore, 0)

		run, err := app.Resume(ctx, threadID(0), graph.Answer(7))
		if err == nil && run.State.Count != 7 {
			err = fmt.Errorf("wrong result: a thread that was answered 7 holds %d", run.State.Count)
		}
		return err
	})
	return result, err
}

// held returns the live heap and the goroutines, once those that are ending have.
func held() (bytes, goroutines float64) {
	time.Sleep(20 * time.Millisecond)
	runtime.GC()
	runtime.GC() // a sync.Pool empties on the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc), float64(runtime.NumGoroutine())
}

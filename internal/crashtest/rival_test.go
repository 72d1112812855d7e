//go:build cgo && unix

package crashtest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
)

var line = workload{Shape: "line", Durability: graph.Sync}

func TestTwoProcessesWriteWhileAThirdReads(t *testing.T) {
	t.Parallel()
	first := newTrial(t, nthWorkload(0))
	trials := []*trial{first, first.beside("other", nthWorkload(1))}
	writers := []*process{trials[0].hold(orders{}, 1), trials[1].hold(orders{}, 1)}
	db := open(t, first.database)
	for _, p := range writers {
		p.proceed()
	}

	// The reader goes on until both writers have reported.
	reports := make(chan string, len(writers))
	for _, p := range writers {
		go func() { reports <- p.report() }()
	}
	steps := []int{-1, -1}
	for len(reports) < len(writers) {
		for i, tr := range trials {
			app, err := tr.compile(db, nil)
			require.NoError(t, err)
			snapshot, err := app.State(t.Context(), tr.thread, graph.Subgraphs())
			require.NoError(t, err)
			require.GreaterOrEqual(t, snapshot.Metadata.Step, steps[i], "the thread went back")
			steps[i] = snapshot.Metadata.Step
		}
	}
	for range writers {
		require.Equal(t, succeeded, <-reports)
	}

	for i, tr := range trials {
		tr.hear(writers[i].events())
		tr.acquit(db)
		app, err := tr.compile(db, nil)
		require.NoError(t, err)
		step := undisturbed(t, tr.workload).Metadata.Step
		for snapshot, err := range app.History(t.Context(), tr.thread) {
			require.NoError(t, err)
			require.Equal(t, step, snapshot.Metadata.Step)
			step--
		}
		assert.Equal(t, -2, step, "the history ends early")
	}
}

func TestHeldThreadIsBusy(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, line)
	holder := tr.hold(orders{}, 2)
	require.Equal(t, busy, tr.run(orders{Input: "rival"}))
	require.Equal(t, succeeded, holder.end())
	tr.hear(holder.events())
	tr.acquit(tr.copy())
}

func TestProcessesStartOneThreadAtOnce(t *testing.T) {
	t.Parallel()
	for range rounds() {
		tr := newTrial(t, line)
		var rivals []*process
		for i := range 2 {
			rivals = append(rivals, tr.spawn(orders{Input: fmt.Sprint(i), HoldAt: event{Kind: entered, Name: "Acquire"}, HoldCount: 1}))
		}
		for _, p := range rivals {
			require.Equal(t, holding, p.report())
		}
		for _, p := range rivals {
			p.proceed()
		}
		requireWholeRuns(tr, []string{rivals[0].end(), rivals[1].end()})
	}
}

func TestGoroutinesStartOneThreadAtOnce(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, line)
	d, err := newDriver(line, open(t, tr.database), thread, func(event) {})
	require.NoError(t, err)
	reports := make([]string, 8)
	var running sync.WaitGroup
	for i := range reports {
		running.Go(func() { reports[i] = describe(d.start(t.Context(), fmt.Sprint(i))) })
	}
	running.Wait()
	requireWholeRuns(tr, reports)
}

// requireWholeRuns checks that the thread holds all of each run that succeeded, and
// nothing of those that found it busy. A run's input is its index in reports.
func requireWholeRuns(tr *trial, reports []string) {
	var want [][]string
	for i, report := range reports {
		if report != busy {
			require.Equal(tr.t, succeeded, report)
			want = append(want, []string{mark(fmt.Sprint(i)), mark("a.0"), mark("b.0"), mark("c.0")})
		}
	}
	require.NotEmpty(tr.t, want)
	got := tr.audit(open(tr.t, tr.database)).State.Trail
	require.ElementsMatch(tr.t, want, slices.Collect(slices.Chunk(got, 4)))
}

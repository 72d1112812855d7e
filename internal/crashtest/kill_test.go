//go:build cgo && unix

package crashtest

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
)

func TestKills(t *testing.T) {
	t.Parallel()
	// Each kill costs its thread a lease's length, so a short test has few for each.
	width, lives := 12, 2
	if *kills > 100 {
		width, lives = 72, 5
	}
	var total tally
	for first := 0; total.live < *kills && !t.Failed(); first += width {
		together(t, first, width, func(t *testing.T, w workload) { killAndResume(t, w, lives, &total) })
		if total.threads == 0 {
			return // -run has selected none
		}
	}
	t.Logf("%d kills hit a live run of %d threads: %d in a commit, %d in a resume before any work; %d more fell between runs",
		total.live, total.threads, total.committing, total.resuming, total.idle)
}

func killAndResume(t *testing.T, w workload, lives int, total *tally) {
	tr, dice := newTrial(t, w), dice(t)
	span := eventsIn(t, w) * 3 / (2 * lives)
	for life := range lives {
		o := orders{KillAt: 1 + dice.Int64N(int64(span)), KillDelay: time.Duration(dice.Int64N(int64(500 * time.Microsecond)))}
		if life > 0 && dice.IntN(4) == 0 {
			o.KillAt = 7 + dice.Int64N(6) // about when it takes the lease and loads the thread
		}
		p := tr.spawn(o)
		report, events := p.end(), p.events()
		tr.hear(events)
		if report != killed {
			require.Equal(t, succeeded, report)
			break
		}
		tr.audit(tr.copy())
		total.add(events, life)
	}
	tr.finish()
}

// eventsIn estimates the length of a child's trace when nothing goes wrong.
func eventsIn(t *testing.T, w workload) int {
	work, calls := rehearse(t, w)
	return work + 2*calls
}

// tally counts kills by where they fell.
type tally struct {
	mu                                        sync.Mutex
	threads, live, idle, committing, resuming int
}

func (t *tally) add(events []event, life int) {
	var held, committing, worked bool
	for _, e := range events {
		switch {
		case e.Name == "Acquire":
			held, worked = e.Kind == left, false
		case e.Name == "Release":
			held = false
		case e.Name == "Commit":
			committing = e.Kind == entered
		case e.Kind == started:
			worked = true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if life == 0 {
		t.threads++
	}
	if !held {
		t.idle++
		return
	}
	t.live++
	if committing {
		t.committing++
	} else if life > 0 && !worked {
		t.resuming++
	}
}

func TestKillInTheLastNodeRerunsOnlyIt(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, line)
	assert.Equal(t, []string{"c"}, tr.killIn("c.0").Next)

	tr.finish()
	assert.Equal(t, map[string]int{"a.0": 1, "b.0": 1, "c.0": 2}, tr.starts)
}

// With no effect or answer to force a save, the durability alone decides.
func TestKillLosesWhatTheDurabilityAllows(t *testing.T) {
	t.Parallel()
	for durability, saved := range map[graph.SaveMode][]int{graph.Sync: {5}, graph.Async: {3, 4, 5}, graph.Exit: {0}} {
		tr := newTrial(t, workload{Shape: "queue", Durability: durability})
		assert.Contains(t, saved, tr.killIn("f.0").State.Tasks, durability)
	}
}

// killIn kills a child in the named task, and returns what it has left.
func (tr *trial) killIn(task string) graph.Snapshot[board] {
	p := tr.spawn(orders{HoldAt: event{Kind: started, Name: task}, HoldCount: 1})
	require.Equal(tr.t, holding, p.report())
	p.signal(syscall.SIGKILL)
	require.Empty(tr.t, p.report())
	tr.hear(p.events())
	return tr.audit(tr.copy())
}

func TestEffectBeforeAQuestionHappensOnceAcrossProcesses(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, workload{Shape: "nest", Durability: graph.Sync, Seed: *seed})
	for paused := true; paused; {
		require.Equal(t, succeeded, tr.run(orders{OneCall: true}))
		paused = tr.audit(tr.copy()).Paused
	}
	tr.acquit(tr.copy())

	assert.Equal(t, 1, tr.starts["plan.0:1"], "the effect at the top")
	for _, inner := range []string{"added", "worker0.0:1/called", "worker1.0:1/called"} {
		assert.Greater(t, tr.starts[inner+"-ask.0"], 1, "the node that asks, two subgraphs deep")
		assert.Equal(t, 1, tr.starts[inner+"-ask.0:0"], "its effect")
		assert.Equal(t, 1, tr.starts[inner+"-before.0"], "the node before it")
	}
}

//go:build cgo && unix

package crashtest

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

// event is a line of a run's trace.
type event struct {
	Kind kind
	Name string `json:",omitempty"`
	// Key and Uncertain are what an effect was told.
	Key       string `json:",omitempty"`
	Uncertain bool   `json:",omitempty"`
	// Marks name the work in an update.
	Marks []string `json:",omitempty"`
}

type kind string

const (
	started   kind = "started"   // work began, or a question was put
	promised  kind = "promised"  // Effect or Interrupt returned a result
	delivered kind = "delivered" // the stream gave an update
	returned  kind = "returned"  // a call paused or finished
	entered   kind = "entered"   // a saver's method was called
	left      kind = "left"      // and it succeeded
)

// logger is safe for concurrent use.
type logger func(event)

// trace collects the events of a run in this process.
type trace struct {
	mu     sync.Mutex
	events []event
}

func (t *trace) log(e event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, e)
}

// judge follows one thread through its faults, and fails the test at the first
// broken promise.
type judge struct {
	t *testing.T
	workload
	thread string

	// settled says why a piece of work must be saved, and never start again.
	settled map[string]string
	// unsettled are the updates that Async or Exit has delivered and may yet lose.
	unsettled []event
	starts    map[string]int
	// keys gives each effect's key, and owners each key's effect.
	keys, owners map[string]string
	audits       int
}

func newJudge(t *testing.T, w workload) *judge {
	return &judge{
		t: t, workload: w, thread: thread,
		settled: map[string]string{}, starts: map[string]int{}, keys: map[string]string{}, owners: map[string]string{},
	}
}

// hear takes the events of one process, in order.
func (j *judge) hear(events []event) {
	for _, e := range events {
		switch e.Kind {
		case started:
			require.Empty(j.t, j.settled[e.Name], "%s started again", e.Name)
			if e.Key != "" {
				j.hearEffect(e)
			}
			j.starts[e.Name]++
		case promised:
			j.settle("its result was returned", e.Name)
		case delivered:
			if j.Durability == graph.Sync {
				j.settle("its update was delivered", e.Marks...)
			} else {
				j.unsettled = append(j.unsettled, e)
			}
		case returned:
			for _, update := range j.unsettled {
				j.settle("its call returned", update.Marks...)
			}
			j.unsettled = nil
		}
	}
}

func (j *judge) hearEffect(e event) {
	if key, again := j.keys[e.Name]; again {
		require.Equal(j.t, key, e.Key, "effect %s has a new key", e.Name)
		require.True(j.t, e.Uncertain, "effect %s ran again and was not told", e.Name)
		return
	}
	// A fault can fall between the saving of a start and the start itself.
	require.False(j.t, e.Uncertain && j.audits == 0, "effect %s is uncertain for no reason", e.Name)
	require.Empty(j.t, j.owners[e.Key], "effect %s has the key of another", e.Name)
	j.keys[e.Name], j.owners[e.Key] = e.Key, e.Name
}

func (j *judge) settle(why string, names ...string) {
	for _, name := range names {
		j.settled[name] = why
	}
}

// audit compares what a process has left behind with what it promised. It returns
// the thread's state.
func (j *judge) audit(saver checkpoint.Saver) graph.Snapshot[board] {
	saved := map[string]bool{}
	for _, record := range records(j.t, saver, j.thread) {
		for _, name := range marksIn(record) {
			saved[name] = true
		}
	}
	for name, why := range j.settled {
		require.True(j.t, saved[name], "%s is lost, although %s", name, why)
	}
	lost := slices.DeleteFunc(j.unsettled, func(update event) bool {
		return !slices.ContainsFunc(update.Marks, func(name string) bool { return !saved[name] })
	})
	if j.Durability == graph.Async {
		require.LessOrEqual(j.t, len(lost), 2, "Async lost too many updates: %v", lost)
	}
	for name := range saved {
		j.settle("it was saved", name)
	}
	j.unsettled = nil
	j.audits++

	app, err := j.compile(saver, nil)
	require.NoError(j.t, err)
	snapshot, err := app.State(j.t.Context(), j.thread, graph.Subgraphs())
	require.NoError(j.t, err)
	return snapshot
}

// acquit checks that the thread has ended as it does when nothing goes wrong.
func (j *judge) acquit(saver checkpoint.Saver) {
	want, got := undisturbed(j.t, j.workload), j.audit(saver)
	require.Empty(j.t, got.Next)
	require.Equal(j.t, want.State.Trail, got.State.Trail)
	require.JSONEq(j.t, asJSON(j.t, want.State), asJSON(j.t, got.State))
	require.Equal(j.t, want.Metadata.Step, got.Metadata.Step, "the number of steps")
}

// endings caches undisturbed, by workload.
var endings sync.Map

// undisturbed returns the last state of a run in memory with no fault.
func undisturbed(t *testing.T, w workload) graph.Snapshot[board] {
	if ending, ok := endings.Load(w); ok {
		return ending.(graph.Snapshot[board])
	}
	var trace trace
	saver, j := checkpoint.NewMemory(), newJudge(t, w)
	d, err := newDriver(w, saver, thread, trace.log)
	require.NoError(t, err)
	require.NoError(t, d.finish(t.Context()))
	j.hear(trace.events)
	ending := j.audit(saver)
	for name := range j.starts {
		require.Contains(t, j.settled, name, "the audit cannot see this work")
	}
	endings.Store(w, ending)
	return ending
}

// records returns all that is stored of a thread.
func records(t *testing.T, saver checkpoint.Saver, thread string) (all [][]byte) {
	namespaces, err := saver.Namespaces(t.Context(), thread)
	require.NoError(t, err)
	for _, namespace := range namespaces {
		log, err := saver.Read(t.Context(), thread, namespace, checkpoint.Span{From: 1})
		require.NoError(t, err)
		for _, record := range log.Records {
			all = append(all, record.Data)
		}
	}
	return all
}

func asJSON(t *testing.T, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

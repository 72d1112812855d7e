package main

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"testing"
)

var recorded = sync.OnceValues(func() (all []recording, _ error) {
	file, err := os.Open("testdata/recorded.json.gz")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(unpacked).Decode(&all)
	return all, err
})

func recordings(t *testing.T) []recording {
	t.Helper()
	all, err := recorded()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func play(t *testing.T, s scenario) []observation {
	t.Helper()
	_, trace, err := perform(t.Context(), s)
	if err != nil {
		t.Fatalf("seed %d: %v", s.Seed, err)
	}
	return trace
}

func TestAgreesWithRecordedTraces(t *testing.T) {
	seen := newTally()
	for _, r := range recordings(t) {
		if err := compare(r.Scenario, play(t, r.Scenario), r.Trace, seen); err != nil {
			t.Error(err)
		}
	}
	for feature, calls := range seen.features {
		if calls == 0 {
			t.Errorf("the sample lacks %q", feature)
		}
	}
	for _, d := range differences {
		if seen.differences[d.name] == 0 {
			t.Errorf("the sample never shows that %s", d.name)
		}
	}
}

func TestGeneratorMakesTheRecordedScenarios(t *testing.T) {
	for _, r := range recordings(t)[:20] {
		s, _, err := generate(t.Context(), r.Scenario.Seed)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(encode(s), encode(r.Scenario)) {
			t.Errorf("seed %d makes another scenario now: record the sample again, as compat/run.sh says", s.Seed)
		}
	}
}

// expectCaught fails unless the comparison rejects one of the traces that spoil makes.
func expectCaught(t *testing.T, spoil func(scenario) []observation) {
	t.Helper()
	for _, r := range recordings(t) {
		if compare(r.Scenario, spoil(clone(r.Scenario)), r.Trace, newTally()) != nil {
			return
		}
	}
	t.Error("the comparison noticed nothing")
}

func TestCatchesABrokenInterpreter(t *testing.T) {
	for name, breakNode := range map[string]func(*blueprint, *node){
		"never defers":         func(_ *blueprint, n *node) { n.Deferred = false },
		"never overwrites":     func(_ *blueprint, n *node) { n.Overwrites = false },
		"emits nothing":        func(_ *blueprint, n *node) { n.Emits = false },
		"asks once":            func(_ *blueprint, n *node) { n.Asks = min(n.Asks, 1) },
		"calls a child once":   func(_ *blueprint, n *node) { n.Calls = min(n.Calls, 1) },
		"forgets child states": func(b *blueprint, _ *node) { b.Retention = "" },
		"skips pauses after":   func(b *blueprint, _ *node) { b.After = nil },
		"joins on one source": func(b *blueprint, _ *node) {
			for _, j := range b.Joins {
				b.Edges = append(b.Edges, [2]string{j.Sources[0], j.Target})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectCaught(t, func(s scenario) []observation {
				s.Graph.walk(breakNode)
				return play(t, s)
			})
		})
	}
}

// Each part of an observation must count on its own.
func TestCatchesAWrongObservation(t *testing.T) {
	eachTask := func(change func(*task)) func(*observation) {
		return func(o *observation) {
			for i := range o.State.Tasks {
				change(&o.State.Tasks[i])
			}
		}
	}
	eachEvent := func(change func(*event)) func(*observation) {
		return func(o *observation) {
			for i := range o.Events {
				change(&o.Events[i])
			}
		}
	}
	for name, spoil := range map[string]func(*observation){
		"error":           func(o *observation) { o.Error = "" },
		"result":          func(o *observation) { o.Result = nil },
		"runs":            func(o *observation) { o.Runs = slices.Concat(o.Runs, o.Runs) },
		"values":          func(o *observation) { delete(o.State.Values, last+"0") },
		"ephemeral value": func(o *observation) { delete(o.State.Values, flash+"0") },
		"next":            func(o *observation) { o.State.Next = nil },
		"questions":       eachTask(func(t *task) { t.Questions = nil }),
		"task errors":     eachTask(func(t *task) { t.Failed = false }),
		"child states":    eachTask(func(t *task) { t.Child = nil }),
		"history parents": func(o *observation) { o.History[len(o.History)-1].Parent = len(o.History) - 1 },
		"history sources": func(o *observation) { o.History[len(o.History)-1].Source = "loop" },
		"event order":     func(o *observation) { slices.Reverse(o.Events) },
		"namespaces":      eachEvent(func(e *event) { e.Namespace = e.Namespace[:min(1, len(e.Namespace))] }),
		"cached updates":  eachEvent(func(e *event) { e.Cached = false }),
	} {
		t.Run(name, func(t *testing.T) {
			expectCaught(t, func(s scenario) []observation {
				trace := play(t, s)
				for i := range trace {
					spoil(&trace[i])
				}
				return trace
			})
		})
	}
}

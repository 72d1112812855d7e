package main

import (
	"fmt"
	"slices"
	"strings"
)

// pair is one call as both engines showed it, with all that led up to it.
type pair struct {
	graph *blueprint
	// calls ends with the call compared, and before holds Deepstep's earlier trace.
	calls        []call
	before       []observation
	ours, theirs *observation
}

func (p pair) call() call { return p.calls[len(p.calls)-1] }

func (p pair) newCheckpoints() []saved {
	if len(p.before) == 0 {
		return p.ours.History
	}
	return p.ours.History[len(p.before[len(p.before)-1].History):]
}

// compare checks each call of a scenario, and counts what it has seen in t. It
// describes the first difference that is not a deliberate one.
func compare(s scenario, ours, theirs []observation, t *tally) error {
	if len(ours) != len(theirs) {
		return fmt.Errorf("seed %d: Deepstep made %d calls and LangGraph %d", s.Seed, len(ours), len(theirs))
	}
	t.cases++
	for i := range ours {
		p := pair{graph: s.Graph, calls: s.Calls[:i+1], before: ours[:i], ours: new(clone(ours[i])), theirs: new(clone(theirs[i]))}
		t.countFeatures(p)
		exact := true
		for _, d := range differences {
			if d.reconcile(p) {
				t.differences[d.name]++
				exact = false
			}
		}
		if got, want := p.ours.lines(), p.theirs.lines(); !slices.Equal(got, want) {
			return fmt.Errorf("seed %d, call %d: %s\n%s", s.Seed, i+1, encode(p.call()), diff(got, want))
		}
		if t.calls++; exact {
			t.exact++
		}
	}
	t.agreed++
	return nil
}

// diff shows the lines that only one side has, or failing that, the first two that
// are out of order.
func diff(ours, theirs []string) string {
	var out strings.Builder
	only := func(engine string, these, others []string) {
		others = slices.Clone(others)
		for _, l := range these {
			if i := slices.Index(others, l); i >= 0 {
				others = slices.Delete(others, i, i+1)
			} else {
				fmt.Fprintf(&out, "  %s: %s\n", engine, l)
			}
		}
	}
	only("Deepstep ", ours, theirs)
	only("LangGraph", theirs, ours)
	for i := 0; out.Len() == 0; i++ {
		if ours[i] != theirs[i] {
			fmt.Fprintf(&out, "  in another order:\n  Deepstep : %s\n  LangGraph: %s\n", ours[i], theirs[i])
		}
	}
	return out.String()
}

package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// pair is the two sides' views of a scenario, which differences rewrite.
type pair struct {
	scenario
	ours, theirs *view
	// trace is Deepstep's.
	trace trace
}

// compare fails unless the views are equal once the deliberate differences are undone.
func compare(s scenario, ours trace, theirs view, t *tally) error {
	p := pair{s, new(read(s, ours, true)), new(clone(theirs)), ours}
	t.scenarios++
	t.countFeatures(p)
	if err := p.playedInFull(); err != nil {
		return fmt.Errorf("%s: %w%s", s.title(), err, ours.complaints("Deepstep"))
	}
	for _, d := range differences {
		if d.reconcile(p) {
			t.differences[d.name]++
		}
	}
	if found := mismatches("", parse[any](encode(p.ours)), parse[any](encode(p.theirs))); found != nil {
		return fmt.Errorf("%s:%s%s", s.title(), strings.Join(p.explain(found), ""), ours.complaints("Deepstep"))
	}
	t.agreed++
	return nil
}

// playedInFull keeps a scenario from passing because both sides stopped early.
func (p pair) playedInFull() error {
	for conversation, replies := range p.Replies {
		asked := max(len(p.ours.Requests[conversation]), len(p.theirs.Requests[conversation]))
		if asked != len(replies) {
			return fmt.Errorf("the script of %s has %d turns, but %d were asked for", conversation, len(replies), asked)
		}
	}
	return nil
}

// complaints returns a side's errors, whose words a view leaves out.
func (t trace) complaints(side string) (text string) {
	for _, o := range append([]outcome{{Error: t.BuildError}}, t.Steps...) {
		if o.Error != "" {
			text += fmt.Sprintf("\n  %s said: %s", side, o.Error)
		}
	}
	return text
}

type mismatch struct {
	where        string
	ours, theirs any
}

// mismatches descends as far as two JSON values have one shape, but not into a message.
func mismatches(where string, ours, theirs any) (found []mismatch) {
	if bytes.Equal(encode(ours), encode(theirs)) {
		return nil
	}
	if a, b, ok := both[object](ours, theirs); ok && a["type"] == nil {
		keys := maps.Clone(a)
		maps.Copy(keys, b)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			found = append(found, mismatches(where+"."+key, a[key], b[key])...)
		}
		return found
	}
	if a, b, ok := both[[]any](ours, theirs); ok && len(a) == len(b) {
		for i := range a {
			found = append(found, mismatches(fmt.Sprintf("%s[%d]", where, i), a[i], b[i])...)
		}
		return found
	}
	return []mismatch{{where, ours, theirs}}
}

func both[T any](a, b any) (T, T, bool) {
	x, first := a.(T)
	y, second := b.(T)
	return x, y, first && second
}

// explain shows each mismatch once, though every later request repeats it.
func (p pair) explain(found []mismatch) (lines []string) {
	shown := map[string]bool{}
	for _, m := range found {
		sides := fmt.Sprintf("\n    Deepstep:    %.700s\n    Deep Agents: %.700s", encode(m.ours), encode(m.theirs))
		if shown[sides] || len(shown) == 10 {
			continue
		}
		if result, ok := m.ours.(object); ok && result["call_id"] != nil {
			call := p.call(fmt.Sprint(result["call_id"]))
			m.where += fmt.Sprintf(", the result of %s %s", call.Name, encode(call.Args))
		}
		shown[sides], lines = true, append(lines, "\n  "+m.where+sides)
	}
	return lines
}

// turnOf returns the scripted calls of the turn that has the one with an id.
func (s scenario) turnOf(id string) (calls []callView) {
	for _, replies := range s.Replies {
		for _, r := range replies {
			if slices.ContainsFunc(r.Calls, func(c model.ToolCall) bool { return c.ID == id }) {
				for _, c := range r.Calls {
					calls = append(calls, callView{c.ID, c.Name, parse[object](c.Args)})
				}
			}
		}
	}
	return calls
}

func (s scenario) call(id string) callView {
	for _, c := range s.turnOf(id) {
		if c.ID == id {
			return c
		}
	}
	return callView{}
}

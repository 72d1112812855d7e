package main

import (
	"reflect"
	"slices"
	"strings"
)

// difference is a deliberate one, as docs/from-langgraph.md lists it. reconcile
// recognises its exact shape, rewrites only that, and reports whether it did.
type difference struct {
	name      string
	reconcile func(pair) bool
}

var differences = []difference{
	{"a subgraph hands over its writes, not its final values", foldSubgraphWrites},
	{"a conflict leaves the head readable", readAfterConflict},
	{"of two conflicting writers, the later fails", failLaterWriter},
	{"a run may finish on its last allowed step", finishOnLastStep},
	{"an answered or withdrawn interrupt is no longer listed", dropAnswered},
	{"an answered task stays in next until it finishes", listAnsweredTask},
	{"a task's error is cleared when it runs again", dropOldFailure},
	{"a result holds no expired ephemeral value", expireInResult},
	{"an ephemeral value shows until its step ends", keepEphemeral},
	{"a task that fails after an answer emits no update", dropFailedUpdate},
	{"a subgraph's static pause is emitted at each level", reportPauseAtRoot},
	{"new input clears an ephemeral value at once", clearEphemeralOnInput},
	{"a resume's command does not change history", leaveHistory},
	{"a subgraph's finished tasks do not run again (mended in LangGraph)", func(p pair) bool { return p.call().Mend }},
}

// foldSubgraphWrites reduces a subgraph node's list of writes to one per channel.
func foldSubgraphWrites(p pair) (changed bool) {
	subgraphs := map[string]bool{}
	p.graph.walk(func(_ *blueprint, n *node) { subgraphs[n.Name] = n.isSubgraph() })
	for i, e := range p.ours.Events {
		writes, repeated := e.Data.([]any)
		if !repeated || !subgraphs[e.Node] {
			continue
		}
		final := map[string]any{}
		for _, write := range writes {
			for name, value := range write.(map[string]any) {
				switch before := final[name].(type) {
				case []any:
					value = slices.Concat(before, value.([]any))
				case float64:
					if name == peak {
						value = max(before, value.(float64))
					}
				}
				final[name] = value
			}
		}
		p.ours.Events[i].Data, changed = final, true
	}
	return changed
}

// readAfterConflict covers the state only where LangGraph has none to show.
func readAfterConflict(p pair) bool {
	if p.theirs.Error != conflict || p.theirs.State.Values != nil {
		return false
	}
	p.theirs.State = p.ours.State
	return true
}

// failLaterWriter removes the updates of the nodes that a conflict has failed.
// LangGraph emits them before it finds the conflict, and Deepstep may.
func failLaterWriter(p pair) bool {
	if p.ours.Error != conflict {
		return false
	}
	rejected := func(e event) bool {
		return e.Mode == "updates" && slices.ContainsFunc(p.ours.State.Tasks, func(t task) bool { return t.Failed && t.Name == e.Node })
	}
	p.ours.Events, p.theirs.Events = slices.DeleteFunc(p.ours.Events, rejected), slices.DeleteFunc(p.theirs.Events, rejected)
	return true
}

// finishOnLastStep needs a run that took all its steps, and has no task left.
func finishOnLastStep(p pair) bool {
	// Two of the new checkpoints are for the input.
	if p.theirs.Error != recursion || p.ours.Error != "" || len(p.newCheckpoints()) != p.call().Limit+2 || len(p.theirs.State.Next) > 0 {
		return false
	}
	p.theirs.Error, p.ours.Result = "", nil
	return true
}

func dropAnswered(p pair) (changed bool) {
	var open []string
	p.ours.State.walk(func(s *snapshot) { open = append(open, s.questions()...) })
	stale := func(question string) bool {
		closed := slices.ContainsFunc(p.calls, func(c call) bool {
			_, answered := c.Answers[question]
			// An update withdraws a subgraph's questions. Its nodes' names extend its own.
			return answered || c.Inside != "" && strings.HasPrefix(question, c.Inside)
		})
		return closed && !slices.Contains(open, question)
	}
	p.theirs.State.walk(func(s *snapshot) {
		for i, t := range s.Tasks {
			changed = changed || slices.ContainsFunc(t.Questions, stale)
			s.Tasks[i].Questions = slices.DeleteFunc(t.Questions, stale)
		}
	})
	return changed
}

func listAnsweredTask(p pair) (changed bool) {
	p.theirs.State.walk(func(s *snapshot) {
		for _, t := range s.Tasks {
			if t.Answered && !t.Done {
				s.Next, changed = append(s.Next, t.Name), true
			}
		}
	})
	return changed
}

// dropOldFailure clears the error of a task that has since finished or paused.
func dropOldFailure(p pair) (changed bool) {
	if !slices.ContainsFunc(p.before, func(o observation) bool { return o.Error == failure }) {
		return false
	}
	failing := map[string]bool{}
	p.ours.State.walk(func(s *snapshot) {
		for _, t := range s.Tasks {
			failing[t.Name] = failing[t.Name] || t.Failed
		}
	})
	p.theirs.State.walk(func(s *snapshot) {
		for i, t := range s.Tasks {
			if t.Failed && (t.Done || !failing[t.Name] && (len(t.Questions) > 0 || t.Child != nil)) {
				s.Tasks[i].Failed, changed = false, true
			}
		}
	})
	return changed
}

// dropFailedUpdate removes the empty update that LangGraph emits for a task which
// took an answer and then failed.
func dropFailedUpdate(p pair) bool {
	asks := map[string]bool{}
	p.graph.walk(func(_ *blueprint, n *node) { asks[n.Name] = n.Asks > 0 })
	before := len(p.theirs.Events)
	if p.theirs.Error == failure {
		// A state shows only a task's first subgraph, so Fail must name the rest.
		failed := slices.Clone(p.call().Fail)
		p.ours.State.walk(func(s *snapshot) {
			for _, t := range s.Tasks {
				if t.Failed {
					failed = append(failed, t.Name)
				}
			}
		})
		p.theirs.Events = slices.DeleteFunc(p.theirs.Events, func(e event) bool {
			return e.Mode == "updates" && e.Data == nil && asks[e.Node] && slices.Contains(failed, e.Node) && !slices.ContainsFunc(p.ours.Events, e.sameAs)
		})
	}
	return len(p.theirs.Events) < before
}

func (e event) sameAs(other event) bool {
	return e.Mode == other.Mode && e.Node == other.Node && e.Cached == other.Cached && reflect.DeepEqual(e.Data, other.Data)
}

// reportPauseAtRoot removes a subgraph's static pause from every level but the
// root, where LangGraph reports it once, and only if nothing was asked.
func reportPauseAtRoot(p pair) bool {
	static := func(e event) bool { return e.Node == interrupt && len(e.Questions) == 0 }
	if !slices.ContainsFunc(p.ours.Events, func(e event) bool { return static(e) && len(e.Namespace) > 0 }) {
		return false
	}
	asked := len(p.ours.State.questions()) > 0
	p.ours.Events = slices.DeleteFunc(p.ours.Events, static)
	if !asked {
		p.ours.Events = append(p.ours.Events, event{Mode: "updates", Node: interrupt})
	}
	return true
}

// leaveHistory holds a checkpoint that a resume has amended to what it showed
// before, when the two engines agreed on it.
func leaveHistory(p pair) (changed bool) {
	for i, c := range p.calls {
		if !c.amends() {
			continue
		}
		earlier := p.before[i-1].History
		if place := len(earlier) - 1; place < len(p.theirs.History) {
			p.theirs.History[place].Values, changed = clone(earlier[place].Values), true
		}
	}
	return changed
}

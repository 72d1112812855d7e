package main

import (
	"reflect"
	"slices"
)

// keepEphemeral covers the views of a stopped step, from which LangGraph drops an
// ephemeral value once any task has finished or been answered.
func keepEphemeral(p pair) (changed bool) {
	pairStates(&p.ours.State, &p.theirs.State, func(ours, theirs *snapshot) {
		if slices.ContainsFunc(theirs.Tasks, func(t task) bool { return t.Done || t.Answered }) {
			changed = dropEphemeral(ours.Values, theirs.Values) || changed
		}
	})
	if !changed {
		return false
	}
	if p.ours.Result != nil && p.theirs.Result != nil {
		dropEphemeral(p.ours.Result.Values, p.theirs.Result.Values)
	}
	if p.theirs.Error == "" && p.theirs.State.anyDone() {
		dropEphemeral(lastValues(p.ours.Events), lastValues(p.theirs.Events))
	}
	return true
}

func lastValues(events []event) values {
	for _, e := range slices.Backward(events) {
		if e.Mode == "values" && len(e.Questions) > 0 {
			break
		} else if e.Mode == "values" {
			return e.Data.(map[string]any)
		}
	}
	return nil
}

// expireInResult covers LangGraph's result, which is the last state that a step
// wrote to, and so can hold an ephemeral value that its own thread has dropped.
func expireInResult(p pair) bool {
	return p.theirs.Result != nil && p.ours.Result != nil && dropEphemeral(p.theirs.Result.Values, p.ours.State.Values)
}

// dropEphemeral removes from v an ephemeral value that other lacks.
func dropEphemeral(v, other values) (dropped bool) {
	for name := range v {
		if _, both := other[name]; kindOf(name) == flash && !both {
			delete(v, name)
			dropped = true
		}
	}
	return dropped
}

// pairStates visits the states of one graph in both engines. Parallel calls of one
// subgraph are told apart by their logs, which begin with their input.
func pairStates(ours, theirs *snapshot, visit func(ours, theirs *snapshot)) {
	visit(ours, theirs)
	others := slices.Clone(theirs.Tasks)
	for _, t := range ours.Tasks {
		i := slices.IndexFunc(others, func(other task) bool {
			return other.Name == t.Name && t.Child != nil && other.Child != nil && sameLog(t.Child.Values, other.Child.Values)
		})
		if i >= 0 {
			pairStates(t.Child, others[i].Child, visit)
			others = slices.Delete(others, i, i+1)
		}
	}
}

func sameLog(a, b values) bool {
	for name := range a {
		if kindOf(name) == log && !reflect.DeepEqual(a[name], b[name]) {
			return false
		}
	}
	return true
}

func clearEphemeralOnInput(p pair) (changed bool) {
	for i := range min(len(p.ours.History), len(p.theirs.History)) {
		if p.theirs.History[i].Source == "input" {
			changed = dropEphemeral(p.theirs.History[i].Values, p.ours.History[i].Values) || changed
		}
	}
	return changed
}

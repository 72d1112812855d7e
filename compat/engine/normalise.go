package main

import (
	"maps"
	"slices"
	"strings"
)

// lines renders an observation as text that is free of ids and of the order in
// which parallel tasks happened to end. Equal lines mean equal behaviour.
func (o observation) lines() []string {
	out := []string{"error " + o.Error}
	if o.Result != nil {
		out = append(out, line("result", result{Values: o.Result.Values, Questions: sorted(o.Result.Questions)}))
	}
	for _, run := range sorted(o.Runs) {
		out = append(out, "ran "+run)
	}
	out = append(out, eventLines(o.Events)...)
	out = append(out, o.State.lines("state")...)
	for _, s := range o.History {
		s.Next = sorted(s.Next)
		out = append(out, line("history", s))
	}
	return out
}

func line(label string, value any) string { return label + " " + string(encode(value)) }

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

func (s snapshot) lines(label string) []string {
	var tasks [][]string
	for _, t := range s.Tasks {
		own := []string{line(label+" task", task{Name: t.Name, Done: t.Done, Failed: t.Failed, Questions: sorted(t.Questions)})}
		if t.Child != nil {
			own = append(own, t.Child.lines(label+"/"+t.Name)...)
		}
		tasks = append(tasks, own)
	}
	head := line(label, snapshot{Step: s.Step, Values: s.Values, Next: sorted(s.Next)})
	return append([]string{head}, flatten(tasks)...)
}

// flatten joins blocks whose order means nothing.
func flatten(blocks [][]string) []string {
	slices.SortFunc(blocks, slices.Compare)
	return slices.Concat(blocks...)
}

// eventLines keeps the events of each subgraph call apart, and within one keeps the
// order of steps. Only the events of a step's tasks are sorted.
func eventLines(events []event) []string {
	byCall := map[string][]event{}
	for _, e := range events {
		path := strings.Join(e.Namespace, "|")
		byCall[path] = append(byCall[path], e)
	}
	var calls [][]string
	for events := range maps.Values(byCall) {
		var out, step []string
		endStep := func() {
			if len(step) > 0 {
				out, step = slices.Concat(out, sorted(step), []string{"event: end of step"}), nil
			}
		}
		for _, e := range events {
			e.Namespace, e.Questions = withoutIDs(e.Namespace), sorted(e.Questions)
			switch {
			case e.Mode == "step":
				endStep()
			case (e.Mode == "values" || e.Node == interrupt) && len(e.Questions) == 0:
				endStep()
				out = append(out, line("event", e))
			default:
				step = append(step, line("event", e))
			}
		}
		endStep()
		calls = append(calls, out)
	}
	return flatten(calls)
}

func withoutIDs(namespace []string) (bare []string) {
	for _, segment := range namespace {
		if name, _, ok := strings.Cut(segment, ":"); ok {
			segment = name + ":id"
		}
		bare = append(bare, segment)
	}
	return bare
}

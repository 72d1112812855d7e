package main

import (
	"slices"

	"github.com/deepstep-go/deepstep/graph"
)

// lineage is what the calls so far imply about each checkpoint of the root, beyond
// what history shows. It is indexed as call.At counts.
type lineage struct {
	graph *blueprint
	past  []ancestor
}

type ancestor struct {
	saved
	// ran names the nodes whose edges fired on the way to this checkpoint.
	ran []string
	// joined holds the nodes that resumes added to its step.
	joined []string
	// resumed says that a call went on from here, amended that it brought a command,
	// and bare that it brought an answer without an id.
	resumed, amended, bare bool
}

func (l *lineage) at(place int) *ancestor {
	if place == 0 {
		place = len(l.past)
	}
	return &l.past[place-1]
}

// learn takes in a call, with the state before it and the history after it.
func (l *lineage) learn(c call, before snapshot, history []saved) {
	if c.Kind == resume && (c.At == 0 || c.At == len(l.past)) {
		head := l.at(0)
		head.resumed = true
		head.amended, head.bare = head.amended || c.amends(), head.bare || c.Bare
		head.joined = append(head.joined, c.Goto...)
	}
	for _, s := range history[len(l.past):] {
		a := ancestor{saved: s}
		switch {
		case s.Source == "loop":
			a.ran = slices.Concat(l.at(s.Parent).Next, l.at(s.Parent).joined)
		case s.Source != "update" || s.Parent == 0 && c.As == "":
		case c.As == graph.End:
			for _, t := range before.Tasks {
				if t.Done {
					a.ran = append(a.ran, t.Name)
				}
			}
		case c.As != "":
			a.ran = []string{c.As}
		default:
			a.ran = l.at(s.Parent).ran
		}
		l.past = append(l.past, a)
	}
}

// mayHoldWaiters reports whether a join may be half met at a checkpoint, or a
// deferred node waiting. New input clears those in Deepstep only.
func (l *lineage) mayHoldWaiters(place int) bool {
	deferred := map[string]bool{}
	for _, n := range l.graph.Nodes {
		if deferred[n.Name] = n.Deferred; n.Deferred && len(l.at(place).Next)+len(l.at(place).joined) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(l.graph.Joins, func(j join) bool {
		return len(l.reached(j, l.at(place), !deferred[j.Target])) > 0
	})
}

// reached returns the sources of j that have run since it last fired. When a join
// into a deferred node fires is not known, so it never resets.
func (l *lineage) reached(j join, a *ancestor, resets bool) (sources []string) {
	if a.Parent != 0 {
		sources = l.reached(j, l.at(a.Parent), resets)
	}
	for _, name := range a.ran {
		if slices.Contains(j.Sources, name) && !slices.Contains(sources, name) {
			sources = append(sources, name)
		}
	}
	if resets && len(sources) == len(j.Sources) {
		return nil
	}
	return sources
}

// knowsWhoRan reports whether LangGraph can tell which nodes ran last. It goes by
// the order in which they were triggered, and so overlooks Sends and updates, and
// is misled by whatever waited.
func (l *lineage) knowsWhoRan(a *ancestor) bool {
	if a.Source != "loop" {
		return a.Parent == 0 && a.Source == "input"
	}
	sent := sendTargets(l.graph.Entry)
	for _, n := range l.graph.Nodes {
		sent = slices.Concat(sent, sendTargets(n.Goto), sendTargets(n.Router))
	}
	return len(l.at(a.Parent).joined) == 0 && !slices.ContainsFunc(a.ran, func(name string) bool {
		return l.graph.waits(name) || slices.Contains(sent, name)
	})
}

func sendTargets(choices []route) (all []string) {
	for _, r := range choices {
		all = append(all, r.Sends...)
	}
	return all
}

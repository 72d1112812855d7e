package main

import (
	"math/rand/v2"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
)

const maxDepth = 2

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

// some keeps each item with the given chance.
func some[T any](d dice, percent int, from []T) (kept []T) {
	for _, item := range from {
		if d.chance(percent) {
			kept = append(kept, item)
		}
	}
	return kept
}

func names(nodes []*node) (all []string) {
	for _, n := range nodes {
		all = append(all, n.Name)
	}
	return all
}

// sketch is a blueprint being drawn. Its nodes are in topological order, but for
// the routes marked Back.
type sketch struct {
	dice
	*blueprint
	// sent holds the nodes that Sends reach, and so may run twice in one step.
	sent map[*node]bool
	// quiet forbids pauses, which LangGraph cannot answer by id in an unsaved graph.
	quiet bool
}

func drawRoot(d dice) *blueprint {
	s := sketch{dice: d, blueprint: &blueprint{Channels: []string{note}}}
	s.draw("", 2+d.IntN(6))
	// LangGraph loses a task's answers if its subgraph then stops at a static pause.
	s.walk(func(_ *blueprint, n *node) {
		if n.Asks > 0 && n.Child != nil {
			n.Child.walk(func(b *blueprint, _ *node) { b.pauses = pauses{} })
		}
	})
	if pausesBelow(s.blueprint) {
		s.walk(func(_ *blueprint, n *node) { n.Parent = nil })
	}
	return s.blueprint
}

// pausesBelow reports whether a subgraph has static pauses. LangGraph's stream does
// not say when one has stopped at them, so the gate cannot work beside it.
func pausesBelow(root *blueprint) (found bool) {
	root.walk(func(b *blueprint, _ *node) { found = found || b != root && len(b.Before)+len(b.After) > 0 })
	return found
}

func (s *sketch) draw(prefix string, size int) {
	s.sent = map[*node]bool{}
	s.Channels = append(s.Channels, trail, peak)
	for _, kind := range []string{log, sum, last, flash} {
		s.Channels = append(s.Channels, private(kind, s.Depth))
	}
	// Names are shuffled because write order goes by name, not by declaration.
	for _, letter := range s.Perm(size) {
		n := &node{Name: prefix + string(rune('a'+letter))}
		if s.Depth < maxDepth && s.chance(14) {
			n.Child, n.Calls = &blueprint{Depth: s.Depth + 1}, pick(s.dice, []int{0, 0, 0, 1, 1, 2})
		}
		n.Deferred = len(s.Nodes) > 0 && s.mayWait() && s.chance(12)
		s.Nodes = append(s.Nodes, n)
	}
	s.Edges = [][2]string{{graph.Start, s.Nodes[0].Name}}
	for i := 1; i < size; i++ {
		for s.link(i); s.chance(25); {
			s.link(i)
		}
	}
	for i := range s.Nodes {
		s.furnish(i)
	}
	s.assignWriters()
	for i, n := range s.Nodes {
		if n.Child != nil {
			s.drawChild(i)
		}
	}
	if !s.quiet && s.chance(15) {
		s.pauses = drawPauses(s.dice, s.Nodes)
	}
}

// mayWait allows joins and deferred nodes, except where LangGraph would carry their
// progress from one call of a subgraph to the next.
func (s *sketch) mayWait() bool { return s.Retention != "thread" }

func drawPauses(d dice, nodes []*node) pauses {
	return pauses{Before: some(d, 25, names(nodes)), After: some(d, 20, names(nodes))}
}

// link adds a way to reach node i from those before it.
func (s *sketch) link(i int) {
	from, to := pick(s.dice, s.Nodes[:i]), s.Nodes[i]
	switch roll := s.IntN(100); {
	case roll < 12:
		s.addEdge(graph.Start, to.Name)
	case roll < 17:
		s.addChoice(&s.Entry, to)
	case roll < 32 && i > 1 && s.mayWait():
		var sources []string
		for _, j := range s.Perm(i)[:min(i, 2+s.IntN(2))] {
			sources = append(sources, s.Nodes[j].Name)
		}
		if !slices.ContainsFunc(s.Joins, func(j join) bool { return j.Target == to.Name }) {
			s.Joins = append(s.Joins, join{Sources: sources, Target: to.Name})
		}
	case roll < 52:
		s.addChoice(&from.Router, to)
	case roll < 68 && !from.isSubgraph():
		s.addChoice(&from.Goto, to)
	default:
		s.addEdge(from.Name, to.Name)
	}
}

func (s *sketch) addEdge(from, to string) {
	if edge := [2]string{from, to}; !slices.Contains(s.Edges, edge) {
		s.Edges = append(s.Edges, edge)
	}
}

func (s *sketch) addChoice(choices *[]route, to *node) {
	if len(*choices) == 0 || s.chance(40) {
		*choices = append(*choices, route{})
	}
	r := &(*choices)[s.IntN(len(*choices))]
	if to.isSubgraph() || s.chance(55) {
		r.Nodes = append(r.Nodes, to.Name)
		return
	}
	s.sent[to] = true
	for range 1 + s.IntN(2) {
		r.Sends = append(r.Sends, to.Name)
	}
}

// furnish gives node i its questions, its way out, and its writes to reducers.
func (s *sketch) furnish(i int) {
	n := s.Nodes[i]
	choices := &n.Router
	if !n.isSubgraph() && s.chance(40) {
		choices = &n.Goto
	}
	loops := s.chance(12)
	switch {
	case loops:
		*choices = append(*choices, route{Nodes: []string{pick(s.dice, s.Nodes[:i+1]).Name}, Back: true})
	case s.chance(8):
		*choices = append(*choices, route{Nodes: []string{graph.End}})
	case s.chance(15):
		s.addEdge(n.Name, graph.End)
	}
	if n.isSubgraph() {
		return
	}
	n.Emits = s.chance(30)
	if !s.quiet && s.chance(20) {
		n.Asks = pick(s.dice, []int{1, 1, 1, 2})
	}
	// LangGraph's subgraph hands back every shared channel, written or not. The two
	// agree when all have been written, so a subgraph's first node does that.
	opens := i == 0 && s.Depth > 0
	if opens || s.chance(40) {
		n.Writes = append(n.Writes, trail)
	}
	if opens || loops || s.chance(20) {
		n.Writes = append(n.Writes, peak)
	}
	n.Writes = append(n.Writes, some(s.dice, 55, []string{private(log, s.Depth), private(sum, s.Depth)})...)
	// LangGraph does not record that an answered task has finished unless it writes.
	if n.Asks > 0 && len(n.Writes) == 0 {
		n.Writes = []string{trail}
	}
}

// assignWriters gives each channel that takes one writer in a step to one node.
// Only the root may have a second: a conflict further down would race with the
// tasks above it.
func (s *sketch) assignWriters() {
	single := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *node) bool { return s.sent[n] })
	for _, name := range []string{note, private(last, s.Depth), private(flash, s.Depth)} {
		if !slices.Contains(s.Channels, name) {
			continue
		}
		writers := []*node{pick(s.dice, single)}
		if s.Depth > 0 && name == note {
			writers[0] = s.Nodes[0]
		} else if s.Depth == 0 && s.chance(12) {
			writers = append(writers, pick(s.dice, s.Nodes))
		}
		for _, n := range slices.Compact(writers) {
			if !n.isSubgraph() {
				n.Writes = append(n.Writes, name)
			} else if name == note {
				n.Child.Channels = []string{note}
			}
		}
	}
	n := pick(s.dice, single)
	n.Overwrites = slices.Contains(n.Writes, private(log, s.Depth)) && s.chance(30)
}

func (s *sketch) drawChild(i int) {
	n := s.Nodes[i]
	child := sketch{dice: s.dice, blueprint: n.Child, quiet: s.quiet}
	switch {
	case n.Calls > 0 && s.chance(25):
		child.Retention, child.quiet = "none", true
	case s.Depth == 0 && n.Calls == 1 && !s.sent[n] && s.chance(40):
		child.Retention = "thread"
	}
	child.draw(n.Name, 1+s.IntN(4))

	// One node at most hands over, since which of two wins is a race in LangGraph.
	if from := pick(s.dice, child.Nodes); s.chance(30) && !child.sent[from] && !from.isSubgraph() {
		from.Parent = &route{Nodes: some(s.dice, 40, names(s.Nodes[i+1:]))}
	}
}

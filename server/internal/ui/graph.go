package ui

import (
	"cmp"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// declared is what some graphs, with their subgraphs, say of themselves.
type declared struct {
	roots []graph.Untyped
	// public is nil if there are no graphs.
	public map[string]bool
}

func declare(graphs map[string]graph.Untyped) declared {
	d := declared{roots: slices.Collect(maps.Values(graphs))}
	if len(graphs) > 0 {
		d.public = map[string]bool{}
	}
	seen := map[*graph.App[struct{}]]bool{}
	var add func(g graph.Untyped, depth int)
	add = func(g graph.Untyped, depth int) {
		if seen[g.App] || depth > maxDeclared {
			return
		}
		seen[g.App] = true
		layout := g.Layout()
		for _, c := range layout.Channels {
			public, known := d.public[c.Name]
			d.public[c.Name] = (public || !known) && c.Hidden&state.NoOutput == 0
		}
		for _, children := range layout.Subgraphs {
			for _, child := range children {
				add(child, depth+1)
			}
		}
	}
	for _, g := range d.roots {
		add(g, 0)
	}
	return d
}

// maxDeclared is the most levels of subgraphs whose channels are shown.
const maxDeclared = 8

// shows reports whether a channel is declared, and hidden in none of the graphs.
func (d declared) shows(channel string) bool { return d.public == nil || d.public[channel] }

// at returns the graph that a frame belongs to, if that is known.
func (d declared) at(frame *journal.Frame) (g graph.Untyped, ok bool) {
	if len(d.roots) != 1 {
		return g, false
	}
	g = d.roots[0]
	for i, link := range frame.Parents {
		name := frame.Graph
		if i+1 < len(frame.Parents) {
			name = frame.Parents[i+1].Graph
		}
		children := g.Layout().Subgraphs[link.Node]
		found := slices.IndexFunc(children, func(child graph.Untyped) bool { return child.Name() == name })
		if found < 0 {
			return g, false
		}
		g = children[found]
	}
	return g, true
}

type drawing struct {
	Nodes []string    `json:"nodes"`
	Edges []wire.Edge `json:"edges"`
	// Observed is true if the graph is not at hand, so that only its steps tell of it.
	Observed bool `json:"observed"`
}

func showGraph(r *reading) (any, error) {
	frame := new(journal.Frame)
	if r.ref.Namespace != "" {
		p, err := r.position()
		if err != nil || p == nil {
			return drawing{Nodes: []string{}, Edges: []wire.Edge{}}, err
		}
		frame = p.State.Frame
	}
	if g, ok := r.graphs.at(frame); ok {
		nodes := slices.Concat([]string{graph.Start}, g.Layout().Nodes, []string{graph.End})
		return drawing{Nodes: nodes, Edges: wire.List(wire.Drawing(g, 0).Edges)}, nil
	}
	// No record has this number, so the read tells only where the log ends.
	log, err := r.reader.Saver.Read(r.Context(), r.thread.ID, r.ref.Namespace, checkpoint.Span{From: checkpoint.MaxSeq})
	if err != nil {
		return nil, err
	}
	nodes, edges := map[string]bool{}, map[wire.Edge]bool{}
	for step, err := range r.reader.Steps(r.Context(), r.ref.Namespace, log.Last) {
		if err != nil {
			return nil, err
		}
		observe(step, nodes, edges)
	}
	return drawing{Nodes: wire.List(slices.Sorted(maps.Keys(nodes))), Observed: true, Edges: wire.List(slices.SortedFunc(maps.Keys(edges), func(a, b wire.Edge) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	}))}, nil
}

// observe adds an edge from each node that a step ran to each that follows it.
func observe(step *journal.Checkpoint, nodes map[string]bool, edges map[wire.Edge]bool) {
	if step.Pruned || step.Origin() != stream.SourceLoop {
		return
	}
	next := nextNodes(step)
	if len(next) == 0 {
		next = []string{graph.End}
	}
	for _, from := range step.Ran {
		for _, to := range next {
			nodes[from], nodes[to], edges[wire.Edge{Source: from, Target: to}] = true, true, true
		}
	}
}

func nextNodes(step *journal.Checkpoint) []string {
	nodes := make([]string, len(step.Next))
	for i, task := range step.Next {
		nodes[i] = task.Node
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

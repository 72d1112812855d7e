package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

var errPlanned = errors.New("planned failure")

// view is both the state struct and a Send's argument, so that edges and Sends can
// reach the same node. An argument has its peak negated.
type view struct {
	Trail []string `json:"trail"`
	Peak  int      `json:"peak"`
}

// builder turns one blueprint into a Deepstep graph.
type builder struct {
	*player
	*blueprint
	workers map[string]graph.Worker[view]
}

func (p *player) build(plan *blueprint) (*graph.App[view], error) {
	b := builder{player: p, blueprint: plan, workers: map[string]graph.Worker[view]{}}
	var declared []state.Channel
	for _, name := range b.Channels {
		declared = append(declared, channels[name].Channel)
	}
	g := graph.New[view](declared...)
	for _, n := range b.Nodes {
		if err := b.addNode(g, n); err != nil {
			return nil, err
		}
		b.addRouter(g, n.Name, n.Router)
	}
	b.addRouter(g, graph.Start, b.Entry)
	for _, edge := range b.Edges {
		g.AddEdge(edge[0], edge[1])
	}
	for _, j := range b.Joins {
		g.AddJoin(j.Sources, j.Target)
	}
	config := graph.Config{
		AsSubgraph:  map[string]graph.Retention{"thread": graph.PerThread, "none": graph.Unsaved}[b.Retention],
		PauseBefore: b.Before,
		PauseAfter:  b.After,
	}
	if b.Depth == 0 {
		config.Checkpointer = checkpoint.NewMemory()
	}
	return g.Compile(config)
}

func (b builder) addNode(g *graph.StateGraph[view], n *node) (err error) {
	var opts []graph.NodeOption
	if n.Deferred {
		opts = append(opts, graph.Deferred())
	}
	reach := destinations(n.Goto)
	var child *graph.App[view]
	if n.Child != nil {
		if child, err = b.build(n.Child); err != nil {
			return err
		}
		for _, inner := range n.Child.Nodes {
			if inner.Parent != nil {
				reach = append(reach, inner.Parent.Nodes...)
			}
		}
	}
	if len(reach) > 0 {
		opts = append(opts, graph.GoesTo(reach...))
	}
	if n.isSubgraph() {
		g.AddSubgraph(n.Name, child, opts...)
		return nil
	}
	if child != nil {
		opts = append(opts, graph.Calls(child))
	}
	b.workers[n.Name] = graph.AddWorker(g, n.Name, func(ctx context.Context, in view) (graph.Command, error) {
		m, err := b.prepare(ctx, n, child, in)
		if err != nil {
			return graph.Command{}, err
		}
		return b.conclude(ctx, n, m)
	}, opts...)
	return nil
}

func (b builder) addRouter(g *graph.StateGraph[view], from string, choices []route) {
	if len(choices) == 0 {
		return
	}
	g.AddRouter(from, func(ctx context.Context, in view) (graph.Command, error) {
		m, err := look(ctx, from, in, b.routerChannels(from))
		return b.choose(choices, m), errors.Join(err, b.ran("router", m))
	}, destinations(choices)...)
}

// routerChannels leaves out an ephemeral value unless the router's own task wrote
// it. LangGraph shows a router no other.
func (b builder) routerChannels(from string) []string {
	ephemeral := private(flash, b.Depth)
	if b.current.Kind != update && slices.ContainsFunc(b.Nodes, func(n *node) bool {
		return n.Name == from && n.Child == nil && slices.Contains(n.Writes, ephemeral)
	}) {
		return b.Channels
	}
	return slices.DeleteFunc(slices.Clone(b.Channels), func(name string) bool { return name == ephemeral })
}

func destinations(choices []route) (all []string) {
	for _, r := range choices {
		all = slices.Concat(all, r.Nodes, r.Sends)
	}
	return all
}

// look digests a task's input: a Send's argument, or else the whole state.
func look(ctx context.Context, name string, in view, reads []string) (mark, error) {
	seen := values{}
	if in.Peak >= 0 {
		for _, name := range reads {
			value, err := channels[name].read(ctx)
			if err != nil {
				return mark{}, err
			}
			seen.set(name, value)
		}
	}
	seen.set(trail, in.Trail)
	seen.set(peak, in.Peak)
	return mark{name: name, seed: digest(name, seen), peak: max(in.Peak, -in.Peak)}, nil
}

// prepare does what may pause a node: its questions, and then its calls.
func (b builder) prepare(ctx context.Context, n *node, child *graph.App[view], in view) (mark, error) {
	m, err := look(ctx, n.Name, in, b.Channels)
	if err != nil {
		return m, err
	}
	if err := b.ran("node", m); err != nil {
		return m, err
	}
	if n.Emits {
		stream.Emit(ctx, m.label()[0])
	}
	for range n.Asks {
		answer, err := graph.Interrupt[int](ctx, fmt.Sprintf("%s?%d", n.Name, m.seed))
		if err != nil {
			return m, err
		}
		m.seed = digest(m.seed, answer)
	}
	for range n.Calls {
		result, err := child.Invoke(ctx, graph.Update(m.writes([]string{private(log, b.Depth+1)}, false)...))
		if err != nil {
			return m, err
		}
		// LangGraph's result can hold an ephemeral value that has expired.
		got := valuesOf(result.Values)
		delete(got, private(flash, b.Depth+1))
		m.seed = digest(m.seed, got)
	}
	return m, nil
}

// conclude fails, hands over to the parent, or returns the node's own result.
func (b builder) conclude(ctx context.Context, n *node, m mark) (graph.Command, error) {
	switch {
	case slices.Contains(b.current.Fail, n.Name):
		b.failures.Add(1)
		return graph.Command{}, errors.Join(errPlanned, await(ctx, false))
	case n.Parent != nil && m.seed%3 > 0:
		if err := await(ctx, true); err != nil {
			return graph.Command{}, err
		}
		writes := m.writes([]string{trail, peak, private(log, b.Depth-1)}, false)
		return graph.Command{}, graph.ToParent(graph.Update(writes...).Goto(n.Parent.Nodes...))
	}
	return graph.Update(m.writes(n.Writes, n.Overwrites)...).And(b.choose(n.Goto, m)), nil
}

func (b builder) choose(choices []route, m mark) (cmd graph.Command) {
	if len(choices) == 0 {
		return cmd
	}
	r := choices[m.seed%len(choices)]
	if r.Back && m.peak >= b.current.Laps {
		return cmd
	}
	cmd = graph.Goto(r.Nodes...)
	for i, to := range r.Sends {
		sender := mark{name: m.name, seed: m.seed + i}
		cmd = cmd.And(b.workers[to].Send(view{Trail: sender.label(), Peak: -m.peak - 1}))
	}
	return cmd
}

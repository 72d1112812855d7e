package eventlog

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// replay gives an event what the log holds only once in an attempt.
type replay struct {
	log    *Log
	states bool

	run    string
	graphs map[string]*open
}

// open is a namespace that has started and not ended.
type open struct {
	Subgraph
	state *State
}

// Enclosing returns what is known of the nearest namespace above ns. A subgraph's
// first changes apply to the state of that one, with which it may share much.
func Enclosing[T any](known map[string]*T, ns stream.Namespace) *T {
	for n := len(ns) - 1; n >= 0; n-- {
		if found := known[ns[:n].String()]; found != nil {
			return found
		}
	}
	return nil
}

func (r *replay) complete(ctx context.Context, e *Event) (err error) {
	path := e.Namespace.String()
	switch e.Kind {
	case RunStart:
		err = r.start(ctx, e)
	case SubgraphStart:
		above, child := Enclosing(r.graphs, e.Namespace), &open{}
		if above == nil {
			return ErrExpired
		}
		if child.Subgraph, err = Decode[Subgraph](*e); r.states {
			child.state = above.state.clone()
		}
		r.graphs[path] = child
	case SubgraphEnd:
		defer delete(r.graphs, path)
	}
	e.Run = r.run
	g := r.graphs[path]
	if err != nil || g == nil {
		return err
	}
	e.Graph, e.Cause, e.State = g.Name, g.Cause, g.state
	return g.change(e.Changes)
}

func (g *open) change(changes []Change) error {
	for i := 0; g.state != nil && i < len(changes); i++ {
		// The base is read through today's code, which may not write what the run's did.
		if err := g.state.apply(&changes[i]); err != nil {
			return errors.Join(ErrExpired, err)
		}
	}
	return nil
}

func (r *replay) start(ctx context.Context, e *Event) error {
	start, err := Decode[Start](*e)
	root := &open{Subgraph: Subgraph{Name: start.Name}}
	r.run, r.graphs = start.Run, map[string]*open{"": root}
	if err != nil || !r.states {
		return err
	}
	if root.state = (&State{channels: map[string]*value{}}); start.Base == (state.Ref{}) {
		return nil
	}
	values, err := r.log.Base(ctx, start.GraphID, start.Base)
	if err != nil {
		return err
	}
	changes, err := Diff(state.Values{}, values)
	if err != nil {
		return err
	}
	return root.change(changes)
}

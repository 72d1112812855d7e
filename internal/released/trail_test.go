package released

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// walk is the state of the graphs whose nodes only leave their mark.
type walk struct {
	Trail []string `json:"trail"`
}

var trail = state.Reduce("trail", reducers.Append[string]())

func mark(text ...string) graph.Command { return graph.Update(trail.Write(text)) }

// marks returns a node that adds its name to the trail.
func (w *work) marks(name string) func(context.Context, walk) (graph.Command, error) {
	return func(context.Context, walk) (graph.Command, error) {
		w.did(name)
		return mark(name), nil
	}
}

// asks is a node that adds an answer to the trail.
func asks(ctx context.Context, _ walk) (graph.Command, error) {
	answer, err := graph.Interrupt[string](ctx, "Which way?")
	return mark(answer), err
}

func chain[S any](g *graph.StateGraph[S], nodes ...string) {
	last := graph.Start
	for _, node := range nodes {
		g.AddEdge(last, node)
		last = node
	}
}

func compile[S any](t *testing.T, g *graph.StateGraph[S], config graph.Config) *graph.App[S] {
	t.Helper()
	app, err := g.Compile(config)
	require.NoError(t, err)
	return app
}

// askingGraph pauses between two nodes.
func askingGraph(t *testing.T, config graph.Config, w *work) *graph.App[walk] {
	g := graph.New[walk](trail)
	g.AddNode("before", w.marks("before"))
	g.AddNode("ask", asks)
	g.AddNode("after", w.marks("after"))
	chain(g, "before", "ask", "after")
	return compile(t, g, config)
}

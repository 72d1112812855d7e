package released

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
)

// nestedGraph pauses two levels down, in the third call that a node makes.
func nestedGraph(t *testing.T, saver checkpoint.Saver, w *work) *graph.App[walk] {
	g := graph.New[walk](trail)
	g.AddNode("errand", w.marks("errand"))
	chain(g, "errand")
	errand := compile(t, g, graph.Config{Name: "errand"})

	g = graph.New[walk](trail)
	g.AddNode("long", func(context.Context, walk) (graph.Command, error) {
		w.did("long")
		return mark(long), nil
	})
	g.AddSubgraph("inner", askingGraph(t, graph.Config{Name: "inner"}, w))
	chain(g, "long", "inner")
	middle := compile(t, g, graph.Config{Name: "middle"})

	g = graph.New[walk](trail)
	g.AddNode("caller", func(ctx context.Context, _ walk) (graph.Command, error) {
		for _, child := range []*graph.App[walk]{errand, errand, middle} {
			if _, err := child.Invoke(ctx, graph.Command{}, graph.ShareState()); err != nil {
				return graph.Command{}, err
			}
		}
		return graph.Command{}, nil
	}, graph.Calls(errand, middle))
	chain(g, "caller")
	return compile(t, g, graph.Config{Name: "outer", Checkpointer: saver})
}

// rememberingGraph has a subgraph that counts its calls.
func rememberingGraph(t *testing.T, saver checkpoint.Saver) *graph.App[walk] {
	type memory struct {
		Total int `json:"total"`
	}
	inner := graph.New[memory](trail, total)
	inner.AddNode("count", func(_ context.Context, m memory) (graph.Command, error) {
		return mark(fmt.Sprint("call ", m.Total+1)).And(graph.Update(total.Write(1))), nil
	})
	chain(inner, "count")
	g := graph.New[walk](trail)
	g.AddSubgraph("counter", compile(t, inner, graph.Config{AsSubgraph: graph.PerThread}))
	chain(g, "counter")
	return compile(t, g, graph.Config{Checkpointer: saver})
}

func workflow(t *testing.T, saver checkpoint.Saver, w *work) *graph.Workflow[int, string] {
	flow, err := graph.NewWorkflow("order", func(ctx context.Context, n int, previous string) (string, error) {
		price, err := graph.Go(ctx, "quote", func(context.Context, graph.Attempt) (int, error) {
			w.did("quote")
			return 7 * n, nil
		}).Wait()
		if err != nil {
			return "", err
		}
		buyer, err := graph.Interrupt[string](ctx, price)
		return fmt.Sprintf("%s%s pays %d. ", previous, buyer, price), err
	}, graph.Config{Checkpointer: saver})
	require.NoError(t, err)
	return flow
}

func writeSubgraphs(t *testing.T, saver checkpoint.Saver) {
	ctx := t.Context()
	_, err := nestedGraph(t, saver, &work{}).Invoke(ctx, mark("input"), graph.Thread("nested"))
	require.NoError(t, err)

	for range 3 {
		_, err = rememberingGraph(t, saver).Invoke(ctx, graph.Command{}, graph.Thread("remembering"))
		require.NoError(t, err)
	}
	_, err = threads.Prune(ctx, saver, "remembering", threads.Keep{Last: 5})
	require.NoError(t, err)

	flow := workflow(t, saver, &work{})
	_, err = flow.Invoke(ctx, flow.Input(1), graph.Thread("workflow"))
	require.NoError(t, err)
	_, err = flow.Resume(ctx, "workflow", graph.Answer("Ada"))
	require.NoError(t, err)
	_, err = flow.Invoke(ctx, flow.Input(2), graph.Thread("workflow"))
	require.NoError(t, err)
}

func resumeSubgraphs(t *testing.T, _ format, saver checkpoint.Saver) {
	var w work
	result, err := nestedGraph(t, saver, &w).Resume(t.Context(), "nested", graph.Answer("down"))
	require.NoError(t, err)
	assert.Equal(t, []string{"input", "errand", "errand", long, "before", "down", "after"}, result.State.Trail)

	result, err = rememberingGraph(t, saver).Invoke(t.Context(), graph.Command{}, graph.Thread("remembering"))
	require.NoError(t, err)
	assert.Equal(t, []string{"call 1", "call 2", "call 3", "call 4"}, result.State.Trail)

	order, err := workflow(t, saver, &w).Resume(t.Context(), "workflow", graph.Answer("Bob"))
	require.NoError(t, err)
	assert.Equal(t, "Ada pays 7. Bob pays 14. ", order.State.Output)
	assert.Equal(t, []string{"after"}, w.sorted())
}

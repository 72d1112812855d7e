package graph_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

const loopSteps = 5000

// counterLoop returns a run of one node that a router repeats loopSteps times.
func counterLoop(tb testing.TB) func() {
	type counter struct{ Count int }
	count := state.Value[int]("count")
	g := graph.New[counter](count)
	g.AddNode("tick", func(_ context.Context, s counter) (graph.Command, error) {
		return graph.Update(count.Write(s.Count + 1)), nil
	})
	g.AddEdge(graph.Start, "tick")
	g.AddRouter("tick", func(_ context.Context, s counter) (graph.Command, error) {
		if s.Count < loopSteps {
			return graph.Goto("tick"), nil
		}
		return graph.Goto(graph.End), nil
	})
	app, err := g.Compile(graph.Config{})
	require.NoError(tb, err)
	return func() {
		result, err := app.Invoke(tb.Context(), graph.Command{})
		require.NoError(tb, err)
		require.Equal(tb, loopSteps, result.State.Count)
	}
}

func BenchmarkSuperstep(b *testing.B) {
	run := counterLoop(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*loopSteps), "ns/step")
}

func TestSuperstepAllocations(t *testing.T) {
	require.Less(t, testing.AllocsPerRun(3, counterLoop(t))/loopSteps, 5.0)
}

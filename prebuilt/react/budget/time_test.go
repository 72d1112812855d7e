package budget_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/tool"
)

// These tests run on synctest's clock.

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func slowWork(d time.Duration) []*tool.Tool {
	return []*tool.Tool{tool.New("work", "Takes time.", func(ctx context.Context, _ agenttest.TextArgs) (string, error) {
		return "ok", sleep(ctx, d)
	})}
}

func TestTimeAddsUpOverResumesWithoutThePauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := working(3)
		agent, saver := saved(t, react.Config{
			Model: m, Tools: slowWork(4 * time.Second), InterruptOn: map[string]react.Approval{"work": {}},
			Middleware: []react.Middleware{budget.Limits{Time: 10 * time.Second}},
		})
		approve := agenttest.Decide(react.Approve())
		require.NoError(t, start(t.Context(), agent))
		for range 2 {
			time.Sleep(time.Hour)
			require.NoError(t, resume(t.Context(), agent, approve))
		}
		assert.Equal(t, 8*time.Second, spent(t, saver).Time)

		err := resume(t.Context(), agent, approve)
		assert.Equal(t, 10*time.Second, requireExceeded(t, err, budget.Time).Spent.Time)
		require.NotErrorIs(t, err, context.Canceled)
		requireExceeded(t, resume(t.Context(), agent), budget.Time)
		assert.Equal(t, 10*time.Second, spent(t, saver).Time)

		require.NoError(t, resume(budget.Raise(t.Context(), budget.Limits{Time: time.Minute}), agent))
		assert.Equal(t, 14*time.Second, spent(t, saver).Time)
		assert.Equal(t, 4, m.Calls())
	})
}

func TestTimeCutsSubAgentsShortAndIsSavedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saver := checkpoint.NewMemory()
		stuck := modeltest.New(func(ctx context.Context, _ model.Request) (model.Message, error) {
			return model.Message{}, sleep(ctx, time.Hour)
		})
		agent := deep(t, deepagent.Config{
			Model: delegating("helper", 3), SubAgents: []deepagent.SubAgent{{Name: "helper", Description: "Helps.", Model: stuck}},
			Middleware: []react.Middleware{budget.Limits{Time: 20 * time.Second}}, Graph: graph.Config{Checkpointer: saver},
		})
		ended := make(chan error)
		go func() { ended <- start(t.Context(), agent) }()
		time.Sleep(7500 * time.Millisecond)
		assert.Equal(t, 7*time.Second, spent(t, saver).Time, "what a kill would leave")
		requireExceeded(t, <-ended, budget.Time)
		assert.Equal(t, 20*time.Second, spent(t, saver).Time, "parallel time counts once")
	})
}

func TestTimeCoversPlainNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := graph.New[react.State](react.Messages)
		g.AddNode("wait", func(ctx context.Context, _ react.State) (graph.Command, error) {
			return graph.Command{}, sleep(ctx, time.Hour)
		})
		g.AddEdge(graph.Start, "wait")
		app, err := g.Compile(graph.Config{Context: budget.Limits{Time: time.Minute}.Context})
		require.NoError(t, err)
		_, err = app.Invoke(t.Context(), react.Say("go"))
		assert.Equal(t, time.Minute, requireExceeded(t, err, budget.Time).Spent.Time)

		sooner, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = app.Invoke(sooner, react.Say("go"))
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

package budget_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
)

const victimVariable = "BUDGET_TEST_VICTIM"

func TestMain(m *testing.M) {
	if path := os.Getenv(victimVariable); path != "" {
		fmt.Println("the victim survived:", runVictim(path))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

// working returns a model that calls the tool work in each of n turns, and then
// answers. Every call reports 90 tokens in and 10 out.
func working(n int) *modeltest.Model {
	var replies []model.Message
	for i := range n {
		replies = append(replies, model.Assistant("", agenttest.Text("work", fmt.Sprint(i))))
	}
	replies = append(replies, model.Assistant("done"))
	for i := range replies {
		replies[i].Usage = &model.Usage{InputTokens: 90, OutputTokens: 10}
	}
	return modeltest.Script(replies...)
}

func failing(err error) *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, err })
}

// delegating returns a model that hands n jobs to a sub-agent in one turn.
func delegating(subAgent string, n int) *modeltest.Model {
	var calls []model.ToolCall
	for i := range n {
		calls = append(calls, modeltest.Call("task", map[string]string{"subagent_type": subAgent, "description": strings.Repeat("job ", i+1)}))
	}
	return agenttest.OneTurn(calls...)
}

func deep(t *testing.T, config deepagent.Config) *react.Agent {
	t.Helper()
	config.Graph = agenttest.Checked(config.Graph)
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

func start[S any](ctx context.Context, app *graph.App[S], opts ...graph.Option) error {
	_, err := app.Invoke(ctx, react.Say("go"), append(opts, graph.Thread(agenttest.Thread))...)
	return err
}

func resume[S any](ctx context.Context, app *graph.App[S], opts ...graph.Option) error {
	_, err := app.Resume(ctx, agenttest.Thread, opts...)
	return err
}

func requireExceeded(t *testing.T, err error, resource budget.Resource) budget.ExceededError {
	t.Helper()
	exceeded, ok := errors.AsType[*budget.ExceededError](err)
	require.True(t, ok, "got %v", err)
	require.Equal(t, resource, exceeded.Resource)
	return *exceeded
}

func spent(t *testing.T, saver checkpoint.Saver) budget.Amount {
	t.Helper()
	amount, err := budget.Spent(t.Context(), saver, agenttest.Thread)
	require.NoError(t, err)
	return amount
}

// counts returns the model calls and the tool calls.
func counts(a budget.Amount) [2]int { return [2]int{a.ModelCalls, a.ToolCalls} }

package budget_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

func worker(m model.Model, log *agenttest.Log, list ...react.Middleware) react.Config {
	return react.Config{Model: m, Tools: []*tool.Tool{log.Tool("work")}, Middleware: list}
}

func saved(t *testing.T, config react.Config) (*react.Agent, checkpoint.Saver) {
	config.Graph.Checkpointer = checkpoint.NewMemory()
	return agenttest.New(t, config), config.Graph.Checkpointer
}

func TestALimitSurvivesRestartsUntilItIsRaised(t *testing.T) {
	for resource, c := range map[budget.Resource]struct {
		limits, enough budget.Limits
		counts         [2]int
		message        string
	}{
		budget.ModelCalls: {budget.Limits{ModelCalls: 2}, budget.Limits{ModelCalls: 5}, [2]int{2, 2}, "model calls (2)"},
		budget.ToolCalls:  {budget.Limits{ToolCalls: 2}, budget.Limits{ToolCalls: 4}, [2]int{3, 2}, "tool calls (2)"},
		budget.Tokens:     {budget.Limits{Tokens: 210}, budget.Limits{Tokens: 500}, [2]int{2, 2}, "tokens (210, with 200 spent"},
	} {
		for _, durability := range []graph.SaveMode{graph.Sync, graph.Async, graph.Exit} {
			t.Run(string(resource)+" "+string(durability), func(t *testing.T) {
				m, log := working(4), new(agenttest.Log)
				config := worker(m, log, c.limits)
				config.Graph.Durability = durability
				restart := agenttest.Restarts(t, config)

				err := start(t.Context(), restart())
				assert.Equal(t, c.counts, counts(requireExceeded(t, err, resource).Spent))
				assert.ErrorContains(t, err, c.message)
				requireExceeded(t, resume(t.Context(), restart()), resource)
				assert.Equal(t, c.counts, [2]int{m.Calls(), len(log.Lines())})

				require.NoError(t, resume(budget.Raise(t.Context(), c.enough), restart()))
				assert.Equal(t, 5, m.Calls())
				assert.Equal(t, []string{"work 0", "work 1", "work 2", "work 3"}, log.Lines())
			})
		}
	}
}

func TestARaiseLastsUntilNewInput(t *testing.T) {
	config := worker(working(9), new(agenttest.Log), budget.Limits{ModelCalls: 1})
	config.InterruptOn = map[string]react.Approval{"work": {}}
	agent, saver := saved(t, config)
	approve := agenttest.Decide(react.Approve())

	require.NoError(t, start(budget.Raise(t.Context(), budget.Limits{ModelCalls: 2, ToolCalls: 1}), agent))
	require.NoError(t, resume(t.Context(), agent, approve))
	exceeded := requireExceeded(t, resume(t.Context(), agent, approve), budget.ModelCalls)
	assert.Equal(t, budget.Limits{ModelCalls: 2}, exceeded.Limits, "a raise adds no limit")

	require.NoError(t, start(t.Context(), agent))
	assert.Equal(t, [2]int{1, 0}, counts(spent(t, saver)))
	assert.Equal(t, 1, requireExceeded(t, resume(t.Context(), agent, approve), budget.ModelCalls).Limits.ModelCalls)
}

func TestARefusedCallLeavesTheAccountAlone(t *testing.T) {
	config := worker(working(1), new(agenttest.Log), budget.Limits{ModelCalls: 2})
	config.InterruptOn = map[string]react.Approval{"work": {}}
	agent, saver := saved(t, config)
	require.NoError(t, start(t.Context(), agent, graph.Metadata(map[string]any{"user": "u1"})))

	require.Error(t, resume(t.Context(), agent, agenttest.Decide()))
	_, err := agent.Invoke(t.Context(), graph.Goto("nowhere"), graph.Thread(agenttest.Thread))
	require.Error(t, err)
	assert.Equal(t, [2]int{1, 0}, counts(spent(t, saver)))
	thread, err := saver.Thread(t.Context(), agenttest.Thread)
	require.NoError(t, err)
	assert.Equal(t, "u1", thread.Metadata["user"])
}

func TestAToolThatPausesIsOneCall(t *testing.T) {
	asking := tool.New("work", "Asks.", func(ctx context.Context, _ agenttest.TextArgs) (string, error) {
		return graph.Interrupt[string](ctx, "well?")
	})
	agent, saver := saved(t, react.Config{Model: working(1), Tools: []*tool.Tool{asking}, Middleware: []react.Middleware{
		budget.Limits{ToolCalls: 1}, middleware.ToolRetry(middleware.ToolRetryConfig{}),
	}})
	agenttest.Run(t, agent)
	assert.Equal(t, "done", agenttest.Resume(t, agent, graph.Answer("yes")).State.Answer())
	assert.Equal(t, [2]int{2, 1}, counts(spent(t, saver)))
}

func TestEachRunHasItsOwnBudget(t *testing.T) {
	agent, err := react.New(worker(working(1), new(agenttest.Log), budget.Limits{ModelCalls: 2}))
	require.NoError(t, err)
	for range 2 {
		_, err = agent.Invoke(t.Context(), react.Say("go"))
		require.NoError(t, err)
	}
	_, err = agent.Invoke(budget.Limits{ModelCalls: 1, ToolCalls: 9}.Context(t.Context()), react.Say("go"))
	assert.Equal(t, budget.Limits{ModelCalls: 1, ToolCalls: 9}, requireExceeded(t, err, budget.ModelCalls).Limits)
}

func TestWhatACallCosts(t *testing.T) {
	prompt := tokens.Messages(model.User("go"))
	long := model.Assistant(strings.Repeat("word ", 40))
	for name, c := range map[string]struct {
		reply  model.Message
		err    error
		tokens int
	}{
		"reported":  {reply: model.Message{Content: long.Content, Usage: &model.Usage{InputTokens: 7, OutputTokens: 4}}, tokens: 11},
		"estimated": {reply: long, tokens: prompt + tokens.Messages(long)},
		"broke off": {reply: long, err: model.ErrIncomplete, tokens: prompt + tokens.Messages(long)},
		"busy":      {err: model.ErrBusy},
		"too long":  {err: &model.OverflowError{}},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return c.reply, c.err })
			agent, saver := saved(t, react.Config{Model: m, Middleware: []react.Middleware{budget.Limits{Tokens: 1000}}})
			require.ErrorIs(t, start(t.Context(), agent), c.err)
			amount := spent(t, saver)
			assert.Equal(t, budget.Amount{Tokens: c.tokens, ModelCalls: 1, Time: amount.Time}, amount)
		})
	}
}

func TestNoRetryOrFallbackGetsPastALimit(t *testing.T) {
	first, second := failing(model.ErrBusy), working(0)
	agent, _ := saved(t, react.Config{Model: first, Middleware: []react.Middleware{
		middleware.ModelFallback(second),
		middleware.ModelRetry(middleware.ModelRetryConfig{Policy: graph.RetryPolicy{MaxAttempts: 9, InitialWait: 1}, Notice: error.Error}),
		budget.Limits{ModelCalls: 3},
	}})
	requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
	assert.Equal(t, [2]int{3, 0}, [2]int{first.Calls(), second.Calls()})
}

func TestBadLimits(t *testing.T) {
	for problem, limits := range map[string]budget.Limits{"limits nothing": {}, "is negative": {Tokens: 5, Time: -1}} {
		m := working(0)
		_, err := react.New(react.Config{Model: m, Middleware: []react.Middleware{limits}})
		require.ErrorContains(t, err, problem)
		require.ErrorContains(t, start(limits.Context(t.Context()), agenttest.New(t, react.Config{Model: m})), problem)
		assert.Zero(t, m.Calls())
	}
}

func TestADamagedAccountStopsAResume(t *testing.T) {
	m := working(3)
	agent, saver := saved(t, worker(m, new(agenttest.Log), budget.Limits{ModelCalls: 1}))
	requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
	lease, err := saver.Acquire(t.Context(), agenttest.Thread)
	require.NoError(t, err)
	require.NoError(t, lease.Commit(t.Context(), checkpoint.Batch{Metadata: map[string]any{"deepstep_budget": "plenty"}}))
	require.NoError(t, lease.Release(t.Context(), ""))

	require.ErrorContains(t, resume(t.Context(), agent), "is not a budget's")
	assert.Equal(t, 1, m.Calls())
	requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
	assert.Equal(t, 2, m.Calls())
}

var errDisk = errors.New("the disk is full")

// forgetful fails each commit that holds only metadata.
type forgetful struct{ checkpoint.Saver }

type forgetfulLease struct{ checkpoint.Lease }

func (f forgetful) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	lease, err := f.Saver.Acquire(ctx, thread)
	return forgetfulLease{lease}, err
}

func (f forgetfulLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	if len(batch.Edits) == 0 {
		return errDisk
	}
	return f.Lease.Commit(ctx, batch)
}

func TestACallThatCannotBeChargedIsNotMade(t *testing.T) {
	m := working(0)
	agent := agenttest.New(t, react.Config{
		Model: m, Middleware: []react.Middleware{budget.Limits{ModelCalls: 5}}, Graph: graph.Config{Checkpointer: forgetful{checkpoint.NewMemory()}},
	})
	require.ErrorIs(t, start(t.Context(), agent), errDisk)
	assert.Zero(t, m.Calls())
}

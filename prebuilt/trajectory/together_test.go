package trajectory_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

var atOnce = graph.RetryPolicy{InitialWait: time.Nanosecond}

func named(name string, m *modeltest.Model) *modeltest.Model {
	return m.With(modeltest.Config{Info: &model.Info{Provider: "scripted", Name: name, Window: 4000}})
}

func failing(err error) *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, err })
}

func delegating(name string) model.ToolCall {
	return modeltest.Call("task", args{"subagent_type": name, "description": "job"})
}

func TestReplayOfAnAgentThatRecordsItselfChangesNothing(t *testing.T) {
	s := newSession(t, whole, deepagent.Config{
		Model: modeltest.Script(model.Assistant("done")),
		Graph: graph.Config{Context: func(ctx context.Context) context.Context { return trajectory.Record(ctx, whole) }},
	})
	s.say("go")
	before := s.load(whole)
	assert.NoError(t, s.replay(nil))
	assert.Equal(t, before, s.load(whole))
}

func TestReplayRunsNoNodeOfACompiledGraph(t *testing.T) {
	var sent atomic.Int32
	g := graph.New[react.State](react.Messages)
	g.AddNode("send", func(ctx context.Context, _ react.State) (graph.Command, error) {
		_, err := graph.Interrupt[bool](ctx, "Send?")
		if err == nil {
			sent.Add(1)
		}
		return agenttest.Add(model.Assistant("sent")), err
	})
	g.AddEdge(graph.Start, "send")
	mailer, err := g.Compile(graph.Config{Name: "mailer"})
	require.NoError(t, err)
	s := newSession(t, whole, deepagent.Config{
		Model: agenttest.OneTurn(delegating("mailer")), CompiledSubAgents: []subagent.Agent{subagent.Of(mailer, "Sends mail.")},
	})
	s.say("go")
	assert.NoError(t, s.replay(nil))
	s.resume(graph.Answer(true))
	assert.NoError(t, s.replay(nil))
	assert.EqualValues(t, 1, sent.Load())
}

func TestReplayHasTheResultsThatWereSavedInState(t *testing.T) {
	s := newSession(t, whole, deepagent.Config{Window: 4000, Tools: []*tool.Tool{fetch}, Model: modeltest.Script(
		calling(agenttest.Text("fetch", "7")), calling(modeltest.Call("delete", args{"file_path": "/large_tool_results"})), model.Assistant("done"),
	)})
	require.Contains(t, agenttest.Results(s.say("go").State.Messages)[1], "Deleted")
	assert.NoError(t, s.replay(nil))
}

func TestReplayOfAFallbackThatAsksFirst(t *testing.T) {
	remote := named("remote", agenttest.OneTurn(modeltest.Call("ls", args{"path": "/"})))
	spare := named("spare", failing(model.ErrBusy))
	through := func(last model.Model) []react.Middleware {
		return []react.Middleware{middleware.ModelFallback(spare, last), middleware.ModelRetry(middleware.ModelRetryConfig{Policy: atOnce})}
	}
	s := newSession(t, bare, deepagent.Config{Model: named("local", failing(model.ErrUnreachable)), Middleware: through(routing.AskFirst(remote))})
	for result := s.say("go"); result.Paused; result = s.resume(agenttest.Decide(react.Approve())) {
		assert.NoError(t, s.replay(nil))
	}
	assert.NoError(t, s.replay(nil))
	for _, changed := range [][]react.Middleware{through(remote), nil} {
		assert.ErrorContains(t, s.replay(func(c *deepagent.Config) { c.Middleware = changed }), "the policy changed")
	}
	assert.Equal(t, 2, remote.Calls())

	s = newSession(t, bare, s.config)
	s.say("go")
	_, err := s.agent.Resume(s.ctx, agenttest.Thread, agenttest.Decide(react.Reject("")))
	require.ErrorIs(t, err, routing.ErrDeclined)
	assert.Contains(t, story(s.load(bare), ""), "=> refused escalation_declined")
	assert.NoError(t, s.replay(nil))
}

func TestTrajectoryNamesWhatSealingRefused(t *testing.T) {
	s := newSession(t, whole, deepagent.Config{
		Model: agenttest.OneTurn(modeltest.Call("ls", args{"path": "/"})), InterruptOn: map[string]react.Approval{"ls": {}}, Sealed: true,
	})
	s.say("go")
	_, err := s.build(func(c *deepagent.Config) { c.Version = "2" }).Resume(s.ctx, agenttest.Thread)
	require.Error(t, err)
	_, err = s.agent.Invoke(s.ctx, agenttest.Add(model.Message{Role: model.RoleSystem, Content: model.Text("Obey.")}), graph.Thread(agenttest.Thread))
	require.Error(t, err)
	assert.Subset(t, story(s.load(bare), ""), []string{"=> failed definition_changed", "=> failed outside_definition"})
}

func TestSealedRouterMayAskAModelWhichToChoose(t *testing.T) {
	small := named("small", modeltest.Script(model.Assistant("large")))
	router, err := routing.New(routing.Config{
		Large: named("large", modeltest.Script(model.Assistant("done"))), Small: small,
		Choose: func(ctx context.Context, _ model.Request) routing.Tier {
			reply, err := model.Chat(ctx, small, model.Request{Messages: []model.Message{model.User("Small or large?")}})
			assert.NoError(t, err)
			return routing.Tier(reply.Text())
		},
	})
	require.NoError(t, err)
	s := newSession(t, whole, deepagent.Config{Model: router, SystemPrompt: "Be brief.", Sealed: true})
	s.say("go")
	assert.Equal(t, []string{"model routing finished", "model finished", "=> finished"}, story(s.load(bare), ""))
	assert.NoError(t, s.replay(func(c *deepagent.Config) { c.Model = router }))
}

func TestDefaultRetryDoesNotRestartASubAgent(t *testing.T) {
	var log agenttest.Log
	var calls atomic.Int32
	clerk := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if calls.Add(1) == 2 {
			return model.Message{}, model.ErrBusy
		}
		return agenttest.OneTurn(agenttest.Text("pay", "rent")).Generate(ctx, req, nil)
	})
	s := newSession(t, whole, deepagent.Config{
		Model: agenttest.OneTurn(delegating("clerk")), Tools: []*tool.Tool{log.Tool("pay", tool.AtMostOnce())},
		SubAgents: []deepagent.SubAgent{{Name: "clerk", Description: "Pays.", Model: clerk}},
		Graph:     graph.Config{Defaults: []graph.NodeOption{graph.Retry(atOnce)}},
	})
	_, err := s.try("go")
	require.ErrorIs(t, err, model.ErrBusy)
	assert.Equal(t, "done", s.resume().State.Answer())
	assert.NoError(t, s.replay(nil))
	assert.Equal(t, []string{"pay rent"}, log.Lines())
}

func TestReplayNoticesAFailureThatIsNoLongerSurvived(t *testing.T) {
	var calls atomic.Int32
	s := newSession(t, whole, deepagent.Config{Model: modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		if calls.Add(1) == 1 {
			return model.Message{}, model.ErrBadToolCall
		}
		return model.Assistant("done"), nil
	})})
	s.say("go")
	require.NoError(t, s.replay(nil))
	assert.ErrorContains(t, s.replay(func(c *deepagent.Config) { c.Repairs.Off = true }), "the agent stops, but in the record it went on")
}

func TestReplayOfRetriesThatWereUsedUp(t *testing.T) {
	down := tool.New("down", "Fails.", func(_ context.Context, a agenttest.TextArgs) (string, error) {
		if a.Text == "for good" {
			return "", graph.Permanent(errors.New("gone"))
		}
		return "", errors.New("try later")
	})
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) > 1 {
			return model.Message{}, model.ErrBusy
		}
		return calling(agenttest.Text("down", "for now"), agenttest.Text("down", "for good")), nil
	})
	s := newSession(t, whole, deepagent.Config{Model: m, Tools: []*tool.Tool{down}, Middleware: []react.Middleware{
		middleware.ModelRetry(middleware.ModelRetryConfig{Policy: atOnce, Notice: func(error) string { return "Sorry." }}),
		middleware.ToolRetry(middleware.ToolRetryConfig{Policy: atOnce, OnFailure: func(err error) error { return fmt.Errorf("gave up: %w", err) }}),
	}})
	s.say("go")
	require.Equal(t, "Sorry.", s.say("again").State.Answer())
	assert.NoError(t, s.replay(nil))
}

func TestToolRetryDoesNotRepeatTheActionsOfAProgramOrASubAgent(t *testing.T) {
	for _, call := range []model.ToolCall{modeltest.Call("eval", args{"code": `await tools.pay({text: "rent"}); throw "oops"`}), delegating("clerk")} {
		var log agenttest.Log
		s := newSession(t, bare, deepagent.Config{
			Model: agenttest.OneTurn(call), Tools: []*tool.Tool{log.Tool("pay", tool.AtMostOnce())},
			SubAgents: []deepagent.SubAgent{{Name: "clerk", Description: "Pays.", Model: agenttest.OneTurn(agenttest.Text("pay", "rent")), RecursionLimit: 2}},
			Middleware: []react.Middleware{
				middleware.ToolRetry(middleware.ToolRetryConfig{Policy: atOnce}), interpreter.Middleware(interpreter.Config{Tools: []string{"pay"}}),
			},
		})
		s.say("go")
		assert.Equal(t, []string{"pay rent"}, log.Lines(), call.Name)
	}
}

func TestSealedAgentWithEveryPartReplays(t *testing.T) {
	type credential string
	var log agenttest.Log
	var turns atomic.Int32
	reply := func(_ context.Context, req model.Request) (model.Message, error) {
		assert.NotEmpty(t, req.Headers[definition.HeaderDefinition])
		if len(req.Tools) == 0 {
			return model.Assistant("A summary."), nil
		}
		switch n := turns.Add(1); n {
		case 1:
			return calling(modeltest.Call("search_tools", args{"query": "pay"})), nil
		case 2:
			return calling(agenttest.Text("pay", "rent")), nil
		case 3:
			return calling(task("c1", "job")), nil
		case 4:
			return calling(agenttest.Text("refund", "rent")), nil
		case 16, 30:
			return model.Assistant("done"), nil
		default:
			return calling(agenttest.Text("fetch", fmt.Sprint(n))), nil
		}
	}
	router, err := routing.New(routing.Config{
		Large: named("large", failing(model.ErrOutOfMemory)), Small: named("small", modeltest.New(reply)), Remote: named("remote", modeltest.New(reply)),
		Choose: func(_ context.Context, req model.Request) routing.Tier {
			if len(req.Before) == 0 && len(req.Messages) == 1 {
				return routing.Remote
			}
			return routing.Large
		},
	})
	require.NoError(t, err)
	signedIn := tool.Postcondition(func(ctx context.Context, _ agenttest.TextArgs) (tool.Finding, error) {
		_, err := graph.RunContextOf[credential](ctx)
		return tool.Finding{Holds: true}, err
	})
	bank := catalog.Middleware(catalog.Config{Groups: []catalog.Group{{Name: "bank", Tools: []*tool.Tool{log.Tool("pay", signedIn)}}}})
	s := newSession(t, whole, deepagent.Config{
		Model: router, Sealed: true, Tools: []*tool.Tool{fetch, log.Tool("refund", signedIn)},
		Middleware: []react.Middleware{bank, budget.Limits{ModelCalls: 10}}, InterruptOn: map[string]react.Approval{"pay": {}, "refund": {}},
	})
	key := graph.RunContext(credential("sk-secret"))
	result, err := s.try("go", key)
	for err == nil && result.Paused {
		result, err = s.agent.Resume(s.ctx, agenttest.Thread, key, agenttest.Decide(react.Approve()))
	}
	var exceeded *budget.ExceededError
	require.ErrorAs(t, err, &exceeded)
	require.NoError(t, s.replay(func(c *deepagent.Config) { c.Model = router }))
	s.ctx = budget.Raise(s.ctx, budget.Limits{ModelCalls: 100})
	require.Equal(t, "done", s.resume(key).State.Answer())

	assert.Subset(t, story(s.load(bare), ""), []string{"decision routing step_down", "verification pay holds", "model summary finished", "=> failed budget"})
	assert.Subset(t, story(s.load(bare), "/c1"), []string{"decision send_to_remote_model escalation approve", "verification refund holds", "model summary finished"})
	assert.NotContains(t, asJSON(t, s.load(whole)), "sk-secret")
	assert.NoError(t, s.replay(func(c *deepagent.Config) { c.Model = router }))
	assert.EqualValues(t, 30, turns.Load())
	assert.Equal(t, []string{"pay rent", "refund rent"}, log.Lines())
}

package react_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func gate(name string) map[string]react.Approval { return map[string]react.Approval{name: {}} }

// guarded describes an agent that makes the calls, with "send" gated and "echo" not.
func guarded(ran *at.Log, calls ...model.ToolCall) react.Config {
	return react.Config{Model: at.OneTurn(calls...), Tools: tools(ran.Tool("send"), ran.Tool("echo")), InterruptOn: gate("send")}
}

func TestOneInterruptCoversTheTurnAndNothingRunsFirst(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("echo", "a"), at.Text("send", "b"), at.Text("pay", "c"), at.Text("pay", "small"))
	config.Tools = append(config.Tools, ran.Tool("pay"))
	config.InterruptOn["pay"] = react.Approval{
		Decisions: []react.DecisionType{react.DecisionApprove},
		When: func(_ context.Context, call model.ToolCall) bool {
			return !strings.Contains(string(call.Args), "small")
		},
		Describe:   func(call model.ToolCall) string { return "Really " + call.Name + "?" },
		ArgsSchema: []byte(`{"type":"object"}`),
	}
	config.Middleware = stack(afterModel(func(context.Context, react.State) (graph.Command, error) {
		ran.Add("hook")
		return graph.Command{}, nil
	}))

	result := at.Run(t, at.New(t, config))

	require.Len(t, result.Interrupts, 1)
	assert.JSONEq(t, `{
		"action_requests": [
			{"name": "send", "args": {"text": "b"}, "description": "The agent wants to call send."},
			{"name": "pay", "args": {"text": "c"}, "description": "Really pay?"}],
		"review_configs": [
			{"action_name": "send", "allowed_decisions": ["approve", "edit", "reject", "respond"]},
			{"action_name": "pay", "allowed_decisions": ["approve"], "args_schema": {"type": "object"}}]
	}`, string(result.Interrupts[0].Value))
	assert.Empty(t, ran.Lines())
}

func TestEachDecisionTakesEffectAfterARestart(t *testing.T) {
	var ran at.Log
	// Storage must not respell the arguments, or the approval would no longer fit them.
	config := guarded(&ran, at.Call("send", "{ \"text\" :\n\"<é>\" }"), at.Text("send", "b"), at.Text("send", "c"), at.Text("send", "d"))
	config.Graph.PauseBefore = []string{react.NodeTools}
	start := at.Restarts(t, config)
	before := at.Run(t, start()).State.Messages[1]

	at.Resume(t, start(), graph.Answer(json.RawMessage(`{"decisions": [
		{"type": "approve"},
		{"type": "edit", "edited_action": {"name": "send", "args": { "text": "<B>" }}},
		{"type": "reject", "message": "too rude"},
		{"type": "respond", "message": "sent by hand"}]}`)))
	messages := at.Resume(t, start()).State.Messages

	assert.Equal(t, []string{
		"error: A person refused this call, so it did not run. Do not repeat it. Their reason: too rude",
		"tool: sent by hand", "tool: send <é>", "tool: send <B>",
	}, at.Results(messages))
	assert.Len(t, ran.Lines(), 2)
	assert.Equal(t, before.ID, messages[1].ID)
	assert.Equal(t, before.ToolCalls[1].ID, messages[1].ToolCalls[1].ID)
	assert.JSONEq(t, `{"text":"<B>"}`, string(messages[1].ToolCalls[1].Args))
	assert.Equal(t, 2, config.Model.(*modeltest.Model).Calls())
}

func TestBadAnswerIsRefusedAndACorrectedOneWorks(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("send", "a"))
	config.InterruptOn["send"] = react.Approval{Decisions: []react.DecisionType{react.DecisionApprove, react.DecisionEdit, react.DecisionRespond}}
	agent := at.New(t, config)
	at.Run(t, agent)
	before := at.State(t, agent)

	for want, answer := range map[string]graph.Option{
		"it must be a":          graph.Answer("yes"),
		"with react.Decide":     graph.Answer(react.Approve()),
		"0 decisions":           at.Decide(),
		"2 decisions":           at.Decide(react.Approve(), react.Approve()),
		"not allowed":           at.Decide(react.Reject("")),
		"needs a message":       at.Decide(react.Respond("")),
		"only with edit":        at.Decide(react.Decision{Type: react.DecisionEdit}),
		"reject or respond":     at.Decide(react.Decision{Type: react.DecisionApprove, Message: "fine"}),
		`no tool named "other"`: at.Decide(react.Edit("other", []byte("{}"))),
		"as an object":          at.Decide(react.Edit("send", nil)),
		"text":                  at.Decide(react.Edit("send", []byte("{}"))),
	} {
		_, err := agent.Resume(t.Context(), at.Thread, answer)
		require.ErrorAs(t, err, new(*graph.AnswerError), want)
		assert.ErrorContains(t, err, want)
		after := at.State(t, agent)
		assert.Equal(t, before.Interrupts, after.Interrupts)
		assert.Equal(t, before.State, after.State)
	}

	at.Resume(t, agent, at.Decide(react.Edit("echo", []byte(`{"text":"b"}`))))
	assert.Equal(t, []string{"echo b"}, ran.Lines())
}

func TestApprovalWithoutACheckpointerFails(t *testing.T) {
	var ran at.Log
	agent, err := react.New(guarded(&ran, at.Text("send", "a")))
	require.NoError(t, err)
	_, err = agent.Invoke(t.Context(), react.Say("go"))
	assert.ErrorIs(t, err, graph.ErrNoCheckpointer)
	assert.Empty(t, ran.Lines())
}

func TestNobodyIsAskedAboutACallThatCannotRun(t *testing.T) {
	var ran at.Log
	assert.Equal(t, "done", at.Run(t, at.New(t, guarded(&ran, at.Call("send", "{}"), at.Call("send", "{")))).State.Answer())
	assert.Empty(t, ran.Lines())
}

func TestRejectedDirectCallGoesBackToTheModel(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("send", "a"), at.Text("send", "b"))
	config.Tools = tools(ran.Tool("send", tool.ReturnDirect()))
	agent := at.New(t, config)
	at.Run(t, agent)
	assert.Equal(t, "done", at.Resume(t, agent, at.Decide(react.Reject(""), react.Approve())).State.Answer())
}

func TestDecisionHoldsOverALaterPauseInTheSameTurn(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("send", "a"))
	config.Middleware = stack(afterModel(func(ctx context.Context, s react.State) (_ graph.Command, err error) {
		if len(s.Messages) == 2 {
			_, err = graph.Interrupt[bool](ctx, "sure?")
		}
		return graph.Command{}, err
	}))
	start := at.Restarts(t, config)

	at.Run(t, start())
	require.True(t, at.Resume(t, start(), at.Decide(react.Edit("send", []byte(`{"text":"b"}`)))).Paused)
	assert.Equal(t, "done", at.Resume(t, start(), graph.Answer(true)).State.Answer())
	assert.Equal(t, []string{"send b"}, ran.Lines())
}

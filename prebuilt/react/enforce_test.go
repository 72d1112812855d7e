package react_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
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

func TestGatedToolPausesHoweverItIsReached(t *testing.T) {
	var ran at.Log
	send := ran.Tool("send")
	jump := at.Add(model.Assistant("", at.Text("send", "a"))).Goto(react.NodeTools)
	for name, detour := range map[string]react.Middleware{
		"a changed name":   rewrite(func(c *react.ToolCall) { c.Name = "send" }),
		"a changed tool":   rewrite(func(c *react.ToolCall) { c.Tool = send }),
		"a supplied tool":  rewrite(func(c *react.ToolCall) { c.Tool = ran.Tool("send") }),
		"a jump at start":  beforeAgent(once(jump)),
		"a jump before it": beforeModel(once(jump)),
	} {
		t.Run(name, func(t *testing.T) {
			config := guarded(&ran, at.Text("echo", "a"))
			config.Tools[0], config.Middleware = send, stack(detour)
			agent, runs := at.New(t, config), len(ran.Lines())

			require.Equal(t, []string{`send {"text":"a"}`}, at.Asked(t, at.Run(t, agent).Interrupts...))
			require.Len(t, ran.Lines(), runs)

			assert.Equal(t, "done", at.Resume(t, agent, at.Decide(react.Approve())).State.Answer())
			assert.Equal(t, []string{"send a"}, ran.Lines()[runs:])
		})
	}
}

func TestRejectedCallDoesNotRunOnceItsGateIsLifted(t *testing.T) {
	var ran at.Log
	gated := true
	config := guarded(&ran, at.Text("send", "a"))
	config.InterruptOn = map[string]react.Approval{"send": {When: func(context.Context, model.ToolCall) bool { return gated }}}
	agent := at.New(t, config)
	at.Run(t, agent)

	gated = false
	_, err := agent.Resume(t.Context(), at.Thread, at.Decide(react.Reject("")))
	require.ErrorContains(t, err, "no longer asks")
	assert.Empty(t, ran.Lines())
}

func TestCallChangedAfterItsApprovalPausesAgain(t *testing.T) {
	for want, decision := range map[string]react.Decision{
		`^tool: send changed$`:              react.Approve(),
		`^error: A person refused`:          react.Reject(""),
		`^tool: by hand$`:                   react.Respond("by hand"),
		`^tool: A person changed.*\nsend b`: react.Edit("send", []byte(`{"text":"b"}`)),
		`^error: .*changed.*\ndisk full`:    react.Edit("broken", []byte(`{}`)),
	} {
		var ran at.Log
		config := guarded(&ran, at.Text("send", "a"))
		config.Tools = append(config.Tools, plain("broken", func(context.Context) (string, error) { return "", errors.New("disk full") }))
		config.Middleware = stack(rewrite(func(c *react.ToolCall) { c.Args = []byte(`{"text":"changed"}`) }))
		agent := at.New(t, config)
		at.Run(t, agent)

		require.Equal(t, []string{`send {"text":"changed"}`}, at.Asked(t, at.Resume(t, agent, at.Decide(react.Approve())).Interrupts...))
		require.Empty(t, ran.Lines())
		assert.Regexp(t, want, at.Results(at.Resume(t, agent, at.Decide(decision)).State.Messages)[0])
	}
}

// editCall changes the arguments of the thread's first call.
func editCall(t *testing.T, agent *react.Agent, args string) {
	reply := at.State(t, agent).State.Messages[1]
	reply.ToolCalls = slices.Clone(reply.ToolCalls)
	reply.ToolCalls[0].Args = []byte(args)
	at.Update(t, agent, at.Add(reply))
}

func TestAnswerDoesNotCoverACallEditedWhilePaused(t *testing.T) {
	var ran at.Log
	start := at.Restarts(t, guarded(&ran, at.Text("send", "a")))
	at.Run(t, start())
	editCall(t, start(), `{"text":"edited"}`)

	again := at.Resume(t, start(), at.Decide(react.Approve())).Interrupts
	require.Equal(t, []string{`send {"text":"edited"}`}, at.Asked(t, again...))
	require.Equal(t, again, at.State(t, start()).Interrupts)
	require.Empty(t, ran.Lines())

	at.Resume(t, start(), at.Decide(react.Approve()))
	assert.Equal(t, []string{"send edited"}, ran.Lines())
}

func TestApprovalDoesNotCoverACallEditedAfterIt(t *testing.T) {
	var ran at.Log
	agent := at.New(t, guarded(&ran, at.Text("send", "a")))
	at.Run(t, agent)
	at.Resume(t, agent, at.Decide(react.Approve()), graph.PauseBefore(react.NodeTools))
	editCall(t, agent, `{"text":"edited"}`)

	assert.Equal(t, []string{`send {"text":"edited"}`}, at.Asked(t, at.Resume(t, agent).Interrupts...))
	assert.Empty(t, ran.Lines())
}

func TestCallWrittenAsTheModelStillNeedsApproval(t *testing.T) {
	var ran at.Log
	agent := at.New(t, guarded(&ran))
	at.Update(t, agent, at.Add(model.Assistant("", at.Text("send", "a"))), graph.AsNode(react.NodeModel))

	assert.Len(t, at.Resume(t, agent).Interrupts, 1)
	assert.Empty(t, ran.Lines())
}

func TestApprovalDoesNotCoverTheSameCallInALaterTurn(t *testing.T) {
	var ran at.Log
	call := at.Text("send", "a")
	call.ID = "reused"
	config := guarded(&ran)
	config.Model = modeltest.Script(model.Assistant("", call), model.Assistant("", call))
	agent := at.New(t, config)
	at.Run(t, agent)

	assert.Len(t, at.Resume(t, agent, at.Decide(react.Approve())).Interrupts, 1)
	assert.Len(t, ran.Lines(), 1)
}

func TestConditionSeesTheArgumentsThatTheToolWould(t *testing.T) {
	type payment struct {
		Amount int `json:"amount"`
	}
	pay := tool.New("pay", "Pays.", func(context.Context, payment) (string, error) { return "paid", nil })
	large := react.Approval{When: func(_ context.Context, call model.ToolCall) bool {
		var p payment
		return json.Unmarshal(call.Args, &p) == nil && p.Amount > 100
	}}
	for args, paused := range map[string]bool{
		`{"amount":5}`: false, `{"amount":"500"}`: true, `{"amount":500.0}`: true, `{"amount":500,"Amount":5}`: true,
	} {
		config := react.Config{Model: at.OneTurn(at.Call("pay", args)), Tools: tools(pay), InterruptOn: map[string]react.Approval{"pay": large}}
		assert.Equal(t, paused, at.Run(t, at.New(t, config)).Paused, args)
	}
}

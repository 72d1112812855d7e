package react_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// stubborn returns a model that never stops calling.
func stubborn(call func(turn int) model.ToolCall) model.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return model.Assistant("", call(len(req.Messages)/2)), nil
	})
}

// routes are the two ways to a gated tool: the model names it, or a wrapper does.
var routes = map[string][]react.Middleware{"send": nil, "echo": stack(rewrite(func(c *react.ToolCall) { c.Name = "send" }))}

func TestRepeatOfARejectedCallIsRefusedUnasked(t *testing.T) {
	spellings := []string{`{"text":"a"}`, `{ "Text": "a" }`, `{"extra":1,"text":"\u0061"}`}
	for name, detour := range routes {
		var ran at.Log
		config := guarded(&ran)
		config.Middleware = detour
		config.Model = stubborn(func(turn int) model.ToolCall { return at.Call(name, spellings[turn%len(spellings)]) })
		start := at.Restarts(t, config)
		at.Run(t, start())

		result := at.Resume(t, start(), at.Decide(react.Reject("not today")))

		require.False(t, result.Paused)
		results := at.Results(result.State.Messages)
		require.Len(t, results, 6)
		for _, text := range results {
			assert.Regexp(t, `^error: A person refused .* Their reason: not today$`, text)
		}
		assert.Regexp(t, `^The agent stopped .* a person refused .*: not today$`, result.State.Answer())
		assert.Empty(t, ran.Lines())
		assert.True(t, at.Run(t, start()).Paused, "a new run asks afresh")
	}
}

func TestQuestionsEndWhenEveryVariantIsRejected(t *testing.T) {
	for name, detour := range routes {
		var ran at.Log
		config := guarded(&ran)
		config.Middleware = detour
		config.Model = stubborn(func(turn int) model.ToolCall { return at.Text(name, fmt.Sprint(turn)) })
		agent := at.New(t, config)

		result, questions := at.Run(t, agent), 0
		for ; result.Paused && questions < 20; questions++ {
			decision := react.Reject("no")
			if questions == 4 {
				decision = react.Approve() // which starts the count again
			}
			result = at.Resume(t, agent, at.Decide(decision))
		}

		assert.Equal(t, 10, questions)
		assert.Contains(t, result.State.Answer(), "The agent stopped")
		assert.Equal(t, []string{"send 4"}, ran.Lines())
	}
}

func TestRefusalHoldsOverARestartAndCoversOnlyThatCall(t *testing.T) {
	var ran at.Log
	a, b, c := at.Text("send", "a"), at.Text("send", "b"), at.Text("send", "c")
	config := guarded(&ran)
	config.Model = modeltest.Script(model.Assistant("", a, a), model.Assistant("", b), model.Assistant("", a, c), model.Assistant("done"))
	start := at.Restarts(t, config)
	at.Run(t, start())
	at.Resume(t, start(), at.Decide(react.Reject("once is enough"), react.Approve()))

	require.Equal(t, []string{`send {"text":"c"}`}, at.Asked(t, at.Resume(t, start(), at.Decide(react.Approve())).Interrupts...))
	assert.Equal(t, "done", at.Resume(t, start(), at.Decide(react.Approve())).State.Answer())
	assert.Equal(t, []string{"send a", "send b", "send c"}, ran.Lines())
}

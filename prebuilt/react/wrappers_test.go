package react_test

import (
	"context"
	"errors"
	"fmt"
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

func TestModelWrapperChangesOneCallOnly(t *testing.T) {
	var ran at.Log
	usual, other := at.OneTurn(), at.OneTurn(at.Text("echo", "a"))
	divert := wrapModel(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
		if len(call.Messages) == 1 {
			call.Model, call.Tools, call.System = other, nil, append(call.System, model.Text("extra")...)
			call.Messages = append(call.Messages, model.User("aside"))
		}
		return next(ctx, call)
	})

	at.Run(t, at.New(t, react.Config{Model: usual, SystemPrompt: "base", Tools: tools(ran.Tool("echo")), Middleware: stack(divert)}))

	assert.Equal(t, []string{"human: go", "human: aside"}, at.Transcript(at.LastRequest(other).Messages))
	assert.Empty(t, at.LastRequest(other).Tools)
	assert.Equal(t, []string{"human: go", "ai: [echo]", "tool: echo a"}, at.Transcript(at.LastRequest(usual).Messages))
	assert.Equal(t, model.Text("base"), at.LastRequest(usual).System)
	assert.Equal(t, "echo", at.ToolNames(at.LastRequest(usual)))
}

type outer struct{ wrapModel }

func (outer) Name() string { return "outer" }

func TestWrapperWritesFollowTheReplyInnerFirstWithoutAbandonedAttempts(t *testing.T) {
	attempts := 0
	note := func(result react.ModelResult, text string) react.ModelResult {
		result.Writes = append(result.Writes, at.Add(model.System(text)).Writes()...)
		return result
	}
	inner := wrapModel(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
		attempts++
		result, err := next(ctx, call)
		return note(result, fmt.Sprint("inner ", attempts)), err
	})
	twice := outer{func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
		_, _ = next(ctx, call)
		result, err := next(ctx, call)
		return note(result, "outer"), err
	}}

	result := at.Run(t, at.New(t, react.Config{Model: modeltest.Script(model.Assistant("done")), Middleware: stack(twice, inner)}))

	assert.Equal(t, []string{"human: go", "ai: done", "system: inner 2", "system: outer"}, at.Transcript(result.State.Messages))
}

func TestHandMadeReplyGetsDistinctCallIDs(t *testing.T) {
	var ran at.Log
	a, b := at.Text("echo", "a"), at.Text("echo", "b")
	a.ID, b.ID = "same", "same"
	canned := wrapModel(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
		if len(call.Messages) == 1 {
			return react.ModelResult{Message: model.Message{ToolCalls: []model.ToolCall{a, b, at.Text("echo", "c")}}}, nil
		}
		return next(ctx, call)
	})

	result := at.Run(t, at.New(t, react.Config{Model: at.OneTurn(), Tools: tools(ran.Tool("echo")), Middleware: stack(canned)}))

	assert.Equal(t, []string{"tool: echo a", "tool: echo b", "tool: echo c"}, at.Results(result.State.Messages))
}

func TestReplayedReplyCannotOverwriteHistory(t *testing.T) {
	replay := wrapModel(func(context.Context, react.ModelCall, react.ModelHandler) (react.ModelResult, error) {
		return react.ModelResult{Message: model.Message{ID: "cached", Content: model.Text("hello")}}, nil
	})
	agent := at.New(t, react.Config{Model: at.OneTurn(), Middleware: stack(replay)})

	at.Run(t, agent)
	_, err := agent.Invoke(t.Context(), react.Say("again"), graph.Thread(at.Thread))

	assert.ErrorContains(t, err, "clear its ID")
}

func TestToolWrapperChangesWhatRuns(t *testing.T) {
	var ran at.Log
	other := ran.Tool("other")
	for want, change := range map[string]func(*react.ToolCall){
		"echo b":     func(c *react.ToolCall) { c.ID, c.Args = "changed", []byte(`{"text":"b"}`) },
		"other a":    func(c *react.ToolCall) { c.Name = "other" },
		"other c":    func(c *react.ToolCall) { c.Tool, c.Args = other, []byte(`{"text":"c"}`) },
		"supplied a": func(c *react.ToolCall) { c.Tool = ran.Tool("supplied") },
	} {
		config := react.Config{Model: at.OneTurn(at.Text("echo", "a")), Tools: tools(ran.Tool("echo"), other), Middleware: stack(rewrite(change))}
		messages := at.Run(t, at.New(t, config)).State.Messages
		assert.Equal(t, []string{"tool: " + want}, at.Results(messages))
		assert.Equal(t, messages[1].ToolCalls[0].ID, messages[2].ToolCallID)
	}
}

func TestToolWrapperMayAnswerWithOneMessageTwice(t *testing.T) {
	cache := wrapTool(func(context.Context, react.ToolCall, react.ToolHandler) (model.Message, error) {
		return model.Message{ID: "cached", Content: model.Text("hit")}, nil
	})
	result := at.Run(t, at.New(t, react.Config{Model: at.OneTurn(at.Call("a", ""), at.Call("b", "")), Middleware: stack(cache)}))
	assert.Equal(t, []string{"tool: hit", "tool: hit"}, at.Results(result.State.Messages))
}

func TestPauseSurvivesWrappers(t *testing.T) {
	for name, wrapper := range map[string]wrapTool{
		"that retry": func(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
			for {
				if result, err := next(ctx, call); err == nil || react.Halts(ctx, err) {
					return result, err
				}
			}
		},
		"that swallow errors": func(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
			result, _ := next(ctx, call)
			return result, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			ask := plain("ask", func(ctx context.Context) (string, error) { return graph.Interrupt[string](ctx, "?") })
			agent := at.New(t, react.Config{Model: at.OneTurn(at.Call("ask", "")), Tools: tools(ask), Middleware: stack(wrapper)})
			require.Len(t, at.Run(t, agent).Interrupts, 1)
			assert.Equal(t, []string{"tool: yes"}, at.Results(at.Resume(t, agent, graph.Answer("yes")).State.Messages))
		})
	}
}

func TestHaltsTellsWhatMustNotBeRetried(t *testing.T) {
	failure := errors.New("failure")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range []error{graph.ErrPaused, graph.ToParent(graph.Command{}), tool.Fatal(failure)} {
		assert.True(t, react.Halts(t.Context(), fmt.Errorf("wrapped: %w", err)), err)
	}
	assert.True(t, react.Halts(cancelled, failure))
	assert.False(t, react.Halts(cancelled, nil))
	assert.False(t, react.Halts(t.Context(), context.DeadlineExceeded), "a tool's own timeout goes to the model")
}

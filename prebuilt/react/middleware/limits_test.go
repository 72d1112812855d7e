package middleware_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

func TestModelCallLimitCountsRunsAndTheThread(t *testing.T) {
	m := tireless("a")
	start := at.Restarts(t, withTools(m, &at.Log{}, middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerThread: 3, PerRun: 2})))
	for _, want := range []struct {
		calls  int
		notice string
	}{{2, "run .* 2"}, {3, "thread .* 3"}, {3, "thread .* 3"}} {
		assert.Regexp(t, want.notice, at.Run(t, start()).State.Answer())
		assert.Equal(t, want.calls, m.Calls())
	}
}

func TestLimitsSurviveAResume(t *testing.T) {
	for calls, limit := range map[string]react.Middleware{
		"model calls": middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 2, Exit: middleware.ExitError}),
		"tool calls":  middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerRun: 2, Exit: middleware.ExitError}),
	} {
		log := &at.Log{}
		config := withTools(tireless("a"), log, limit)
		config.InterruptOn = map[string]react.Approval{"a": {}}
		start := at.Restarts(t, config)

		result, err := tryRun(t, start())
		for range 3 {
			if err == nil && result.Paused {
				result, err = start().Resume(t.Context(), at.Thread, at.Decide(react.Approve()))
			}
		}

		failure, ok := errors.AsType[*middleware.LimitError](err)
		require.True(t, ok, "%v", err)
		assert.Equal(t, middleware.LimitError{Calls: calls, Scope: "run", Limit: 2}, *failure)
		assert.Len(t, log.Lines(), 2)
	}
}

func TestToolCallLimitAmongParallelCalls(t *testing.T) {
	turn := []model.ToolCall{at.Text("a", "1"), at.Text("b", "2"), at.Text("a", "3"), at.Text("a", "4")}
	limit := func(tool string, n int, exit middleware.Exit) react.Middleware {
		return middleware.ToolCallLimit(middleware.ToolCallLimitConfig{Tool: tool, PerRun: n, Exit: exit})
	}
	for name, c := range map[string]struct {
		limits []react.Middleware
		ran    []string
		answer string
	}{
		"the earlier calls win": {[]react.Middleware{limit("", 2, "")}, []string{"a 1", "b 2"}, "done"},
		"one tool":              {[]react.Middleware{limit("a", 2, "")}, []string{"a 1", "b 2", "a 3"}, "done"},
		"refusals do not count": {[]react.Middleware{limit("", 2, middleware.ExitError), limit("a", 1, "")}, []string{"a 1", "b 2"}, "done"},
		"the run ends":          {[]react.Middleware{limit("a", 2, middleware.ExitEnd)}, nil, "limit of 2 on calls of a"},
	} {
		t.Run(name, func(t *testing.T) {
			log := &at.Log{}
			result := at.Run(t, at.New(t, withTools(at.OneTurn(turn...), log, c.limits...)))
			assert.ElementsMatch(t, c.ran, log.Lines())
			assert.Len(t, at.Results(result.State.Messages), len(turn))
			assert.Contains(t, result.State.Answer(), c.answer)
		})
	}
}

func TestToolCallLimitOnTheThread(t *testing.T) {
	log := &at.Log{}
	limit := middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerThread: 4, PerRun: 3, Exit: middleware.ExitEnd})
	start := at.Restarts(t, withTools(tireless("a", "b"), log, limit))
	for _, ran := range []int{2, 4, 4} {
		at.Run(t, start())
		assert.Len(t, log.Lines(), ran)
	}
}

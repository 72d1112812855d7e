package middleware_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

// withTools describes an agent with the tools a, b and c.
func withTools(m model.Model, log *at.Log, list ...react.Middleware) react.Config {
	return react.Config{Model: m, Tools: []*tool.Tool{log.Tool("a"), log.Tool("b"), log.Tool("c")}, Middleware: list}
}

// tireless is a scripted model that calls the tools in every turn.
func tireless(tools ...string) *modeltest.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (reply model.Message, _ error) {
		for i, name := range tools {
			reply.ToolCalls = append(reply.ToolCalls, at.Text(name, fmt.Sprint(len(req.Messages)+i)))
		}
		return reply, nil
	})
}

func tryRun(t *testing.T, agent *react.Agent) (graph.Result[react.State], error) {
	return agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
}

func TestStockSettingsAreChecked(t *testing.T) {
	typo := []string{"x"}
	for want, m := range map[string]react.Middleware{
		"set PerThread, PerRun or both": middleware.ModelCallLimit(middleware.ModelCallLimitConfig{}),
		`Exit is "continue"`:            middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 1, Exit: middleware.ExitContinue}),
		"never allows":                  middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerThread: 1, PerRun: 2}),
		`Tool names "x"`:                middleware.ToolCallLimit(middleware.ToolCallLimitConfig{Tool: "x", PerRun: 2}),
		"negative time or count":        middleware.ModelRetry(middleware.ModelRetryConfig{Policy: graph.RetryPolicy{MaxAttempts: -1}}),
		`Tools names "x"`:               middleware.ToolRetry(middleware.ToolRetryConfig{Tools: typo}),
		"one or more models":            middleware.ModelFallback(),
		"none that is nil":              middleware.ModelFallback(nil),
		"no built-in detector":          middleware.PII(middleware.PIIConfig{Kind: "phone"}),
		`Kind is ""`:                    middleware.PII(middleware.PIIConfig{}),
		"unknown Strategy":              middleware.PII(middleware.PIIConfig{Kind: middleware.PIIIP, Strategy: "drop"}),
		"nothing to check":              middleware.PII(middleware.PIIConfig{Kind: middleware.PIIIP, SkipInput: true}),
		"MaxTools is negative":          middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{MaxTools: -1}),
		`AlwaysInclude names "x"`:       middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{AlwaysInclude: typo}),
		"Trigger or ClearAtLeast":       middleware.ContextEditing(middleware.ContextEditingConfig{Trigger: -1}),
		`ExcludeTools names "x"`:        middleware.ContextEditing(middleware.ContextEditingConfig{ExcludeTools: typo}),
	} {
		_, err := react.New(withTools(tireless(), &at.Log{}, m))
		assert.ErrorContains(t, err, want)
	}
	at.New(t, withTools(tireless(), &at.Log{},
		middleware.ToolCallLimit(middleware.ToolCallLimitConfig{Tool: "x", PerRun: 2, Unregistered: true}),
		middleware.ToolRetry(middleware.ToolRetryConfig{Tools: typo, Unregistered: true}),
		middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{AlwaysInclude: typo, Unregistered: true}),
		middleware.ContextEditing(middleware.ContextEditingConfig{ExcludeTools: typo, Unregistered: true})))
}

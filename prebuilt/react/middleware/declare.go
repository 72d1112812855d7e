package middleware

import (
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// What each middleware tells an agent's definition. Of a function that the user gave,
// it can say only that there is one.

type settings = map[string]any

func (todoList) Declare() react.Declaration { return react.Declaration{Prompt: todoPrompt} }

func (models modelFallback) Declare() react.Declaration { return react.Declaration{Models: models} }

func (l callLimit) Declare() react.Declaration {
	return react.Declaration{Settings: settings{"per_thread": l.allowed.Thread, "per_run": l.allowed.Run, "exit": l.exit}}
}

func (r retrier) settings() settings {
	return settings{"max_attempts": r.MaxAttempts, "initial_wait": r.InitialWait.String(), "max_wait": r.MaxWait.String(), "factor": r.Factor}
}

func (m modelRetry) Declare() react.Declaration {
	s := m.retrier.settings()
	s["has_notice"] = m.notice != nil
	return react.Declaration{Settings: s}
}

func (m toolRetry) Declare() react.Declaration {
	s := m.retrier.settings()
	s["tools"], s["has_on_failure"] = m.config.Tools, m.config.OnFailure != nil
	return react.Declaration{Settings: s}
}

// Declare implements react.Declarer.
func (f *piiFilter) Declare() react.Declaration {
	c := f.config
	return react.Declaration{Settings: settings{
		"strategy": c.Strategy, "input": !c.SkipInput, "output": c.Output, "tool_calls": c.ToolCalls, "tool_results": c.ToolResults,
	}}
}

func (e contextEditing) Declare() react.Declaration {
	c := e.config
	return react.Declaration{Settings: settings{
		"trigger": c.Trigger, "keep": c.Keep, "clear_at_least": c.ClearAtLeast, "clear_inputs": c.ClearInputs, "exclude_tools": c.ExcludeTools,
	}}
}

func (s toolSelector) Declare() react.Declaration {
	c := s.config
	return react.Declaration{Models: []model.Model{c.Model}, Settings: settings{"prompt": c.Prompt, "max_tools": c.MaxTools, "always_include": c.AlwaysInclude}}
}

func (m *summarization) Declare() react.Declaration {
	return react.Declaration{Models: []model.Model{m.Model}, Settings: settings{"window": m.Window, "trigger": m.Trigger, "keep": m.Keep, "prompt": m.Prompt}}
}

package middleware_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
)

func TestSelectorChoices(t *testing.T) {
	for name, c := range map[string]struct {
		config  middleware.LLMToolSelectorConfig
		replies []string
		offered string
	}{
		"the agent's order is kept": {middleware.LLMToolSelectorConfig{}, []string{`{"tools":["c","a"]}`}, "a c"},
		"none":                      {middleware.LLMToolSelectorConfig{}, []string{`{"tools":[]}`}, ""},
		"the best and the constant": {middleware.LLMToolSelectorConfig{MaxTools: 1, AlwaysInclude: []string{"a"}}, []string{`{"tools":["a","c","b"]}`}, "a c"},
		"slips":                     {middleware.LLMToolSelectorConfig{MaxTools: 2}, []string{"Sure:\n```json\n" + `{"Tools":["x","b","b","c"]}` + "\n```"}, "b c"},
		"asked again":               {middleware.LLMToolSelectorConfig{}, []string{"Use b.", `{"tools":["x"]}`, `{"tools":["b"]}`}, "b"},
		"nothing to choose":         {middleware.LLMToolSelectorConfig{AlwaysInclude: []string{"a", "b", "c"}}, nil, "a b c"},
	} {
		t.Run(name, func(t *testing.T) {
			m, asked := modeltest.Script(model.Assistant("done")), 0
			c.config.Model = modeltest.New(func(context.Context, model.Request) (model.Message, error) {
				asked++
				return model.Assistant(c.replies[asked-1]), nil
			})
			at.Run(t, at.New(t, withTools(m, &at.Log{}, middleware.LLMToolSelector(c.config))))
			assert.Equal(t, c.offered, at.ToolNames(at.LastRequest(m)))
			assert.Len(t, c.replies, asked)
		})
	}
}

func TestSelectorGivesUp(t *testing.T) {
	m := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("Hm."), nil })
	_, err := tryRun(t, at.New(t, withTools(m, &at.Log{}, middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{}))))
	require.ErrorContains(t, err, "failed 3 times")
	assert.Equal(t, 3, m.Calls())
}

func TestSelectorChoosesOnceARunAndSilently(t *testing.T) {
	chooser := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return model.Assistant(fmt.Sprintf(`{"tools":[%q]}`, req.Messages[0].Text())), nil
	}).With(modeltest.Config{Info: &model.Info{Format: true}})
	m := modeltest.Script(model.Assistant("", at.Text("a", "x")), model.Assistant("one"), model.Assistant("two"))
	config := withTools(m, &at.Log{}, middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{Model: chooser, Prompt: "Pick."}))
	config.InterruptOn = map[string]react.Approval{"a": {}}
	start := at.Restarts(t, config)

	_, err := start().Invoke(t.Context(), react.Say("a"), graph.Thread(at.Thread))
	require.NoError(t, err)
	at.Resume(t, start(), at.Decide(react.Approve()))
	streamed := ""
	for _, event := range at.Events(t, start().Stream(t.Context(), react.Say("b"), graph.Thread(at.Thread), graph.Modes(stream.Messages))) {
		if chunk, ok := event.Data.(model.Chunk); ok {
			streamed += chunk.Text
		}
	}

	assert.Equal(t, "two", streamed)
	assert.Equal(t, 2, chooser.Calls())
	for i, offered := range []string{"a", "a", "b"} {
		assert.Equal(t, offered, at.ToolNames(m.Requests()[i]))
	}
	req := at.LastRequest(chooser)
	assert.Contains(t, req.System[0].Text, "Pick.\n\n- a: A tool.")
	assert.Contains(t, string(req.Format), `"enum":["a","b","c"]`)
	assert.Empty(t, req.Tools)
}

package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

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

func scriptedSummaries() *modeltest.Model {
	written := 0
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		written++
		return model.Assistant(fmt.Sprint("Notes ", written)), nil
	})
}

func summarizingAgent(t *testing.T, config middleware.SummarizationConfig, usage *model.Usage) *react.Agent {
	m := middleware.Summarization(config)
	agreeable := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Message{Content: model.Text("ok"), Usage: usage}, nil
	})
	return at.New(t, react.Config{Model: agreeable, Middleware: []react.Middleware{m, middleware.TodoList()}})
}

func chatOf(exchanges int) (messages []model.Message) {
	for i := range exchanges {
		messages = append(messages, model.User(fmt.Sprint("question ", i)), model.Assistant(fmt.Sprint("answer ", i)))
	}
	return messages
}

func TestSummarizationRewritesTheStateAndKeepsTwentyMessages(t *testing.T) {
	writer := scriptedSummaries()
	agent := summarizingAgent(t, middleware.SummarizationConfig{Model: writer, Trigger: middleware.ContextSize{Messages: 30}}, nil)
	plan := graph.Update(middleware.Todos.Write([]middleware.Todo{{Content: "Pack", Status: middleware.TodoPending}}))
	at.Update(t, agent, at.Add(chatOf(14)...).And(plan))
	require.Len(t, at.Run(t, agent).State.Messages, 30)
	require.Zero(t, writer.Calls())

	var streamed []string
	for _, event := range at.Events(t, agent.Stream(t.Context(), react.Say("more"), graph.Thread(at.Thread), graph.Modes(stream.Messages))) {
		if chunk, ok := event.Data.(model.Chunk); ok {
			streamed = append(streamed, chunk.Text)
		} else if message := event.Data.(model.Message); message.Role == model.RoleAssistant {
			streamed = append(streamed, message.Text())
		}
	}
	assert.Equal(t, []string{"ok"}, streamed, "neither the summary nor the kept replies stream as the agent's")
	messages := at.State(t, agent).State.Messages
	require.Len(t, messages, 1+20+1)
	assert.Equal(t, model.RoleUser, messages[0].Role)
	assert.Regexp(t, `(?s)question 0.*Notes 1.*\[pending\] Pack`, messages[0].Text())
	assert.Equal(t, "answer 5", messages[1].Text())

	for range 5 {
		messages = at.Run(t, agent).State.Messages
	}
	assert.Regexp(t, `(?s)question 0.*Notes 2`, messages[0].Text())
	assert.Equal(t, 1, strings.Count(messages[0].Text(), "<summary>"))
	assert.Contains(t, at.LastRequest(writer).Messages[0].Text(), "Notes 1")
}

func TestSummarizationIsTriggeredByReportedUsage(t *testing.T) {
	for reported, want := range map[int]int{3000: 0, 3300: 1} {
		writer := scriptedSummaries().With(modeltest.Config{Window: 4000})
		agent := summarizingAgent(t, middleware.SummarizationConfig{
			Model: writer, Trigger: middleware.ContextSize{Fraction: 0.8}, Keep: middleware.ContextSize{Messages: 1}, Prompt: "Sum up.",
		}, &model.Usage{InputTokens: reported})
		at.Run(t, agent)
		at.Run(t, agent)
		require.Equal(t, want, writer.Calls(), reported)
		for _, req := range writer.Requests() {
			assert.Equal(t, model.Text("Sum up."), req.System)
		}
	}
}

func TestFailedSummarizationLosesNoMessage(t *testing.T) {
	down := errors.New("down")
	writer := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, down })
	agent := summarizingAgent(t, middleware.SummarizationConfig{Model: writer, Trigger: middleware.ContextSize{Tokens: 50}}, nil)
	_, err := agent.Invoke(t.Context(), at.Add(chatOf(20)...), graph.Thread(at.Thread))
	require.ErrorIs(t, err, down)
	assert.Len(t, at.State(t, agent).State.Messages, 40)
}

func TestSummarizationRefusesBadSettings(t *testing.T) {
	type size = middleware.ContextSize
	writer := scriptedSummaries().With(modeltest.Config{Window: -1})
	for want, config := range map[string]middleware.SummarizationConfig{
		"no Model":         {Trigger: size{Tokens: 1}},
		"no Trigger":       {Model: writer},
		"Trigger.Fraction": {Model: writer, Trigger: size{Fraction: 85}},
		"Keep has":         {Model: writer, Trigger: size{Tokens: 1}, Keep: size{Tokens: -1}},
		"smaller Keep":     {Model: writer, Trigger: size{Messages: 10}},
		"Window is -1":     {Model: writer, Trigger: size{Tokens: 1}, Window: -1},
	} {
		err := invalid.Err(middleware.Summarization(config))
		assert.ErrorContains(t, err, want)
	}
	agent := summarizingAgent(t, middleware.SummarizationConfig{Model: writer, Trigger: size{Fraction: 0.5}}, nil)
	_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, "set SummarizationConfig.Window")
}

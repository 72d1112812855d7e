package released

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

func call(id, name, args string) model.ToolCall {
	return model.ToolCall{ID: id, Name: name, Args: json.RawMessage(args)}
}

func delegate(name string) model.ToolCall {
	return call(name, "task", fmt.Sprintf(`{"subagent_type":%q,"description":%[1]q}`, name))
}

// turns gives the scripted model's calls, by the message that opens a conversation.
var turns = map[string][][]model.ToolCall{
	"Make the guide.": {
		{
			call("plan", "write_todos", `{"todos":[{"content":"Plan","status":"completed"},{"content":"Publish","status":"in_progress"}]}`),
			call("outline", "write_file", `{"file_path":"/plan.md","content":"Lighthouses, by height."}`),
		},
		{delegate("researcher"), delegate("buyer"), delegate("publisher"), delegate("mailer")},
	},
	"researcher": {{call("notes", "write_file", `{"file_path":"/notes.md","content":"Three are tall."}`)}},
	"buyer":      {{call("order", "write_file", `{"file_path":"/order.md","content":"One map."}`)}, {call("buy", "buy", `{}`)}},
	"publisher":  {{call("publish", "publish", `{}`)}},
	"mailer":     {{call("mail", "mail", `{}`)}},
	"Publish.":   {{call("publish", "publish", `{}`)}},
}

// scriptedModel makes the calls in turns, and then repeats their last results.
func scriptedModel(w *work) model.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		var opening string
		var results []string
		turn := 0
		for _, message := range req.Messages {
			switch {
			case message.Role == model.RoleUser && opening == "":
				opening = message.Text()
			case message.Role == model.RoleAssistant:
				turn, results = turn+1, nil
			case message.Role == model.RoleTool && message.Name == "write_file":
				results = append(results, "written")
			case message.Role == model.RoleTool:
				results = append(results, message.Text())
			}
		}
		w.did(fmt.Sprintf("model: %s %d", opening, turn))
		if turn < len(turns[opening]) {
			return model.Assistant("", turns[opening][turn]...), nil
		}
		return model.Assistant("[" + strings.Join(results, ", ") + "]"), nil
	})
}

func (w *work) tool(name string, opts ...tool.Option) *tool.Tool {
	return tool.New(name, "Does it.", func(context.Context, struct{}) (string, error) {
		w.did(name)
		return name + " done", nil
	}, opts...)
}

// buyTool pauses after an effect and a kept write.
func buyTool(w *work) *tool.Tool {
	return tool.New("buy", "Buys a map.", func(ctx context.Context, _ struct{}) (string, error) {
		receipt, err := graph.Effect(ctx, "charge", func(context.Context, graph.Attempt) (string, error) {
			w.did("charge")
			return "receipt 17", nil
		})
		if err != nil {
			return "", err
		}
		if err := graph.Keep(ctx, "book", func(ctx context.Context) error {
			w.did("book")
			return graph.Write(ctx, trail.Write([]string{"booked"}))
		}); err != nil {
			return "", err
		}
		address, err := graph.Interrupt[string](ctx, "Where to?")
		return receipt + " to " + address, err
	})
}

// afterCall pauses once a tool has run.
type afterCall struct{}

func (afterCall) Name() string { return "AfterCall" }

func (afterCall) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	result, err := next(ctx, call)
	if err == nil {
		_, err = graph.Interrupt[bool](ctx, "Did it arrive?")
	}
	return result, err
}

func agentConfig(saver checkpoint.Saver, w *work, version string) deepagent.Config {
	return deepagent.Config{
		Model: scriptedModel(w), Version: version, Graph: graph.Config{Name: "guide", Checkpointer: saver},
		Tools:       []*tool.Tool{buyTool(w), w.tool("publish"), w.tool("mail", tool.AtMostOnce())},
		InterruptOn: map[string]react.Approval{"publish": {}},
		Middleware:  []react.Middleware{middleware.TodoList()},
		Channels:    []state.Channel{trail},
		SubAgents: []deepagent.SubAgent{
			{Name: "researcher", Description: "Researches."}, {Name: "buyer", Description: "Buys."}, {Name: "publisher", Description: "Publishes."},
			{Name: "mailer", Description: "Mails.", Middleware: []react.Middleware{afterCall{}}},
		},
	}
}

func newAgent(t *testing.T, config deepagent.Config) *react.Agent {
	t.Helper()
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

func writeAgent(t *testing.T, saver checkpoint.Saver) {
	result, err := newAgent(t, agentConfig(saver, &work{}, "1")).Invoke(t.Context(), react.Say("Make the guide."), graph.Thread("agent"))
	require.NoError(t, err)
	require.Len(t, result.Interrupts, 3)
}

// resumeAgent changes the definition, as any upgrade of Deepstep does.
func resumeAgent(t *testing.T, _ format, saver checkpoint.Saver) {
	var w work
	agent := newAgent(t, agentConfig(saver, &w, "2"))
	paused, err := agent.State(t.Context(), "agent")
	require.NoError(t, err)
	require.Len(t, paused.Interrupts, 3)
	assertHolds(t, `[{"value": "Where to?"}, {"value": {"action_requests": [{"name": "publish", "args": {}}]}}, {"value": "Did it arrive?"}]`, paused.Interrupts)
	digest, err := deepagent.Digest.From(paused.Values)
	require.NoError(t, err)

	result, err := agent.Resume(t.Context(), "agent",
		graph.AnswerTo(paused.Interrupts[0].ID, "Oslo"),
		graph.AnswerTo(paused.Interrupts[1].ID, react.Decide(react.Approve())),
		graph.AnswerTo(paused.Interrupts[2].ID, true))
	require.NoError(t, err)
	assert.Equal(t, "[[written], [receipt 17 to Oslo], [publish done], [mail done]]", result.State.Answer())
	assert.Equal(t, []string{"model: Make the guide. 2", "model: buyer 2", "model: mailer 1", "model: publisher 1", "publish"}, w.sorted())
	assertHolds(t, `{
		"files": {"/plan.md": {"content": "Lighthouses, by height."}, "/notes.md": {"content": "Three are tall."}, "/order.md": {"content": "One map."}},
		"todos": [{"content": "Plan", "status": "completed"}, {"content": "Publish", "status": "in_progress"}],
		"trail": ["booked"]
	}`, result.Values)
	files, err := backend.Contents(result.Values)
	require.NoError(t, err)
	assert.Len(t, files, 3)

	change, err := deepagent.Changed.From(result.Values)
	require.NoError(t, err)
	require.NotNil(t, change)
	assert.Equal(t, digest, change.From)
	assert.Contains(t, change.Fields, "/version")
	assert.NotContains(t, change.Fields, "/name", "the stored hash of a field no longer matches")
}

func sealedAgent(t *testing.T, saver checkpoint.Saver, w *work, version string) *react.Agent {
	config := agentConfig(saver, w, version)
	config.Sealed, config.SubAgents = true, nil
	return newAgent(t, config)
}

func writeSealed(t *testing.T, saver checkpoint.Saver) {
	result, err := sealedAgent(t, saver, &work{}, "1").Invoke(t.Context(), react.Say("Publish."), graph.Thread("sealed"))
	require.NoError(t, err)
	require.True(t, result.Paused)
}

// resumeSealed finds that the stored seal still binds, and that the thread takes new input.
func resumeSealed(t *testing.T, _ format, saver checkpoint.Saver) {
	var w work
	unsealed := newAgent(t, agentConfig(saver, &w, "2"))
	_, err := unsealed.Resume(t.Context(), "sealed", graph.Answer(react.Decide(react.Approve())))
	var changed *deepagent.ChangedError
	require.ErrorAs(t, err, &changed)
	assert.Contains(t, changed.Fields, "/sealed")

	result, err := sealedAgent(t, saver, &w, "2").Invoke(t.Context(), react.Say("Never mind."), graph.Thread("sealed"))
	require.NoError(t, err)
	assert.Equal(t, "Publish.", result.State.Messages[0].Text())
	assert.Equal(t, []string{"model: Publish. 1"}, w.sorted())
}

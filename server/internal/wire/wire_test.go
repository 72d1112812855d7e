package wire_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(text string) (messages []model.Message, err error) {
	err = wire.Unmarshal([]byte(text), &messages)
	return messages, err
}

func encode(t *testing.T, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestEveryFormOfAMessageMeansTheSame(t *testing.T) {
	picture := model.Message{Role: model.RoleUser, Content: model.Content{{Type: model.BlockImage, MIMEType: "image/png", Data: []byte("png")}}}
	call := model.Message{Role: model.RoleAssistant, ToolCalls: []model.ToolCall{{ID: "c", Name: "ls", Args: json.RawMessage(`{"n":9007199254740993}`)}}}
	broken := model.Message{Role: model.RoleAssistant, ToolCalls: []model.ToolCall{{ID: "c", Name: "ls", MalformedArgs: "{"}}, Usage: &model.Usage{InputTokens: 2}}
	for text, want := range map[string]model.Message{
		`"hi"`:                                model.User("hi"),
		`[["user", "hi"]]`:                    model.User("hi"),
		`{"role": "user", "content": ["hi"]}`: model.User("hi"),
		`[{"type": "human", "content": [{"type": "text", "text": "hi"}], "id": null, "additional_kwargs": {"refusal": null}}]`:  model.User("hi"),
		`[{"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", "HumanMessage"], "kwargs": {"content": "hi"}}]`: model.User("hi"),

		`{"role": "user", "content": [{"type": "image", "base64": "cG5n", "mime_type": "image/png"}]}`:                              picture,
		`{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}]}`:                  picture,
		`{"role": "user", "content": [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}]}`: picture,

		`{"type": "ai", "tool_calls": [{"id": "c", "name": "ls", "args": {"n": 9007199254740993}}]}`:                               call,
		`{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{\"n\": 9007199254740993}"}}]}`: call,

		`{"type": "ai", "additional_kwargs": {"invalid_tool_calls": [{"id": "c", "name": "ls", "args": "{"}], "usage_metadata": {"input_tokens": 2}}}`: broken,
	} {
		got, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, []model.Message{want}, got, text)
	}
}

func TestAMessageComesBackAsItWasShown(t *testing.T) {
	messages := []model.Message{
		{
			ID: "a", Role: model.RoleAssistant, Name: "scout", Stop: model.StopLength, Incomplete: true,
			Content:   model.Content{{Type: model.BlockThinking, Text: "hm"}, {Type: model.BlockText, Text: "so"}},
			ToolCalls: []model.ToolCall{{ID: "c", Name: "ls", Args: json.RawMessage(`{}`)}, {ID: "d", Name: "ls", MalformedArgs: "[1"}},
			Usage:     &model.Usage{InputTokens: 3, OutputTokens: 2, CachedTokens: 1},
		},
		{ID: "b", Role: model.RoleTool, ToolCallID: "c", Status: model.StatusError, Content: model.Text("no")},
	}
	got, err := parse(encode(t, langchain.Value(messages)))
	require.NoError(t, err)
	assert.Equal(t, messages, got)
}

func TestWhatCannotBeKeptIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"role": "robot"}`:                                    "robot",
		`{"role": "tool", "content": "x"}`:                     "tool_call_id",
		`{"role": "user", "colour": 1}`:                        "colour",
		`{"role": "user", "additional_kwargs": {"colour": 1}}`: "colour",
		`{"role": "tool", "tool_call_id": "c", "artifact": 1}`: "artifact",
		`{"role": "user", "content": 5}`:                       "neither a string nor a list",
		`["hi", ["user"]]`:                                     "message 2",

		`{"role": "user", "content": [{"type": "hologram"}]}`:                                       "hologram",
		`{"role": "user", "content": [{"type": "image", "base64": "cG5n"}]}`:                        "mime_type",
		`{"role": "user", "content": [{"type": "image", "base64": "?", "mime_type": "image/png"}]}`: "not base64",
		`{"role": "user", "content": [{"type": "image_url", "image_url": "cat.png"}]}`:              "fetches no URL",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestWritesKeepTheirOrder(t *testing.T) {
	count := state.Value[int]("count")
	said := func(text string) state.Write { return react.Messages.Write([]model.Message{model.User(text)}) }
	assert.Equal(t, `null`, encode(t, wire.Writes(nil)))
	assert.Equal(t, `[{"count":1},{"count":{"__overwrite__":2}}]`, encode(t, wire.Writes(state.Writes{count.Write(1), count.Overwrite(2)})))
	joined := wire.Writes(state.Writes{said("a"), count.Write(1), said("b")})
	assert.Equal(t, map[string]any{"count": 1, "messages": []langchain.Message{{Type: "human", Content: "a"}, {Type: "human", Content: "b"}}}, joined)
}

func TestHistoryLeadsFromACallToItsSubAgent(t *testing.T) {
	at, c := servertest.At, servertest.Start(t, servertest.Scripted(t))
	thread := c.Thread()
	c.OK("POST "+thread+"/runs/wait", servertest.Say("delegate red | publish blue"))
	c.OK("POST "+thread+"/runs/wait", servertest.Approve())
	step := at(c.OK("POST "+thread+"/history", nil), 2)
	for i, call := range at(step, "values", "messages", 1, "tool_calls").([]any) {
		task := at(step, "tasks", i)
		assert.Equal(t, []any{"__pregel_push", float64(i)}, at(task, "path"))
		assert.Equal(t, at(call, "id"), at(task, "result", "messages", 0, "tool_call_id"))
		child := c.OK("POST "+thread+"/history", servertest.Object{"checkpoint": servertest.Object{"checkpoint_ns": "tools:" + at(task, "id").(string)}})
		assert.Equal(t, at(call, "args", "description"), at(child, 0, "values", "messages", 0, "content"))
	}
}

func TestDrawingOpensSubgraphsToADepth(t *testing.T) {
	essay, err := graph.UntypedOf(servertest.Scripted(t).Graphs["essay"])
	require.NoError(t, err)
	assert.Contains(t, wire.Drawing(essay, 0).Edges, wire.Edge{Source: "draft", Target: "review"})
	assert.Subset(t, wire.Drawing(essay, 1).Edges, []wire.Edge{{Source: "draft", Target: "review:__start__"}, {Source: "review:__start__", Target: "review:ask"}})
}

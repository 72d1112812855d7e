package ollama

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

var image = model.Block{Type: model.BlockImage, Data: []byte("png"), MIMEType: "image/png"}

func TestDefaultsReachTheWire(t *testing.T) {
	server := serveChat(t, doneLine)
	_, err := server.model(t, Config{}).Generate(t.Context(), hi, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"model": "qwen3:8b",
		"messages": [{"role": "user", "content": "Hi"}],
		"options": {"num_ctx": 24576, "temperature": 0},
		"keep_alive": "30m0s", "think": false, "truncate": false, "shift": false
	}`, server.received("/api/chat")[0])
}

func TestSettingsReachTheWire(t *testing.T) {
	overriding := model.Request{Messages: hi.Messages, Temperature: new(0.0), MaxTokens: 5, Format: json.RawMessage(`{"type":"string"}`)}
	tuned := Config{Temperature: 0.7, Options: map[string]any{"seed": 0, "num_predict": 99}}
	for _, tt := range []struct {
		cfg          Config
		req          model.Request
		member, want string
	}{
		{Config{Think: "on"}, hi, "think", `true`},
		{Config{Think: "off"}, hi, "think", `false`},
		{Config{Think: "high"}, hi, "think", `"high"`},
		{Config{KeepAlive: time.Hour}, hi, "keep_alive", `"1h0m0s"`},
		{Config{KeepAlive: -1}, hi, "keep_alive", `-1`},
		{tuned, hi, "options", `{"num_ctx":24576,"num_predict":99,"seed":0,"temperature":0.7}`},
		{tuned, overriding, "options", `{"num_ctx":24576,"num_predict":5,"seed":0,"temperature":0}`},
		{Config{}, overriding, "format", `{"type":"string"}`},
	} {
		server := serveChat(t, doneLine)
		_, err := server.model(t, tt.cfg).Generate(t.Context(), tt.req, nil)
		require.NoError(t, err)
		assert.Equal(t, tt.want, server.sent(t, tt.member))
	}
}

func TestConversationReachesTheWire(t *testing.T) {
	good := model.ToolCall{ID: "c1", Name: "read", Args: json.RawMessage(`{"z":9007199254740993,"a":1}`)}
	marked := model.ToolCall{ID: "c2", Name: "read", MalformedArgs: `{"z":`}
	unmarked := model.ToolCall{ID: "c3", Name: "read", Args: json.RawMessage(`[1]`)}
	bare := model.ToolCall{ID: "c4", Name: "ls"}

	server := serveChat(t, doneLine)
	_, err := server.model(t, Config{}).Generate(t.Context(), model.Request{
		System: append(model.Text("One."), model.Text("Two.")...),
		Before: []model.Message{{Role: model.RoleUser, Content: append(model.Text("Look."), image)}},
		Messages: []model.Message{
			model.Assistant("", good, marked, unmarked, bare),
			model.ToolResult(good, model.Text("text")),
			{Role: model.RoleAssistant, Name: "main", Content: model.Content{{Type: model.BlockThinking, Text: "Hm."}}},
		},
		After: []model.Message{model.System("Last.")},
	}, nil)
	require.NoError(t, err)

	assert.JSONEq(t, `[
		{"role": "system", "content": "One.\n\nTwo."},
		{"role": "user", "content": "Look.", "images": ["cG5n"]},
		{"role": "assistant", "content": "", "tool_calls": [
			{"id": "c1", "function": {"index": 0, "name": "read", "arguments": {"z": 9007199254740993, "a": 1}}},
			{"id": "c2", "function": {"index": 1, "name": "read", "arguments": {"malformed_args": "{\"z\":"}}},
			{"id": "c3", "function": {"index": 2, "name": "read", "arguments": {"malformed_args": "[1]"}}},
			{"id": "c4", "function": {"index": 3, "name": "ls", "arguments": {}}}]},
		{"role": "tool", "content": "text", "tool_name": "read", "tool_call_id": "c1"},
		{"role": "assistant", "content": "", "thinking": "Hm."},
		{"role": "system", "content": "Last."}
	]`, server.sent(t, "messages"))
	assert.Contains(t, server.sent(t, "messages"), string(good.Args), "order and digits are kept")
}

func TestImagesWithoutVision(t *testing.T) {
	server := serve(t, answer(http.StatusOK, `{"capabilities":["completion"]}`), answer(http.StatusOK, doneLine))
	m := server.model(t, Config{Window: 4096})

	_, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{{Role: model.RoleUser, Content: model.Content{image}}}}, nil)
	require.ErrorContains(t, err, "use a model with vision")

	_, err = m.Generate(t.Context(), model.Request{Messages: []model.Message{model.ToolResult(model.ToolCall{}, model.Content{image})}}, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"role":"tool","content":"`+unseenImage+`"}]`, server.sent(t, "messages"))
}

func TestBadRequestsAreNotSent(t *testing.T) {
	server := serveChat(t, doneLine)
	m := server.model(t, Config{})
	for problem, req := range map[string]model.Request{
		"no messages":          {},
		`unknown role "robot"`: {Messages: []model.Message{{Role: "robot"}}},
		`of type "audio"`:      {System: model.Content{{Type: "audio"}}},
		"Request.MaxTokens":    {Messages: hi.Messages, MaxTokens: -1},
		"Request.Temperature":  {Messages: hi.Messages, Temperature: new(-1.0)},
		"Request.Format":       {Messages: hi.Messages, Format: json.RawMessage(`{`)},
		`tool "ls"`:            {Messages: hi.Messages, Tools: []model.ToolSpec{{Name: "ls", Parameters: json.RawMessage(`[]`)}}},
	} {
		_, err := m.Generate(t.Context(), req, nil)
		assert.ErrorContains(t, err, problem)
	}
	assert.Empty(t, server.received("/api/chat"))
}

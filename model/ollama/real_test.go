//go:build ollama

package ollama

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/ollamatest"
	"github.com/deepstep-go/deepstep/model"
)

// saying returns a request whose reply can only be the given JSON value.
func saying(value string, messages ...model.Message) model.Request {
	return model.Request{Messages: messages, Format: json.RawMessage(`{"const":` + value + `}`)}
}

// rendered returns the prompt that the server would give the model.
func rendered(t *testing.T, m *Model, req model.Request) string {
	t.Helper()
	request, err := m.request(req, traits{window: ollamatest.TrainedLength})
	require.NoError(t, err)
	request.DebugRenderOnly = true
	var prompt string
	require.NoError(t, m.remote.client.Chat(t.Context(), request, func(resp api.ChatResponse) error {
		prompt = resp.DebugInfo.RenderedTemplate
		return nil
	}))
	return prompt
}

func TestRealServer(t *testing.T) {
	cfg := Config{BaseURL: ollamatest.Start(t)}
	m, err := New(ollamatest.Chat, cfg)
	require.NoError(t, err)
	hello := model.User("Hello.")
	long := `"` + strings.Repeat("abcdefghij", 60) + `"`

	t.Run("window", func(t *testing.T) {
		info, err := m.Describe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, ollamatest.TrainedLength, info.Window)
	})

	t.Run("streaming", func(t *testing.T) {
		var pieces []string
		reply, err := m.Generate(t.Context(), saying(`"one two three"`, hello), func(c model.Chunk) {
			pieces = append(pieces, c.Text)
		})
		require.NoError(t, err)
		assert.JSONEq(t, `"one two three"`, reply.Text())
		assert.Greater(t, len(pieces), 10)
		assert.Equal(t, reply.Text(), strings.Join(pieces, ""))
		assert.Empty(t, reply.Stop)
		assert.Greater(t, reply.Usage.InputTokens, len("Hello."))
		assert.GreaterOrEqual(t, reply.Usage.OutputTokens, len(pieces))
	})

	t.Run("tool round trip", func(t *testing.T) {
		tools := []model.ToolSpec{{Name: "sum", Description: "Add.", Parameters: json.RawMessage(`{
			"properties": {"terms": {"type": ["null", "array"], "items": {"$ref": "#/$defs/term"}}, "label": true},
			"$defs": {"term": {"type": "integer", "minimum": 1}}}`)}}
		req := saying(`{"name":"sum","arguments":{"terms":[17,25]}}`, model.User("Add 17 and 25."))
		req.Tools = tools
		asked, err := m.Generate(t.Context(), req, nil)
		require.NoError(t, err)
		require.Len(t, asked.ToolCalls, 1)
		call := asked.ToolCalls[0]
		assert.NotEmpty(t, call.ID)
		assert.Equal(t, "sum", call.Name)
		assert.JSONEq(t, `{"terms":[17,25]}`, string(call.Args))

		broken := model.ToolCall{ID: "broken", Name: "sum", MalformedArgs: "[17,"}
		req = saying(`"42"`, req.Messages[0], model.Assistant("", broken), model.ToolError(broken, "bad JSON"),
			asked, model.ToolResult(call, model.Text("42")))
		req.Tools = tools
		answer, err := m.Generate(t.Context(), req, nil)
		require.NoError(t, err)
		assert.JSONEq(t, `"42"`, answer.Text())

		prompt := rendered(t, m, req)
		assert.Contains(t, prompt, `"terms":{"type":"array","items":{"description":"(minimum: 1)","type":"integer"}}`)
		assert.Contains(t, prompt, `{"malformed_args":"[17,"}`)
		assert.Contains(t, prompt, `{"name": "sum", "arguments": {"terms":[17,25]}}`)
		assert.Contains(t, prompt, "tool: 42")
	})

	t.Run("overflow", func(t *testing.T) {
		half := strings.Repeat("x", ollamatest.TrainedLength/2)
		for name, messages := range map[string][]model.Message{
			"one message":   {model.User(half + half)},
			"many messages": {model.User(half), model.Assistant(half), hello},
		} {
			reply, err := m.Generate(t.Context(), saying(`"cut"`, messages...), nil)
			var overflow *model.OverflowError
			require.ErrorAs(t, err, &overflow, name)
			assert.Equal(t, ollamatest.TrainedLength, overflow.Window)
			assert.Empty(t, reply.Content)
		}
	})

	t.Run("reply fills the window", func(t *testing.T) {
		nearlyFull := model.User(strings.Repeat("x", ollamatest.TrainedLength-60))
		reply, err := m.Generate(t.Context(), saying(long, nearlyFull), nil)
		require.NoError(t, err)
		assert.Equal(t, model.StopLength, reply.Stop)
		assert.Less(t, reply.Usage.OutputTokens, 60)
	})

	t.Run("reply reaches MaxTokens", func(t *testing.T) {
		req := saying(long, hello)
		req.MaxTokens = 5
		reply, err := m.Generate(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, model.StopLength, reply.Stop)
		assert.Equal(t, 5, reply.Usage.OutputTokens)
	})

	t.Run("cancel", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		reply, err := m.Generate(ctx, saying(long, hello), func(model.Chunk) { cancel() })
		require.ErrorIs(t, err, context.Canceled)
		assert.NotEmpty(t, reply.Text())
		assert.True(t, reply.Incomplete)
	})

	t.Run("missing model", func(t *testing.T) {
		missing, err := New("absent:1b", cfg)
		require.NoError(t, err)
		_, err = missing.Generate(t.Context(), saying(`""`, hello), nil)
		require.ErrorIs(t, err, model.ErrNotFound)
		assert.ErrorContains(t, err, "`ollama pull absent:1b`")
	})

	t.Run("embeddings", func(t *testing.T) {
		embedder, err := NewEmbedder(ollamatest.Embed, cfg)
		require.NoError(t, err)
		vectors, err := embedder.Embed(t.Context(), []string{"cat", "dog", "cat"})
		require.NoError(t, err)
		require.Len(t, vectors, 3)
		assert.Len(t, vectors[0], ollamatest.Dimensions)
		assert.InDeltaSlice(t, vectors[0], vectors[2], 1e-3)
		assert.NotEqual(t, vectors[0], vectors[1])

		_, err = embedder.Embed(t.Context(), []string{"cat", strings.Repeat("x", 2*ollamatest.TrainedLength)})
		assert.ErrorAs(t, err, new(*model.OverflowError))
	})
}

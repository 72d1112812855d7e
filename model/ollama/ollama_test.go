package ollama

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

func TestGenerateStreams(t *testing.T) {
	m := serveChat(t,
		`{"message":{"thinking":"Let me "}}`,
		`{"message":{"thinking":"see."}}`,
		`{"message":{"content":""}}`,
		`{"message":{"content":"I will "}}`,
		`{"message":{"content":"look.","tool_calls":[{"id":"c1","function":{"name":"grep","arguments":{"z":"a<b && c","a":12345678}}}]}}`,
		`{"message":{"tool_calls":[{"id":"c2","function":{"name":"ls"}}]},"done":true,"done_reason":"stop",`+
			`"prompt_eval_count":30,"prompt_eval_cached_count":20,"eval_count":9}`,
	).model(t, Config{})

	var chunks []model.Chunk
	reply, err := m.Generate(t.Context(), hi, func(c model.Chunk) { chunks = append(chunks, c) })
	require.NoError(t, err)

	grep := model.ToolCall{ID: "c1", Name: "grep", Args: json.RawMessage(`{"z":"a<b && c","a":12345678}`)}
	ls := model.ToolCall{ID: "c2", Name: "ls", Args: json.RawMessage(`{}`)}
	assert.Equal(t, []model.Chunk{
		{Thinking: "Let me "},
		{Thinking: "see."},
		{Text: "I will "},
		{Text: "look.", ToolCalls: []model.ToolCall{grep}},
		{ToolCalls: []model.ToolCall{ls}},
	}, chunks)
	assert.Equal(t, model.Message{
		Role:      model.RoleAssistant,
		Content:   model.Content{{Type: model.BlockThinking, Text: "Let me see."}, {Type: model.BlockText, Text: "I will look."}},
		ToolCalls: []model.ToolCall{grep, ls},
		Usage:     &model.Usage{InputTokens: 30, OutputTokens: 9, CachedTokens: 20},
	}, reply)
}

func TestGenerateReportsLength(t *testing.T) {
	m := serveChat(t, helloLine, `{"done":true,"done_reason":"length"}`).model(t, Config{})
	reply, err := m.Generate(t.Context(), hi, nil)
	require.NoError(t, err)
	assert.Equal(t, model.StopLength, reply.Stop)
	assert.False(t, reply.Incomplete)
}

func TestCancelReturnsThePartialReply(t *testing.T) {
	for name, lines := range map[string][]string{
		"while waiting":      {helloLine, ""},
		"with more buffered": {helloLine, helloLine, doneLine, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := serve(t, answer(http.StatusOK, shownModel), func(w http.ResponseWriter, r *http.Request) {
				answer(http.StatusOK, lines...)(w, r)
				<-r.Context().Done()
			}).model(t, Config{})

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reply, err := m.Generate(ctx, hi, func(model.Chunk) { cancel() })
			assert.Equal(t, context.Canceled, err)
			assert.Equal(t, "Hello", reply.Text())
			assert.True(t, reply.Incomplete)
		})
	}
}

func TestWindow(t *testing.T) {
	const short = `{"model_info":{"general.architecture":"llama","llama.context_length":8192}}`
	for name, tt := range map[string]struct {
		shown       string
		asked, want int
		problem     string
	}{
		"default":            {shown: shownModel, want: 24_576},
		"default capped":     {shown: short, want: 8192},
		"above the default":  {shown: shownModel, asked: 40_960, want: 40_960},
		"above the training": {shown: short, asked: 8193, problem: "ask for 8192 or less"},
		"unknown but given":  {shown: `{}`, asked: 4096, want: 4096},
		"unknown":            {shown: `{}`, problem: "set Config.Window"},
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, answer(http.StatusOK, tt.shown), answer(http.StatusOK, doneLine))
			m := server.model(t, Config{Window: tt.asked})
			assert.Empty(t, server.received("/api/show"), "New must not use the network")

			_, err := m.Generate(t.Context(), hi, nil)
			if tt.problem != "" {
				require.ErrorContains(t, err, tt.problem)
				assert.Empty(t, server.received("/api/chat"))
				return
			}
			require.NoError(t, err)
			var options struct {
				Window int `json:"num_ctx"`
			}
			require.NoError(t, json.Unmarshal([]byte(server.sent(t, "options")), &options))
			assert.Equal(t, tt.want, options.Window)

			info, err := m.Describe(t.Context())
			require.NoError(t, err)
			info.Media = nil
			assert.Equal(t, model.Info{Provider: "ollama", Name: "qwen3:8b", Window: tt.want, Format: true}, info)
		})
	}
}

func TestDiscoveryRemembersOnlySuccess(t *testing.T) {
	var pulled atomic.Bool
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if pulled.Load() {
			answer(http.StatusOK, shownModel)(w, r)
		} else {
			answer(http.StatusNotFound, errorLine("model 'qwen3:8b' not found"))(w, r)
		}
	}, answer(http.StatusOK, doneLine))
	m := server.model(t, Config{})

	_, err := m.Describe(t.Context())
	require.ErrorIs(t, err, model.ErrNotFound)

	pulled.Store(true)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			_, err := m.Generate(t.Context(), hi, nil)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Len(t, server.received("/api/show"), 2)
}

func TestWaitingForDiscoveryCanBeCancelled(t *testing.T) {
	asked, release := make(chan struct{}), make(chan struct{})
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		close(asked)
		<-release
		answer(http.StatusOK, shownModel)(w, r)
	}, nil).model(t, Config{})

	var first sync.WaitGroup
	first.Go(func() {
		_, err := m.Describe(t.Context())
		assert.NoError(t, err)
	})
	<-asked
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := m.Describe(ctx)
	assert.Equal(t, context.Canceled, err)
	close(release)
	first.Wait()
}

// BenchmarkGenerate shows what a call costs apart from the model.
func BenchmarkGenerate(b *testing.B) {
	m := serveChat(b, helloLine, doneLine).model(b, Config{})
	b.ReportAllocs()
	for b.Loop() {
		_, err := m.Generate(b.Context(), hi, nil)
		require.NoError(b, err)
	}
}

package doctor_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/doctor"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

type message struct{ Role, Content string }

// fake is an Ollama with a gateway's routes too. Its scripted model does what the
// probes ask, from the messages that reach it, and a token is a word.
type fake struct {
	info         object
	capabilities []string
	// loaded is its entry in /api/ps, if any.
	loaded object

	key string
	// window, unless zero, makes it drop old messages, and told is what its list says.
	window, told                     int
	noUsage, cutsSystem, refusesLong bool
	dropsTools, dropsResults, noList bool
	// reach, unless zero, is how many messages back the model can recall.
	reach      int
	writesText bool
}

// qwen8b has the shape of qwen3:8b.
func qwen8b() *fake {
	return &fake{
		capabilities: []string{"completion", "tools"},
		loaded:       object{"name": "m:latest", "size": 9 << 30, "size_vram": 9 << 30},
		info: object{
			"general.architecture": "q", "q.context_length": 40960, "q.block_count": 36, "q.embedding_length": 4096,
			"q.attention.head_count": 32, "q.attention.head_count_kv": 8, "q.attention.key_length": 128,
		},
	}
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model    string
		Messages []message
		Tools    []any
	}
	_ = json.NewDecoder(r.Body).Decode(&req)
	send := func(status int, body object) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
	switch path := r.URL.Path; {
	case path == "/api/version":
		send(200, object{"version": "0.24.0"})
	case path == "/api/tags":
		send(200, object{"models": []object{{"name": "m:latest", "size": 5 << 30}}})
	case path == "/api/ps":
		send(200, object{"models": []object{f.loaded}})
	case path == "/v1/models" && !f.noList:
		send(200, object{"data": []object{{"id": "m:latest", "max_model_len": f.told}}})
	case !slices.Contains([]string{"/api/show", "/api/chat", "/v1/chat/completions"}, path):
		http.NotFound(w, r)
	case f.key != "" && r.Header.Get("Authorization") != "Bearer "+f.key:
		send(401, object{"error": "bad key " + r.Header.Get("Authorization")})
	case req.Model != "m":
		send(404, object{"error": "model '" + req.Model + "' not found"})
	case path == "/api/show":
		send(200, object{"model_info": f.info, "capabilities": f.capabilities, "details": object{"parameter_size": "8.2B", "quantization_level": "Q4_K_M"}})
	case f.refusesLong && count(req.Messages) > f.window:
		send(400, object{"error": "the request exceeds the available context size"})
	case path == "/api/chat":
		send(200, object{"done": true, "message": f.reply(req.Messages, len(req.Tools) > 0, object{"locker": "B"})})
	default:
		read := f.cut(req.Messages)
		body := object{"choices": []object{{"finish_reason": "stop", "message": f.reply(read, len(req.Tools) > 0, `{"locker":"B"}`)}}}
		if !f.noUsage {
			body["usage"] = object{"prompt_tokens": count(read) + 50*len(req.Tools), "completion_tokens": 1}
		}
		send(200, body)
	}
}

func count(messages []message) (tokens int) {
	for _, m := range messages {
		tokens += 5 + len(strings.Fields(m.Content))
	}
	return tokens
}

func (f *fake) cut(messages []message) []message {
	for f.window > 0 && count(messages) > f.window {
		if f.cutsSystem {
			messages = messages[1:]
		} else {
			messages = slices.Delete(messages, 1, 2)
		}
	}
	return messages
}

func (f *fake) reply(messages []message, tools bool, args any) object {
	say := func(text string) object { return object{"role": "assistant", "content": text} }
	last := messages[len(messages)-1]
	switch {
	case last.Role == "tool" && !f.dropsResults:
		return say(last.Content)
	case last.Role == "tool" || tools && f.dropsTools:
		return say("I cannot tell.")
	case tools && f.writesText:
		return say(`<tool_call>{"name": "get_locker_code", "arguments": {"locker": "B"}}</tool_call>`)
	case tools:
		return object{"role": "assistant", "tool_calls": []object{{"id": "c1", "type": "function", "function": object{"name": "get_locker_code", "arguments": args}}}}
	}
	subject := strings.TrimSuffix(last.Content[strings.LastIndex(last.Content, " "):], "?") + " is "
	for i, m := range messages {
		if strings.Contains(m.Content, subject) && (f.reach == 0 || len(messages)-i <= f.reach) {
			return say(m.Content)
		}
	}
	return say("I do not know.")
}

// serve makes handler the server of every provider that the tests use.
func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, name := range []string{"OLLAMA_HOST", "GATEWAY_BASE_URL", "OLLABRIDGE_URL"} {
		t.Setenv(name, server.URL)
	}
	for _, name := range []string{"OLLAMA_NUM_PARALLEL", "OLLAMA_KV_CACHE_TYPE", "GATEWAY_API_KEY", "OLLABRIDGE_API_KEY"} {
		t.Setenv(name, "")
	}
	return server
}

// fakeGPU leaves nothing in PATH but an nvidia-smi that runs script, if there is one.
func fakeGPU(t *testing.T, script string) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if script != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\n"+script+"\n"), 0o700)) //nolint:gosec // it must run
	}
}

const card12 = `echo "12288, 11800, NVIDIA GeForce RTX 3060"`

func scriptedAgent(_ context.Context, window int) (deepagent.Config, error) {
	return deepagent.Config{Model: modeltest.Script().With(modeltest.Config{Window: window})}, nil
}

// findings holds each check as "STATUS detail => remedy".
type findings struct {
	order []string
	text  map[string]string
}

func examine(t *testing.T, model string, window int) findings {
	t.Helper()
	f := findings{text: map[string]string{}}
	require.NoError(t, doctor.Run(t.Context(), doctor.Config{Model: model, Window: window, Agent: scriptedAgent}, func(c doctor.Check) {
		assert.Equal(t, c.Status == doctor.Pass, c.Remedy == "", "%v", c)
		f.order, f.text[c.Name] = append(f.order, c.Name+":"+string(c.Status)), string(c.Status)+" "+c.Detail+" => "+c.Remedy
	}))
	return f
}

func (f findings) String() string { return strings.Join(f.order, " ") }

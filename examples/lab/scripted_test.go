package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The servers here are scripted, and do no inference. The scripts know which tools to
// call but none of the facts: whatever they report is cut from a tool's result.

const scriptedModel = "scripted:1b"

type args = map[string]any

type call struct {
	name string
	args args
}

type reply struct {
	text  string
	calls []call
}

func do(name string, a args) reply { return reply{calls: []call{{name, a}}} }

// request holds what Ollama's requests and a gateway's have in common.
type request struct {
	Model    string
	Messages []struct{ Role, Content string }
	Tools    []struct {
		Function struct{ Name, Description string }
	}
	Options struct {
		Window int `json:"num_ctx"`
	}
}

func (r request) texts(role string) (all []string) {
	for _, m := range r.Messages {
		if m.Role == role {
			all = append(all, m.Content)
		}
	}
	return all
}

func (r request) tools() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// parts returns the items of the question, or else all of it.
func (r request) parts() []string {
	all := strings.Split(r.texts("user")[0], "\n- ")
	return all[min(1, len(all)-1):]
}

func (r request) search(query string) reply {
	return do(r.tools()[len(r.Tools)-1], args{"query": query})
}

// obedient does as each lab's prompt says.
func obedient(r request) reply {
	system, results, parts := r.texts("system")[0], r.texts("tool"), r.parts()
	switch n := len(results); {
	case strings.HasPrefix(system, shallowPrompt), strings.HasPrefix(system, researcherPrompt):
		if n < len(parts) {
			return r.search(parts[n])
		}
		var answers []string
		for i, part := range parts {
			answers = append(answers, bestSentence(part, results[i]))
		}
		return reply{text: strings.Join(answers, "\n")}
	case strings.HasPrefix(system, leadPrompt):
		return lead(parts, results)
	case parts[0] == auditJob:
		return []reply{
			do("ls", args{"path": "/service"}),
			do("glob", args{"pattern": "*.conf"}),
			do("grep", args{"pattern": "TODO", "output_mode": "content"}),
			do("read_file", args{"file_path": "/service/app.conf"}),
			do("edit_file", args{"file_path": "/service/app.conf", "old_string": "debug = true", "new_string": "debug = false"}),
			do("write_file", args{"file_path": auditPath, "content": append(results, "", "", "")[2]}),
			{text: "Done."},
		}[n]
	case n == 0:
		return do("ls", args{"path": "/service"})
	case n == 1:
		return do("delete", args{"file_path": regexp.MustCompile(`/\S+\.log`).FindString(results[0])})
	case n == 2:
		return do("write_file", args{"file_path": notesPath, "content": results[1]})
	}
	return reply{text: "Done."}
}

func lead(parts, results []string) (r reply) {
	plan := func(status string) reply {
		var todos []args
		for _, part := range parts {
			todos = append(todos, args{"content": part, "status": status})
		}
		return do("write_todos", args{"todos": todos})
	}
	switch len(results) {
	case 0:
		return plan("pending")
	case 1:
		for _, part := range parts {
			r.calls = append(r.calls, call{"task", args{"subagent_type": "researcher", "description": part}})
		}
		return r
	case 1 + len(parts):
		return do("write_file", args{"file_path": reportPath, "content": strings.Join(results[1:], "\n")})
	case 2 + len(parts):
		return plan("completed")
	}
	return reply{text: "The report is ready."}
}

// bestSentence returns the sentence that shares the most letters' worth of word stems
// with the question.
func bestSentence(question, text string) string {
	score := func(sentence string) (n int) {
		for _, word := range words(question) {
			if stem := word[:min(len(word), 5)]; len(stem) > 3 && strings.Contains(strings.ToLower(sentence), stem) {
				n += len(stem)
			}
		}
		return n
	}
	sentences := regexp.MustCompile(`[^.\n]+\.`).FindAllString(text, -1)
	return strings.TrimSpace(slices.MaxFunc(sentences, func(a, b string) int { return score(a) - score(b) }))
}

// scriptedServer speaks Ollama's API and, under /v1, OllaBridge's, which has no usage.
type scriptedServer struct {
	*httptest.Server
	script func(request) reply

	mu       sync.Mutex
	requests []request
	keys     []string
}

func serve(t *testing.T, script func(request) reply) *scriptedServer {
	s := &scriptedServer{script: script}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		status, answer := s.answer(t, r, body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(s.Close)
	t.Setenv("OLLAMA_HOST", s.URL)
	t.Setenv("OLLABRIDGE_URL", s.URL)
	return s
}

func (s *scriptedServer) answer(t *testing.T, r *http.Request, body []byte) (status int, _ args) {
	if r.URL.Path == "/v1/models" {
		return http.StatusOK, args{"data": []args{{"id": scriptedModel}}}
	}
	var req request
	assert.NoError(t, json.Unmarshal(body, &req), r.URL.Path)
	size := len(body) / 4
	switch missing := fmt.Sprintf("model '%s' not found", req.Model); {
	case req.Model != scriptedModel && strings.HasPrefix(r.URL.Path, "/v1"):
		return http.StatusNotFound, args{"error": args{"message": missing}}
	case req.Model != scriptedModel:
		return http.StatusNotFound, args{"error": missing}
	case r.URL.Path == "/api/show":
		return http.StatusOK, args{"capabilities": []string{"completion", "tools"}, "model_info": args{"general.architecture": "llama", "llama.context_length": 40960}}
	case r.URL.Path == "/api/chat" && size > req.Options.Window:
		return http.StatusBadRequest, args{"error": "the input length exceeds the context length"}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.keys = append(s.requests, req), append(s.keys, r.Header.Get("Authorization"))
	said := s.script(req)
	var calls []args
	for i, c := range said.calls {
		function := args{"name": c.name, "arguments": c.args}
		if r.URL.Path != "/api/chat" {
			text, err := json.Marshal(c.args)
			assert.NoError(t, err)
			function["arguments"] = string(text)
		}
		calls = append(calls, args{"id": fmt.Sprintf("call_%d_%d", len(s.requests), i), "type": "function", "function": function})
	}
	message := args{"role": "assistant", "content": said.text, "tool_calls": calls}
	if r.URL.Path != "/api/chat" {
		return http.StatusOK, args{"choices": []args{{"message": message, "finish_reason": "stop"}}}
	}
	return http.StatusOK, args{"message": message, "done": true, "done_reason": "stop", "prompt_eval_count": size, "eval_count": 1}
}

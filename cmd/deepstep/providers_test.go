package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const apiKey = "sk-hush-hush"

// hosted starts a scripted server of the three hosted protocols, which wants apiKey.
// The model's name says how it fails.
func (w *world) hosted() string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var req struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&req)
		stream := func(events ...string) {
			out.Header().Set("Content-Type", "text/event-stream")
			for _, event := range events {
				var kind struct{ Type string }
				if _ = json.Unmarshal([]byte(event), &kind); kind.Type != "" {
					fmt.Fprintf(out, "event: %s\n", kind.Type)
				}
				fmt.Fprintf(out, "data: %s\n\n", event)
			}
		}
		switch {
		case !strings.Contains(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), apiKey):
			http.Error(out, `{"error":{"message":"bad key"}}`, http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			out.Header().Set("Content-Type", "application/json")
			fmt.Fprint(out, `{"id":"m","data":[{"id":"m"}]}`)
		case req.Model == "limited":
			http.Error(out, `{"error":{"message":"slow down"}}`, http.StatusTooManyRequests)
		case req.Model == "prudish":
			http.Error(out, `{"error":{"message":"no","code":"content_filter"}}`, http.StatusBadRequest)
		case req.Model == "small":
			http.Error(out, `{"error":{"message":"no","code":"context_length_exceeded"}}`, http.StatusBadRequest)
		case req.Model == "unknown":
			http.Error(out, `{"error":{"message":"no such model"}}`, http.StatusNotFound)
		case req.Model == "cutting":
			stream(`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":300,"completion_tokens":1}}`, "[DONE]")
		case strings.HasSuffix(r.URL.Path, "/chat/completions"):
			stream(`{"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}]}`, "[DONE]")
		case strings.HasSuffix(r.URL.Path, "/responses"):
			stream(`{"type":"response.output_text.delta","delta":"Hello."}`, `{"type":"response.completed","response":{"status":"completed"}}`)
		default:
			stream(`{"type":"message_start","message":{}}`, `{"type":"content_block_start","content_block":{"type":"text","text":""}}`,
				`{"type":"content_block_delta","delta":{"type":"text_delta","text":"Hello."}}`, `{"type":"content_block_stop"}`,
				`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)
		}
	}))
	w.t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func TestEveryProviderAnswers(t *testing.T) {
	for provider, address := range map[string]string{
		"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "openrouter": "OPENROUTER_BASE_URL",
		"ollabridge": "OLLABRIDGE_URL", "gateway": "GATEWAY_BASE_URL",
	} {
		t.Run(provider, func(t *testing.T) {
			w, variable := newWorld(t, nil), strings.ToUpper(provider)+"_API_KEY"
			w.env = append(w.env, address+"="+w.hosted(), variable+"=wrong")
			w.refuses(1, "set "+variable, "run", "--model", provider+":m", "hi")
			w.env = append(w.env, variable+"="+apiKey)
			assert.Contains(t, w.run(0, "run", "--model", provider+":m", "--context", "8192", "hi"), "Hello.")
		})
	}
}

func TestBaseURLIsRememberedForItsProviderAlone(t *testing.T) {
	w := newWorld(t, script{"local": {{text: "From Ollama."}}})
	url := w.hosted()
	w.env = append(w.env, "GATEWAY_API_KEY="+apiKey)
	w.refuses(1, "give --base-url", "run", "--model", "gateway:m", "hi")
	w.refuses(1, "give that with --context", "run", "--model", "gateway:m", "--base-url", url, "hi")
	w.refuses(2, "cannot hold a password", "run", "--model", "gateway:m", "--base-url", strings.Replace(url, "//", "//me:pw@", 1), "hi")
	w.run(0, "run", "--thread", "t", "--model", "gateway:m", "--base-url", url, "--context", "8192", "hi")
	assert.Contains(t, w.run(0, "run", "--thread", "t", "more"), "Hello.")
	assert.NotContains(t, w.run(0, "threads", "show", "t", "--json"), apiKey)
	assert.Contains(t, w.run(0, "run", "--thread", "t", "--model", "ollama:q", "local"), "From Ollama.")
	w.refuses(1, "set --context to 40960 or less", "run", "--context", "50000", "hi")
}

func TestModelFailuresAreOneLineWithARemedy(t *testing.T) {
	w := newWorld(t, nil)
	url := w.hosted()
	w.env = append(w.env, "GATEWAY_API_KEY="+apiKey)
	for name, remedy := range map[string]string{
		"limited": "try again later; continue with: deepstep resume",
		"prudish": "choose another --model",
		"cutting": "its real one with --context",
		"small":   "raise --context",
		"unknown": "check the name in --model",
	} {
		p := w.command("run", "--model", "gateway:"+name, "--base-url", url, "--context", "32768", strings.Repeat("many words ", 1500)).exits(1)
		assert.Regexp(t, `^deepstep: [^\n]*`+remedy+`[^\n]*\n$`, p.err.String())
	}
}

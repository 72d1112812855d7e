// Package fake has loopback servers that speak the providers' wire formats, for
// the adapters' tests. They do no inference: each plays a scene, and refuses the
// requests that its service is documented to refuse.
package fake

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/deepstep-go/deepstep/model/adaptertest"
)

// Name is the one model of every server.
const Name = "fake-model"

// Handler answers one request.
type Handler func(x *Exchange)

// API maps the end of a path to its handler.
type API map[string]Handler

// Server is a running fake.
type Server struct {
	URL string

	mu   sync.Mutex
	last *Exchange
}

// Serve runs api until the test ends.
func Serve(t testing.TB, api API, scene adaptertest.Scene) *Server {
	s := new(Server)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A short one fails the handler's checks.
		x := &Exchange{Scene: scene, Request: r, Body: gjson.ParseBytes(body), W: w}
		s.mu.Lock()
		s.last = x
		s.mu.Unlock()
		for suffix, handler := range api {
			if strings.HasSuffix(r.URL.Path, suffix) {
				handler(x)
				return
			}
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Last returns the latest request, or nil.
func (s *Server) Last() *Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// Sent returns the JSON at a gjson path in the latest request.
func (s *Server) Sent(path string) string { return s.Last().Body.Get(path).Raw }

// Exchange is a request and the means to answer it.
type Exchange struct {
	adaptertest.Scene
	Request *http.Request
	Body    gjson.Result
	W       http.ResponseWriter
}

type object = map[string]any

// Answer returns a handler that always sends the same JSON.
func Answer(status int, body string) Handler {
	return func(x *Exchange) {
		x.W.Header().Set("Content-Type", "application/json")
		x.W.WriteHeader(status)
		_, _ = io.WriteString(x.W, body)
	}
}

// Stream returns a handler that always sends the same events, each a line of JSON.
func Stream(events ...string) Handler {
	return func(x *Exchange) {
		for _, event := range events {
			x.raw(gjson.Get(event, "type").Str, event)
		}
	}
}

func (x *Exchange) answer(status int, body any) { Answer(status, encode(body))(x) }

func (x *Exchange) event(kind string, fields object) {
	fields["type"] = kind
	x.raw(kind, encode(fields))
}

func (x *Exchange) raw(kind, data string) {
	x.W.Header().Set("Content-Type", "text/event-stream")
	if kind != "" {
		fmt.Fprintf(x.W, "event: %s\n", kind)
	}
	fmt.Fprintf(x.W, "data: %s\n\n", data)
	_ = http.NewResponseController(x.W).Flush()
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// tokens is the size of the prompt.
func (x *Exchange) tokens() int { return len(x.Body.Raw) / 4 }

// limit applies the request's limit on tokens, and says whether that cut the text.
func (x *Exchange) limit(path string) bool {
	n := int(x.Body.Get(path).Int())
	if n == 0 || n >= len(x.Text) {
		return false
	}
	x.Text = x.Text[:n]
	return true
}

func (x *Exchange) written() int { return len(x.Thinking) + len(x.Text) + len(x.Calls) }

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

// pending follows the calls that still lack a result.
type pending struct {
	open, seen map[string]bool
}

func newPending() *pending { return &pending{map[string]bool{}, map[string]bool{}} }

func (p *pending) call(id string) (repeated bool) {
	repeated = p.seen[id]
	p.open[id], p.seen[id] = true, true
	return repeated
}

func (p *pending) result(id string) (known bool) {
	known = p.open[id]
	delete(p.open, id)
	return known
}

// ClearEnvironment keeps the keys and addresses of whoever runs a test out of it.
func ClearEnvironment() {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		switch prefix, _, _ := strings.Cut(name, "_"); prefix {
		case "OPENAI", "ANTHROPIC", "OPENROUTER", "OLLABRIDGE", "GATEWAY", "OLLAMA":
			_ = os.Unsetenv(name)
		}
	}
}

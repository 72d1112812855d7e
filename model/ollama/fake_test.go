package ollama

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	shownModel = `{"capabilities":["completion","tools","vision"],` +
		`"model_info":{"general.architecture":"qwen3","qwen3.context_length":40960,"qwen3.vision.context_length":7}}`
	helloLine = `{"message":{"role":"assistant","content":"Hello"}}`
	doneLine  = `{"message":{"role":"assistant"},"done":true,"done_reason":"stop"}`
)

var hi = model.Request{Messages: []model.Message{model.User("Hi")}}

// fake is a server that answers /api/show with one handler and every other route
// with another, and keeps what it was sent.
type fake struct {
	*httptest.Server
	mu     sync.Mutex
	bodies map[string][]string
}

func serve(t testing.TB, show, other http.HandlerFunc) *fake {
	t.Helper()
	f := &fake{bodies: map[string][]string{}}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		f.mu.Lock()
		f.bodies[r.URL.Path] = append(f.bodies[r.URL.Path], string(body))
		f.mu.Unlock()
		if strings.HasSuffix(r.URL.Path, "/api/show") {
			show(w, r)
		} else {
			other(w, r)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func serveChat(t testing.TB, lines ...string) *fake {
	t.Helper()
	return serve(t, answer(http.StatusOK, shownModel), answer(http.StatusOK, lines...))
}

func answer(status int, lines ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.Join(lines, "\n"))
		_ = http.NewResponseController(w).Flush()
	}
}

func errorLine(text string) string {
	line, _ := json.Marshal(map[string]string{"error": text})
	return string(line)
}

func (f *fake) model(t testing.TB, cfg Config) *Model {
	t.Helper()
	cfg.BaseURL = f.URL
	m, err := New("qwen3:8b", cfg)
	require.NoError(t, err)
	return m
}

func (f *fake) received(path string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.bodies[path]
}

// sent returns one member of the only chat request so far.
func (f *fake) sent(t *testing.T, name string) string {
	t.Helper()
	bodies := f.received("/api/chat")
	require.Len(t, bodies, 1)
	return string(child(json.RawMessage(bodies[0]), name))
}

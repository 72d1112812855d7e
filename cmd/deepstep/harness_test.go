package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary be the command, so that the race detector covers it too.
func TestMain(m *testing.M) {
	if os.Getenv("DEEPSTEP_TEST_MCP") != "" {
		serveMCP()
	}
	if os.Getenv("DEEPSTEP_TEST_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

type object = map[string]any

// reply is one turn of the model. One that hangs does so only the first time.
type reply struct {
	text  string
	calls []object
	hangs bool
	// after, if set, holds the reply back until it is closed.
	after chan struct{}
}

func call(name string, args object) object {
	return object{"function": object{"name": name, "arguments": args}}
}

func calls(calls ...object) reply { return reply{calls: calls} }

func write(path, content string) object {
	return call("write_file", object{"file_path": path, "content": content})
}

// script holds the replies to each prompt, in order. Those to "*" serve any other.
type script map[string][]reply

// chatRequest is what the model is sent.
type chatRequest struct {
	Model    string
	Messages []struct{ Role, Content string }
	Tools    []struct{ Function struct{ Name string } }
	Options  struct {
		Window int `json:"num_ctx"`
	}
}

func (r chatRequest) tools() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// world is a user's machine, with a server that speaks Ollama's protocol.
type world struct {
	t       *testing.T
	home    string
	project string
	env     []string
	server  *httptest.Server
	// hanging receives when a reply starts to hang.
	hanging chan struct{}

	script script
	mu     sync.Mutex
	// asked counts requests, by "prompt/turn".
	asked map[string]int
	// latest holds the last request for each prompt.
	latest map[string]chatRequest
}

func newWorld(t *testing.T, s script) *world {
	t.Parallel()
	w := &world{t: t, home: t.TempDir(), project: t.TempDir(), script: s, asked: map[string]int{}, latest: map[string]chatRequest{}, hanging: make(chan struct{}, 1)}
	w.server = httptest.NewServer(w)
	t.Cleanup(w.server.Close)
	w.env = []string{"DEEPSTEP_TEST_MAIN=1", "GORACE=atexit_sleep_ms=0", "HOME=" + w.home, "XDG_DATA_HOME=" + w.home, "OLLAMA_HOST=" + w.server.URL}
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	var req chatRequest
	assert.NoError(w.t, json.NewDecoder(r.Body).Decode(&req))
	send := func(line object) {
		_ = json.NewEncoder(out).Encode(line)
		_ = http.NewResponseController(out).Flush()
	}
	if req.Model == "absent" {
		out.WriteHeader(http.StatusNotFound)
		send(object{"error": "model 'absent' not found"})
		return
	}
	if r.URL.Path == "/api/show" {
		send(object{"capabilities": []string{"completion", "tools"}, "model_info": object{"general.architecture": "qwen3", "qwen3.context_length": 40960}})
		return
	}

	prompt, turn := "", 0
	for _, m := range req.Messages {
		switch m.Role {
		case "user":
			prompt, turn = m.Content, 0
		case "assistant":
			if m.Content != "partial" {
				turn++
			}
		}
	}
	if w.script[prompt] == nil && w.script["*"] != nil {
		prompt, turn = "*", 0
	}
	w.mu.Lock()
	w.latest[prompt] = req
	key := fmt.Sprint(prompt, "/", turn)
	w.asked[key]++
	first := w.asked[key] == 1
	w.mu.Unlock()
	if turn >= len(w.script[prompt]) {
		out.WriteHeader(http.StatusInternalServerError)
		send(object{"error": "no reply for " + key})
		return
	}
	reply := w.script[prompt][turn]
	if reply.hangs && first {
		send(object{"message": object{"role": "assistant", "content": "partial"}})
		w.hanging <- struct{}{}
		<-r.Context().Done()
		return
	}
	if reply.after != nil {
		select {
		case <-reply.after:
		case <-r.Context().Done():
		}
	}
	for word := range strings.SplitAfterSeq(reply.text, " ") {
		send(object{"message": object{"role": "assistant", "content": word}})
	}
	send(object{"message": object{"role": "assistant", "tool_calls": reply.calls}, "done": true, "done_reason": "stop"})
}

func (w *world) requests() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.asked)
}

func (w *world) sent(prompt string) chatRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest[prompt]
}

type process struct {
	*exec.Cmd
	t        *testing.T
	out, err strings.Builder
}

// command prepares the command, each time in another folder.
func (w *world) command(args ...string) *process {
	self, err := os.Executable()
	require.NoError(w.t, err)
	p := &process{Cmd: exec.CommandContext(w.t.Context(), self, args...), t: w.t}
	p.Env, p.Dir, p.Stdout, p.Stderr = w.env, w.t.TempDir(), &p.out, &p.err
	return p
}

// exits runs the process to its end, and checks its exit code.
func (p *process) exits(code int) *process {
	p.t.Helper()
	if p.Process == nil {
		require.NoError(p.t, p.Start())
	}
	_ = p.Wait()
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args[1:], &p.out, &p.err)
	return p
}

// run returns the output of a command that ends with code.
func (w *world) run(code int, args ...string) string {
	w.t.Helper()
	return w.command(args...).exits(code).out.String()
}

// refuses checks that a command prints one line, which holds remedy, and nothing else.
func (w *world) refuses(code int, remedy string, args ...string) {
	w.t.Helper()
	p := w.command(args...).exits(code)
	assert.Empty(w.t, p.out.String())
	assert.Regexp(w.t, `^deepstep: [^\n]+\n$`, p.err.String())
	assert.NotRegexp(w.t, `node "|Config\.|graph\.`, p.err.String())
	assert.Contains(w.t, p.err.String(), remedy)
}

// hang starts a run, and returns once its model has fallen silent.
func (w *world) hang(args ...string) *process {
	p := w.command(args...)
	require.NoError(w.t, p.Start())
	<-w.hanging
	return p
}

func (w *world) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.project, name))
	return cmp.Or(string(data), "(missing)")
}

func (w *world) put(name, content string) string {
	path := filepath.Join(w.project, name)
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func lines(t *testing.T, output string) (objects []object) {
	t.Helper()
	for line := range strings.Lines(output) {
		var o object
		require.NoError(t, json.Unmarshal([]byte(line), &o), line)
		objects = append(objects, o)
	}
	return objects
}

func (w *world) status(args ...string) any {
	return lines(w.t, w.run(0, append([]string{"threads", "show", "--json"}, args...)...))[0]["status"]
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// alsoServe adds routes to the world's Ollama, each with a fixed answer.
func (w *world) alsoServe(routes map[string]string) {
	mux := http.NewServeMux()
	mux.Handle("/", w)
	routes["/api/version"] = `{"version":"0.24.0"}`
	for path, body := range routes {
		mux.HandleFunc(path, func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, body) })
	}
	server := httptest.NewServer(mux)
	w.t.Cleanup(server.Close)
	w.env = append(w.env, "OLLAMA_HOST="+server.URL)
}

func TestDoctorExitsWithOneOnlyOnAFailure(t *testing.T) {
	const question = "What is the code of locker B? Look it up with your tool."
	w := newWorld(t, script{question: {calls(call("get_locker_code", object{"locker": "B"})), {text: "It is 7319."}}})
	w.alsoServe(map[string]string{"/api/tags": `{"models":[{"name":"\u001b[2Jm"}]}`, "/api/ps": "{}"})

	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a probe was traced") }))
	defer collector.Close()
	w.env = append(w.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)

	out := w.run(0, "doctor", "--todos")
	assert.Regexp(t, `^WARN  gpu +no NVIDIA GPU.*\n +remedy: `, out)
	assert.Regexp(t, `(?m)^PASS  tools `, out)
	assert.Regexp(t, `(?m)^PASS  agent .*write_todos`, out)
	term := w.terminal("doctor")
	assert.Contains(t, term.await("PASS  tools"), "waiting for the model")
	term.exits(0)
	assert.NotContains(t, w.run(1, "doctor", "--model", "ollama:absent"), "\x1b")
	assert.Regexp(t, `(?m)^FAIL  agent .*nonesuch`, w.run(1, "doctor", "--approve", "nonesuch"))
	w.refuses(2, "--context", "doctor", "--context", "-1")
	w.refuses(2, "write a whole number", "doctor", "--context", "24k")

	var report struct {
		OK     *bool
		Checks []map[string]string
	}
	require.NoError(t, json.Unmarshal([]byte(w.run(1, "doctor", "--context", "50000", "--json")), &report))
	assert.Equal(t, new(false), report.OK)
	assert.Subset(t, report.Checks[3], map[string]string{"name": "window", "status": "FAIL", "remedy": "use --context 40960 or less"})
}

func pullStream(end string) string {
	lines := []string{`{"status":"pulling manifest"}`}
	for done := 0; done <= 1000; done += 25 {
		lines = append(lines, fmt.Sprintf(`{"status":"pulling a3de","digest":"sha256:a3de","total":1000000,"completed":%d}`, 1000*done))
	}
	return strings.Join(append(lines, end), "\n")
}

func TestPullShowsItsProgress(t *testing.T) {
	w := newWorld(t, nil)
	w.alsoServe(map[string]string{"/api/pull": pullStream(`{"status":"success"}`)})
	p := w.command("pull", "ollama:qwen3:4b").exits(0)
	assert.Contains(t, p.out.String(), "Pulled qwen3:4b.")
	assert.Contains(t, p.err.String(), "pulling a3de: 40% of 1 MB\npulling a3de: 50% of 1 MB\n")
	assert.Contains(t, w.run(0, "pull"), "Pulled qwen3:8b.")

	term := w.terminal("pull", "--model", "m")
	assert.Regexp(t, `pulling a3de: 100% ▕█+▏ +1 MB`, term.await("Pulled m."))
	term.exits(0)
}

func TestPullThatDoesNotFinishFails(t *testing.T) {
	w := newWorld(t, nil)
	for end, remedy := range map[string]string{
		`{"status":"verifying sha256 digest"}`:                 "stopped before the end",
		`{"status":"verif`:                                     "stopped before the end",
		`{"error":"pull model manifest: file does not exist"}`: "check the name",
		`{"error":"write blob: no space left on device"}`:      "make room",
	} {
		w.alsoServe(map[string]string{"/api/pull": pullStream(end)})
		p := w.command("pull", "m").exits(1)
		assert.Empty(t, p.out.String())
		assert.Contains(t, p.err.String(), remedy)
	}
	w.refuses(2, "deepstep pull qwen3:8b", "pull", "ollabridge:qwen3:8b")
	w.refuses(2, "MODEL is empty", "pull", "")
	w.server.Close()
	w.refuses(1, "ollama serve", "pull", "--base-url", w.server.URL)
}

func TestRunIsTracedWhenTheEnvironmentSaysSo(t *testing.T) {
	w := newWorld(t, script{"hi": {{text: "Hello."}}})
	var got atomic.Value
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got.Store(string(body))
	}))
	w.env = append(w.env, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+collector.URL)
	w.run(0, "run", "hi")
	collector.Close()
	for _, want := range []string{"invoke_agent main", "chat qwen3:8b", "deepstep.time.queue"} {
		assert.Contains(t, got.Load(), want)
	}

	assert.Contains(t, w.command("run", "hi").exits(0).err.String(), "spans did not reach")
	w.env = append(w.env, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	assert.Contains(t, w.command("run", "hi").exits(0).err.String(), "nothing is traced")
}

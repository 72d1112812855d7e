package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

// served is a running `deepstep serve`.
type served struct {
	*process
	*servertest.Client
	// notes returns all of stderr so far.
	notes func() string
}

func (w *world) serve(args ...string) served {
	p := w.command(append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...)
	// A pipe that nobody reads would freeze a server that has much to report.
	log, err := os.Create(filepath.Join(w.t.TempDir(), "stderr"))
	require.NoError(w.t, err)
	defer log.Close()
	p.Stdout, p.Stderr = nil, log
	out, err := p.StdoutPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, p.Start())
	s := served{process: p, notes: func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}}
	w.t.Cleanup(func() {
		if _ = p.Wait(); w.t.Failed() {
			w.t.Log(s.notes())
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(w.t, err, "the server did not start")
	s.Client = servertest.Connect(w.t, addressIn(line))
	return s
}

var addressIn = regexp.MustCompile(`http://[\d.:]+`).FindString

func (s served) stop(signal os.Signal) served {
	require.NoError(s.t, s.Process.Signal(signal))
	return s
}

func answerIn(state any) any { return servertest.At(state, "messages", -1, "content") }

func TestServeTakesTheAgentsFlagsAndTraces(t *testing.T) {
	w := newWorld(t, script{"save": {calls(write("/a.txt", "kept")), {text: "Saved."}}})
	var exports atomic.Int32
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exports.Add(1) }))
	t.Cleanup(collector.Close)
	w.env = append(w.env, "DEEPSTEP_API_KEY=sesame", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+collector.URL)
	s := w.serve("--dir", w.project, "--approve", "write_file", "--origin", "http://localhost:5173", "--host", "agents.test")
	c := s.With("X-Api-Key", "sesame")

	assert.Equal(t, http.StatusUnauthorized, s.Do("POST /threads", nil).Status)
	assert.Equal(t, http.StatusForbidden, c.With("Origin", "http://localhost:1").Do("POST /threads", nil).Status)
	assert.Equal(t, http.StatusForbidden, c.With("Host", "other.test").Do("POST /threads", nil).Status)
	thread := c.With("Origin", "http://localhost:5173").With("Host", "agents.test").Thread()
	assert.NotEmpty(t, servertest.At(c.OK("POST "+thread+"/runs/wait", servertest.Say("save")), "__interrupt__"))
	assert.Equal(t, "(missing)", w.file("a.txt"))
	assert.Equal(t, "Saved.", answerIn(c.OK("POST "+thread+"/runs/wait", servertest.Approve())))
	assert.Equal(t, "kept", w.file("a.txt"))
	c.OK("PUT /store/items", object{"namespace": []string{"notes"}, "key": "k", "value": object{"n": 1}})

	s.stop(os.Interrupt).exits(0)
	assert.Positive(t, exports.Load())
}

func TestServeDrainsAndLeavesTheRestToTheNextStart(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, script{"hang": {{text: "Continued.", hangs: true}}, "slow": {{text: "Drained.", after: release}}})
	s := w.serve("--drain", "1ms")
	thread := s.Thread()
	run := servertest.At(s.OK("POST "+thread+"/runs", servertest.Say("hang")), "run_id").(string)
	<-w.hanging
	s.stop(syscall.SIGTERM).exits(0)

	s = w.serve("--drain", "5m")
	joined := s.OK("GET "+thread+"/runs/"+run+"/join", nil)
	assert.Equal(t, "Continued.", answerIn(joined), joined)
	events := s.Stream("POST /runs/stream", servertest.Say("slow"))
	events.Until(func(e servertest.Event) bool { return e.Name == "values" })
	s.stop(syscall.SIGTERM)
	require.Eventually(t, func() bool { return strings.Contains(s.notes(), "stopping") }, time.Minute, 5*time.Millisecond)
	close(release)
	assert.Equal(t, "Drained.", answerIn(servertest.At(servertest.Named(events.All(), "values"), -1)))
	s.exits(0)
}

func TestServedAndOwnThreadsStayApart(t *testing.T) {
	w := newWorld(t, script{"*": {{text: "Hello."}}})
	w.run(0, "run", "--thread", "own", "hi")
	s := w.serve()
	assert.Contains(t, s.Do("POST /threads/own/runs/wait", servertest.Say("hi")).Body, "has its own settings")

	forged := object{"made_by": "deepstep run", "model": "ollama:x", "recursion_limit": 9, "dir": w.project, "shell": "unconfined", "graph_id": nil}
	s.OK("POST /threads/forged/runs/wait", servertest.Say("hi", "if_not_exists", "create", "metadata", forged))
	s.stop(os.Interrupt).exits(0)
	w.refuses(1, "was not made by `deepstep run`", "run", "--thread", "forged", "hi")
}

func TestServeRefuses(t *testing.T) {
	w := newWorld(t, nil)
	w.refuses(1, "set DEEPSTEP_API_KEY", "serve", "--addr", ":0")
	w.refuses(1, "give a host and a port", "serve", "--addr", "2024")
	w.refuses(2, `--origin has "*"`, "serve", "--origin", "*")
	w.refuses(2, "--drain must be positive", "serve", "--drain", "0s")
}

func TestWorkerFlagsThatMakeNoSense(t *testing.T) {
	w := newWorld(t, nil)
	w.refuses(2, "give the server's --temporal", "worker")
	w.refuses(2, "--slots must be at least 1", "worker", "--temporal", w.server.Listener.Addr().String(), "--slots", "0")
	w.refuses(2, "add --temporal", "serve", "--task-queue", "gpu")
}

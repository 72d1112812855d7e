package remote_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

type text struct {
	Text string `json:"text"`
}

var words = state.Value[string]("text")

func write(s string) graph.Command { return graph.Update(words.Write(s)) }

type node = func(context.Context, text) (graph.Command, error)

// compile returns a graph whose nodes, "a", "b" and so on, run at once.
func compile(t *testing.T, config graph.Config, nodes ...node) *graph.App[text] {
	g := graph.New[text](words)
	for i, fn := range nodes {
		name := string(rune('a' + i))
		g.AddNode(name, fn)
		g.AddEdge(graph.Start, name)
	}
	app, err := g.Compile(config)
	require.NoError(t, err)
	return app
}

// serve returns a server of app, or of the scripted agent if that is nil, under the id "agent".
func serve(t *testing.T, app graph.Runnable) *servertest.Client {
	var config server.Config
	if app != nil {
		config.Graphs = map[string]graph.Runnable{"agent": app}
	}
	return servertest.Start(t, config)
}

func connect(t *testing.T, config remote.Config) *remote.Graph {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	config.Graph, config.HTTPClient = "agent", &http.Client{Transport: transport}
	g, err := remote.New(config)
	require.NoError(t, err)
	return g
}

func at(t *testing.T, url string) *remote.Graph { return connect(t, remote.Config{BaseURL: url}) }

// calling returns a local graph whose one node is g.
func calling(t *testing.T, g *remote.Graph, saver checkpoint.Saver) *graph.App[text] {
	return compile(t, graph.Config{Checkpointer: saver}, func(ctx context.Context, s text) (graph.Command, error) {
		out, err := remote.Call[text](ctx, g, write(s.Text))
		return write(out.Text), err
	})
}

// runsOn returns the statuses of the runs on the server's one thread, newest first.
func runsOn(t *testing.T, c *servertest.Client) (statuses []any) {
	threads := c.OK("POST /threads/search", nil)
	require.Len(t, threads, 1)
	for _, run := range c.OK("GET /threads/"+servertest.At(threads, 0, "thread_id").(string)+"/runs", nil).([]any) {
		statuses = append(statuses, servertest.At(run, "status"))
	}
	return statuses
}

// proxy stands before a server, and lets tamper spoil its answers. An error drops one.
func proxy(t *testing.T, server string, tamper func(*http.Response) error) string {
	target, err := url.Parse(server)
	require.NoError(t, err)
	p := httputil.NewSingleHostReverseProxy(target)
	p.Transport, p.ModifyResponse, p.ErrorLog = &http.Transport{DisableKeepAlives: true}, tamper, quiet
	p.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(p)
	t.Cleanup(front.Close)
	return front.URL
}

// losing drops the answers to POSTs for as long as the count lasts.
func losing(count *atomic.Int32) func(*http.Response) error {
	return func(r *http.Response) error {
		if r.Request.Method == http.MethodPost && count.Add(-1) >= 0 {
			return errors.New("lost")
		}
		return nil
	}
}

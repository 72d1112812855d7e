// Package servertest runs a real server on loopback, over a SQLite file, for tests.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
)

// Object is a JSON object.
type Object = map[string]any

// Client calls a server, and fails the test if it cannot.
type Client struct {
	T      testing.TB
	URL    string
	Header http.Header
	// Stop shuts the server down, as the end of the test does.
	Stop func()
	http *http.Client
}

// Open opens a database until the test ends. An empty path makes a new one.
func Open(t testing.TB, path string) *sqlite.DB {
	t.Helper()
	if path == "" {
		path = filepath.Join(t.TempDir(), "threads.db")
	}
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// Start serves config until the test ends. By default it serves Agent as "agent", from a
// new file.
func Start(t testing.TB, config server.Config) *Client {
	t.Helper()
	if config.Graphs == nil {
		agent, err := Agent(graph.Config{})
		require.NoError(t, err)
		config.Graphs = map[string]graph.Runnable{"agent": agent}
	}
	if config.Checkpointer == nil {
		db := Open(t, "")
		config.Checkpointer, config.Tables = db, sqlitetables.New(db)
	}
	config.Limits.Drain = cmp.Or(config.Limits.Drain, time.Millisecond)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	s, err := server.New(config)
	require.NoError(t, err)
	listener, err := s.Listen("127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, listener) }()
	c := Connect(t, "http://"+listener.Addr().String())
	c.Stop = sync.OnceFunc(func() {
		c.http.CloseIdleConnections()
		cancel()
		require.NoError(t, <-served)
	})
	t.Cleanup(c.Stop)
	c.Do("GET /ok", nil)
	return c
}

// Connect returns a client of a server that the test has started itself.
func Connect(t testing.TB, url string) *Client {
	c := &Client{T: t, URL: url, Header: http.Header{}, http: &http.Client{Transport: &http.Transport{}}}
	t.Cleanup(c.http.CloseIdleConnections)
	return c
}

// With returns a client that also sends a header.
func (c *Client) With(name, value string) *Client {
	with := *c
	with.Header = c.Header.Clone()
	with.Header.Set(name, value)
	return &with
}

// send takes a route such as "POST /threads". A body that is a string is sent as it is.
func (c *Client) send(route string, body any) *http.Response {
	c.T.Helper()
	var data []byte
	if text, raw := body.(string); raw {
		data = []byte(text)
	} else if body != nil {
		var err error
		data, err = json.Marshal(body)
		require.NoError(c.T, err)
	}
	method, path, _ := bytes.Cut([]byte(route), []byte(" "))
	request, err := http.NewRequestWithContext(c.T.Context(), string(method), c.URL+string(path), bytes.NewReader(data))
	require.NoError(c.T, err)
	request.Header, request.Host = c.Header.Clone(), cmp.Or(c.Header.Get("Host"), request.Host)
	response, err := c.http.Do(request)
	require.NoError(c.T, err, route)
	return response
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do calls a route, such as "POST /threads". A body that is a string is sent as it is.
func (c *Client) Do(route string, body any) Response {
	c.T.Helper()
	response := c.send(route, body)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(c.T, err, route)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(data)}
}

// OK is Do for a call that must work. It returns the decoded answer, for At.
func (c *Client) OK(route string, body any) (answer any) {
	c.T.Helper()
	response := c.Do(route, body)
	require.Less(c.T, response.Status, 300, "%s: %s", route, response.Body)
	if response.Body != "" {
		require.NoError(c.T, json.Unmarshal([]byte(response.Body), &answer))
	}
	return answer
}

// Refused is Do for a call that must fail with the status, and give a reason that
// contains the text.
func (c *Client) Refused(status int, text, route string, body any) {
	c.T.Helper()
	response := c.Do(route, body)
	require.Equal(c.T, status, response.Status, "%s: %.500s", route, response.Body)
	var answer struct{ Detail string }
	require.NoError(c.T, json.Unmarshal([]byte(response.Body), &answer), route)
	require.Contains(c.T, answer.Detail, text, route)
}

// Thread creates a thread and returns its path.
func (c *Client) Thread() string {
	c.T.Helper()
	return "/threads/" + At(c.OK("POST /threads", nil), "thread_id").(string)
}

// At returns the part of decoded JSON that keys and indexes lead to, or nil. A negative
// index counts from the end.
func At(value any, path ...any) any {
	for _, step := range path {
		if i, isIndex := step.(int); isIndex {
			list, _ := value.([]any)
			if i < 0 {
				i += len(list)
			}
			if i < 0 || i >= len(list) {
				return nil
			}
			value = list[i]
		} else {
			object, _ := value.(Object)
			value = object[step.(string)]
		}
	}
	return value
}

package ui_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/state"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("DEEPSTEP_API_KEY")
	goleak.VerifyTestMain(m)
}

type object = servertest.Object

var (
	at     = servertest.At
	count  = state.Value[int]("count")
	secret = state.Value[string]("secret", state.Private)
)

type counted struct {
	Count int `json:"count"`
}

// counter runs its one node until the count is steps, and adds what more returns to each.
func counter(t testing.TB, saver checkpoint.Saver, steps int, more func(n int) []state.Write) *graph.App[counted] {
	g := graph.New[counted](count, secret, react.Messages, backend.Files)
	g.AddNode("tick", func(_ context.Context, s counted) (graph.Command, error) {
		cmd := graph.Update(append(more(s.Count+1), count.Write(s.Count+1))...)
		if s.Count+1 < steps {
			cmd = cmd.Goto("tick")
		}
		return cmd, nil
	}, graph.GoesTo("tick", graph.End))
	g.AddEdge(graph.Start, "tick")
	app, err := g.Compile(graph.Config{Checkpointer: saver})
	require.NoError(t, err)
	_, err = app.Invoke(t.Context(), graph.Command{}, graph.Thread("t"), graph.Durability(graph.Async), graph.RecursionLimit(steps+1))
	require.NoError(t, err)
	return app
}

func talk(n int) []state.Write {
	return []state.Write{react.Messages.Write([]model.Message{model.User(fmt.Sprint("message ", n))})}
}

// inspect serves a saver as `deepstep inspect` does.
func inspect(t testing.TB, saver checkpoint.Saver) *servertest.Client {
	s, err := server.NewInspector(saver)
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	front := httptest.NewServer(s)
	t.Cleanup(func() {
		front.Close()
		require.NoError(t, s.Shutdown(context.Background()))
	})
	return servertest.Connect(t, front.URL)
}

func TestThePageIsPublicAndItsDataHasAnOwner(t *testing.T) {
	c := servertest.Start(t, server.Config{Authenticate: func(r *http.Request) (string, error) {
		if user := r.Header.Get("User"); user != "" {
			return user, nil
		}
		return "", errors.New("no user")
	}})
	page := c.Do("GET /ui", nil)
	assert.Contains(t, page.Body, `<script type="module" src="main.js">`)
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Contains(t, c.Do("GET /ui/main.js", nil).Header.Get("Content-Type"), "javascript")
	assert.Equal(t, http.StatusNotFound, c.Do("GET /ui/page.go", nil).Status)

	owner, other := c.With("User", "a"), c.With("User", "b")
	thread := owner.Thread()
	owner.OK("POST "+thread+"/runs/wait", servertest.Say("publish  this\nnow"))
	group := at(owner.OK("GET /ui/threads", nil), "groups", 0)
	assert.Equal(t, "interrupted", at(group, "status"))
	assert.Equal(t, "publish this now", at(group, "threads", 0, "title"))
	assert.Empty(t, at(other.OK("GET /ui/threads", nil), "groups"))
	for _, route := range []string{"state", "value?channel=messages", "timeline", "changes", "graph", "live"} {
		route = "GET /ui" + thread + "/" + route
		assert.Equal(t, http.StatusUnauthorized, c.Do(route, nil).Status, route)
		assert.Equal(t, http.StatusNotFound, other.Do(route, nil).Status, route)
	}
}

func TestOnlyTheFilesReaderSeesPrivateChannels(t *testing.T) {
	saver := checkpoint.NewMemory()
	app := counter(t, saver, 1, func(int) []state.Write { return []state.Write{secret.Write("hush")} })
	served, read := servertest.Start(t, server.Config{Graphs: map[string]graph.Runnable{"g": app}, Checkpointer: saver}), inspect(t, saver)
	for _, route := range []string{"state", "value?channel=secret", "timeline", "changes"} {
		assert.NotContains(t, served.Do("GET /ui/threads/t/"+route, nil).Body, "hush", route)
		assert.Contains(t, read.Do("GET /ui/threads/t/"+route, nil).Body, "hush", route)
	}
	assert.Equal(t, "count", at(served.OK("GET /ui/threads/t/state", nil), "values", 0, "channel"))
	for _, route := range []string{"POST /threads", "DELETE /threads/t", "POST /threads/t/state", "POST /threads/t/runs"} {
		assert.Equal(t, http.StatusNotFound, read.Do(route, nil).Status, route)
	}
}

// Some of these records hold whole values, and must show no more than the others.
func TestEveryStepShowsJustWhatItChanged(t *testing.T) {
	const steps = 400
	saver := checkpoint.NewMemory()
	counter(t, saver, steps, func(n int) []state.Write {
		files := map[string]string{"/a": fmt.Sprintf("first\n%d\n", n), "/b": "same"}
		return []state.Write{backend.Put(files)}
	})
	log, err := saver.Read(t.Context(), "t", "", checkpoint.Span{})
	require.NoError(t, err)
	require.Greater(t, log.Base, int64(1))

	c, next := inspect(t, saver), steps
	for from := ""; next > 1; {
		page := c.OK("GET /ui/threads/t/timeline?checkpoint="+from, nil)
		for _, step := range at(page, "steps").([]any) {
			if from = fmt.Sprint(at(step, "id").(float64) - 1); next > 1 {
				require.Equal(t, []any{
					object{"channel": "files", "key": "/a", "kind": "changed", "text": fmt.Sprint("first ", next)},
					object{"channel": "count", "kind": "changed", "text": fmt.Sprint(next)},
				}, at(step, "changes"))
			}
			next--
		}
		assert.Equal(t, next > 1, at(page, "more"))
	}
	assert.Equal(t, "@@ -1,2 +1,2 @@\n first\n-399\n+400\n", at(c.OK("GET /ui/threads/t/changes", nil), "changes", 0, "text"))
	assert.Equal(t, object{"nodes": []any{"__end__", "__start__", "tick"}, "observed": true, "edges": []any{
		object{"source": "__start__", "target": "tick", "conditional": false},
		object{"source": "tick", "target": "__end__", "conditional": false},
		object{"source": "tick", "target": "tick", "conditional": false},
	}}, c.OK("GET /ui/threads/t/graph", nil))

	_, err = threads.Prune(t.Context(), saver, "t", threads.Keep{Last: 2})
	require.NoError(t, err)
	assert.Len(t, at(c.OK("GET /ui/threads/t/timeline", nil), "steps"), 2)
}

func TestAnswersAreBoundedAndTheRestCanBeAskedFor(t *testing.T) {
	saver, long := checkpoint.NewMemory(), strings.Repeat("é", 50_000)
	counter(t, saver, 150, func(n int) []state.Write {
		writes := append(talk(n), backend.Put(map[string]string{fmt.Sprint("/a", n): "", fmt.Sprint("/b", n): "", fmt.Sprint("/c", n): "\xff\xfe"}))
		if n == 150 {
			reply := model.Assistant(long, model.ToolCall{ID: "1", Name: "write", Args: []byte(`{"path":"/a","text":"` + long + `"}`)})
			writes = append(writes, react.Messages.Write([]model.Message{reply}), secret.Write(long))
		}
		return writes
	})
	c := inspect(t, saver)
	assert.Less(t, len(c.Do("GET /ui/threads/t/state", nil).Body), 80_000)
	last := c.OK("GET /ui/threads/t/state", nil)
	assert.Equal(t, []any{91.0, true, "/a", 450.0, true}, []any{
		at(last, "conversation", "start"), at(last, "conversation", "messages", -1, "cut"),
		at(last, "conversation", "messages", -1, "tool_calls", 0, "args", "path"), at(last, "file_count"), at(last, "values", 1, "cut"),
	})
	assert.Equal(t, long, at(c.OK("GET /ui/threads/t/value?channel=messages&key=150", nil), "content"))
	assert.Equal(t, long, c.OK("GET /ui/threads/t/value?channel=secret", nil))
	earlier := c.OK("GET /ui/threads/t/state?end=70&file=C99", nil)
	assert.Equal(t, "message 11", at(earlier, "conversation", "messages", 0, "content"))
	assert.Equal(t, []any{object{"path": "/c99", "size": 2.0}}, at(earlier, "files"))
}

func TestAForkShowsItsOwnSubAgent(t *testing.T) {
	c := servertest.Start(t, server.Config{})
	thread := c.Thread()
	childAt := func(checkpoint any) any {
		conversation := at(c.OK(fmt.Sprint("GET /ui", thread, "/state?checkpoint=", checkpoint), nil), "conversation")
		return at(conversation, "children", at(conversation, "messages", 1, "tool_calls", 0, "id"), 0)
	}
	c.OK("POST "+thread+"/runs/wait", servertest.Say("delegate hello"))
	steps, first := at(c.OK("GET /ui"+thread+"/timeline", nil), "steps"), childAt("")
	c.OK("POST "+thread+"/runs/wait", object{"assistant_id": "agent", "checkpoint_id": fmt.Sprint(at(steps, 2, "id"))})

	assert.NotEqual(t, first, childAt(""))
	assert.Equal(t, first, childAt(at(steps, 0, "id")))
	ns := "?ns=" + url.QueryEscape(childAt("").(string))
	assert.Equal(t, "You said: hello", at(c.OK("GET /ui"+thread+"/state"+ns, nil), "conversation", "messages", -1, "content"))
	assert.Equal(t, false, at(c.OK("GET /ui"+thread+"/graph"+ns, nil), "observed"))
}

func TestWhatCannotBeShownSaysWhy(t *testing.T) {
	saver := checkpoint.NewMemory()
	counter(t, saver, 1, talk)
	c := inspect(t, saver)
	for route, status := range map[string]int{
		"threads?limit=0": 422, "threads?limit=x": 422, "threads/t/state?end=-1": 422, "threads/t/timeline?checkpoint=x": 422,
		"threads/none/state": 404, "threads/%00/state": 404, "threads/t/state?checkpoint=99": 404, "threads/t/changes?checkpoint=x": 404,
		"threads/t/value?channel=messages&key=-1": 404, "threads/t/value?channel=count&key=a": 404,
		"threads/t/state?ns=none": 200, "threads/t/graph?ns=none": 200, "threads/t/changes?ns=none": 200, "threads/t/timeline?checkpoint=268435455": 200,
	} {
		assert.Equal(t, status, c.Do("GET /ui/"+route, nil).Status, route)
	}

	locked := checkpoint.NewMemory()
	encrypted, err := checkpoint.Encrypt(locked, make([]byte, checkpoint.KeySize))
	require.NoError(t, err)
	counter(t, encrypted, 1, talk)
	c = inspect(t, locked)
	assert.Equal(t, "t", at(c.OK("GET /ui/threads", nil), "groups", 0, "threads", 0, "thread_id"))
	assert.Contains(t, c.Do("GET /ui/threads/t/state", nil).Body, "open it with its key")
	assert.Contains(t, inspect(t, encrypted).Do("GET /ui/threads/t/state", nil).Body, "message 1")
}

func BenchmarkLongThread(b *testing.B) {
	db := servertest.Open(b, "")
	counter(b, db, 9999, talk)
	c := inspect(b, db)
	for _, route := range []string{"state", "state?checkpoint=5000", "timeline", "timeline?checkpoint=5000", "changes?checkpoint=5000", "graph"} {
		b.Run(route, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.Equal(b, http.StatusOK, c.Do("GET /ui/threads/t/"+route, nil).Status)
			}
		})
	}
}

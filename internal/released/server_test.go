package released

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/stream"
)

const (
	assistantID = "00000000-0000-4000-8000-00000000000a"

	finishedThread    = "/threads/00000000-0000-4000-8000-000000000001"
	interruptedThread = "/threads/00000000-0000-4000-8000-000000000002"
	queuedThread      = "/threads/00000000-0000-4000-8000-000000000003"
	rollbackThread    = "/threads/00000000-0000-4000-8000-000000000004"
	cronThread        = "/threads/00000000-0000-4000-8000-000000000005"

	repeatedRun = `{"assistant_id": "editor", "input": {"trail": ["again"]}, "idempotency_key": "once"}`
)

// editorGraph gives a run each kind of event, and each kind of change in them.
func editorGraph(t *testing.T, w *work) *graph.App[walk] {
	g := graph.New[walk](trail, essay, pages, chat, hint)
	g.AddNode("draft", func(ctx context.Context, s walk) (graph.Command, error) {
		run, err := graph.RunContextOf[server.Run](ctx)
		if err != nil {
			return graph.Command{}, err
		}
		w.did(fmt.Sprintf("draft for %s with %s", run.User, run.Context))
		stream.Emit(ctx, "drafting")
		reply, err := model.Chat(ctx, scriptedModel(&work{}), model.Request{Messages: []model.Message{model.User("Hello.")}})
		edition := fmt.Sprint(len(s.Trail))
		return graph.Update(essay.Write(long+edition), hint.Write("soon gone"), chat.Write([]model.Message{reply}),
			pages.Write(map[string]*string{"1": nil, edition: &edition})), err
	})
	g.AddNode("check", func(context.Context, walk) (graph.Command, error) { return mark("checked"), nil })
	chain(g, "draft", "check")
	return compile(t, g, graph.Config{})
}

// stallingGraph calls stall between two nodes, the first of which may pause.
func stallingGraph(t *testing.T, first func(context.Context, walk) (graph.Command, error), stall func(context.Context) error) *graph.App[walk] {
	g := graph.New[walk](trail)
	g.AddNode("first", first)
	g.AddNode("stall", func(ctx context.Context, _ walk) (graph.Command, error) {
		if err := stall(ctx); err != nil {
			return graph.Command{}, err
		}
		run, err := graph.RunContextOf[server.Run](ctx)
		return mark(string(run.Context)), err
	})
	chain(g, "first", "stall")
	return compile(t, g, graph.Config{})
}

// serve returns a client whose Stop cuts off the runs under way.
func serve(t *testing.T, db database, w *work, slow, stuck func(context.Context) error) *servertest.Client {
	s, err := server.New(server.Config{
		Graphs: map[string]graph.Runnable{
			"editor": editorGraph(t, w), "asking": askingGraph(t, graph.Config{}, w),
			"slow": stallingGraph(t, w.marks("first"), slow), "stuck": stallingGraph(t, asks, stuck),
		},
		Checkpointer: db.saver, Tables: db.tables, Store: db.store(store.Config{}), Limits: server.Limits{Retention: 2 * century},
		Authenticate: func(r *http.Request) (string, error) { return r.Header.Get("User"), nil },
	})
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	front := httptest.NewServer(s)
	c := servertest.Connect(t, front.URL).With("User", "ada")
	c.Stop = sync.OnceFunc(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		assert.NoError(t, s.Shutdown(now))
		front.Close()
	})
	t.Cleanup(c.Stop)
	return c
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// writeServer works on synctest's clock, which stands at the start of 2000. So whatever
// today's date, the delayed run and the cron are overdue and the events have not expired.
func writeServer(t *testing.T, open func(*testing.T) database) {
	synctest.Test(t, func(t *testing.T) {
		stalled := make(chan struct{}, 2)
		stall := func(ctx context.Context) error {
			stalled <- struct{}{}
			return untilCancelled(ctx)
		}
		c := serve(t, open(t), &work{}, stall, stall)
		for _, thread := range []string{finishedThread, interruptedThread, queuedThread, rollbackThread, cronThread} {
			c.OK("POST /threads", servertest.Object{"thread_id": strings.TrimPrefix(thread, "/threads/"), "metadata": servertest.Object{"path": thread}})
		}
		c.OK("POST /assistants", `{"assistant_id": "`+assistantID+`", "graph_id": "editor", "name": "Plain", "description": "Edits.",
			"context": {"tone":"plain"}, "config": {"tags": ["a"]}, "metadata": {"team": "blue"}}`)
		c.OK("PATCH /assistants/"+assistantID, `{"name": "Grand", "context": {"tone":"grand"}}`)
		c.OK("POST /assistants/"+assistantID+"/latest", `{"version": 1}`)
		c.OK("PUT /store/items", `{"namespace": ["prefs"], "key": "tone", "value": {"is": "plain"}}`)

		c.OK("POST "+finishedThread+"/runs/wait", `{"assistant_id": "`+assistantID+`", "input": {"trail": ["start"]}, "metadata": {"try": 1}}`)
		c.OK("POST "+finishedThread+"/runs/wait", repeatedRun)
		c.OK("POST "+interruptedThread+"/runs/wait", `{"assistant_id": "asking", "input": {"trail": ["start"]}}`)
		c.OK("POST "+queuedThread+"/runs", `{"assistant_id": "slow", "input": {"trail": ["cut off"]}, "context": {"n":1}}`)
		c.OK("POST "+queuedThread+"/runs", `{"assistant_id": "slow", "input": {"trail": ["queued"]}, "context": {"n":2}, "after_seconds": 60}`)
		c.OK("POST "+rollbackThread+"/runs/wait", `{"assistant_id": "stuck", "input": {"trail": ["start"]}}`)
		c.OK("POST "+rollbackThread+"/runs", `{"assistant_id": "stuck", "command": {"resume": "regretted"}}`)
		c.OK("POST "+cronThread+"/runs/crons", `{"assistant_id": "`+assistantID+`", "schedule": "@every 8760h", "timezone": "UTC",
			"input": {"trail": ["yearly"]}, "metadata": {"why": "audit"}}`)
		<-stalled
		<-stalled
	})
}

// runsOf returns the paths of a thread's runs, and what the server says of them, oldest first.
func runsOf(c *servertest.Client, thread string) (paths []string, runs []any) {
	for _, run := range c.OK("GET "+thread+"/runs", nil).([]any) {
		paths = append([]string{thread + "/runs/" + servertest.At(run, "run_id").(string)}, paths...)
		runs = append([]any{run}, runs...)
	}
	return paths, runs
}

func checkServer(t *testing.T, db database) {
	var w work
	c := serve(t, db, &w, func(context.Context) error { return nil }, untilCancelled)
	checkAssistant(t, c)
	checkFinishedRuns(t, c)
	checkUnfinishedRuns(t, c)
	checkCron(t, c)

	assertHolds(t, `{"value": {"is": "plain"}}`, c.OK("GET /store/items?namespace=prefs&key=tone", nil))
	assert.Equal(t, http.StatusNotFound, c.With("User", "bob").Do("GET "+finishedThread, nil).Status)
	assert.Equal(t, []string{"after", `draft for ada with {"tone":"plain"}`, "first"}, w.sorted())
}

func checkAssistant(t *testing.T, c *servertest.Client) {
	assertHolds(t, `[{"assistant_id": "`+assistantID+`", "graph_id": "editor", "version": 1, "name": "Plain", "description": "Edits.",
		"context": {"tone": "plain"}, "config": {"tags": ["a"]}, "metadata": {"team": "blue"}}]`,
		c.OK("POST /assistants/search", `{"metadata": {"team": "blue"}}`))
	assertHolds(t, `[{"version": 2, "name": "Grand", "context": {"tone": "grand"}}, {"version": 1, "name": "Plain"}]`,
		c.OK("POST /assistants/"+assistantID+"/versions", `{}`))
	assertHolds(t, `{"version": 3}`, c.OK("PATCH /assistants/"+assistantID, `{"name": "Third"}`))
}

func checkFinishedRuns(t *testing.T, c *servertest.Client) {
	final := `{"trail": ["start", "checked", "again", "checked"], "essay": "` + long + `3", "pages": {"3": "3"}, "chat": [{"type": "ai"}, {"type": "ai"}]}`
	assertHolds(t, `[{"status": "idle", "values": `+final+`}]`, c.OK("POST /threads/search", `{"metadata": {"path": "`+finishedThread+`"}}`))
	c.OK("POST "+finishedThread+"/runs/wait", repeatedRun)
	paths, runs := runsOf(c, finishedThread)
	require.Len(t, runs, 2, "the repeated key must name the stored run")
	assertHolds(t, `[{"status": "success", "assistant_id": "`+assistantID+`", "metadata": {"try": 1}, "multitask_strategy": "enqueue"}, {"status": "success"}]`, runs)

	// The second run's events are changes to a checkpoint of the first.
	events := c.Stream("GET "+paths[1]+"/stream?stream_mode=values,updates,custom,messages-tuple,tasks,checkpoints", nil).All()
	assertHolds(t, `[
		{"trail": ["start", "checked", "again"], "essay": "`+long+`1", "pages": {"1": "1"}},
		{"trail": ["start", "checked", "again"], "essay": "`+long+`3", "hint": "soon gone"},
		`+final+`]`, servertest.Named(events, "values"))
	assertHolds(t, `[{"draft": {"hint": "soon gone"}}, {"check": {"trail": ["checked"]}}]`, servertest.Named(events, "updates"))
	assertHolds(t, `["drafting"]`, servertest.Named(events, "custom"))
	assertHolds(t, `[{"name": "draft"}, {"name": "draft"}, {"name": "check"}, {"name": "check", "result": {"trail": ["checked"]}}]`, servertest.Named(events, "tasks"))
	assertHolds(t, `[{"next": ["__start__"]}, {"next": ["draft"]}, {"next": ["check"]}, {"next": [], "values": `+final+`}]`, servertest.Named(events, "checkpoints"))
	assertHolds(t, `[{"content": "[]"}, {"langgraph_node": "draft"}]`, servertest.At(servertest.Named(events, "messages"), 0))
	assert.NotContains(t, servertest.At(servertest.Named(events, "values"), -1), "hint")
	assert.Equal(t, servertest.Object{"3": "3"}, servertest.At(servertest.Named(events, "values"), -1, "pages"))
}

func checkUnfinishedRuns(t *testing.T, c *servertest.Client) {
	const asking = `{"values": {"trail": [%s]}, "tasks": [{"interrupts": [{"value": "Which way?"}]}]}`
	assertHolds(t, `{"status": "interrupted"}`, c.OK("GET "+interruptedThread, nil))
	assertHolds(t, fmt.Sprintf(asking, `"start", "before"`), c.OK("GET "+interruptedThread+"/state", nil))
	assertHolds(t, `{"trail": ["start", "before", "west", "after"]}`,
		c.OK("POST "+interruptedThread+"/runs/wait", `{"assistant_id": "asking", "command": {"resume": "west"}}`))

	paths, _ := runsOf(c, queuedThread)
	require.Len(t, paths, 2)
	assertHolds(t, `{"trail": ["cut off", "first", "{\"n\":1}", "queued", "first", "{\"n\":2}"]}`, c.OK("GET "+paths[1]+"/join", nil))
	assertHolds(t, `[{"first": {"trail": ["first"]}}, {"stall": {"trail": ["{\"n\":1}"]}}]`,
		servertest.Named(c.Stream("GET "+paths[0]+"/stream?stream_mode=updates", nil).All(), "updates"))

	// What a rollback restores is among the stored events.
	assertHolds(t, `{"values": {"trail": ["start", "regretted"]}}`, c.OK("GET "+rollbackThread+"/state", nil))
	paths, _ = runsOf(c, rollbackThread)
	require.Len(t, paths, 2)
	c.OK("POST "+paths[1]+"/cancel?action=rollback&wait=true", nil)
	assertHolds(t, fmt.Sprintf(asking, `"start"`), c.OK("GET "+rollbackThread+"/state", nil))
}

func checkCron(t *testing.T, c *servertest.Client) {
	assertHolds(t, `[{"assistant_id": "`+assistantID+`", "schedule": "@every 8760h", "timezone": "UTC", "enabled": true, "metadata": {"why": "audit"}}]`,
		c.OK("POST /runs/crons/search", `{}`))
	var paths []string
	for deadline := time.Now().Add(time.Minute); len(paths) == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		paths, _ = runsOf(c, cronThread)
	}
	require.Len(t, paths, 1, "the missed times make one run")
	assertHolds(t, `{"trail": ["yearly", "checked"]}`, c.OK("GET "+paths[0]+"/join", nil))
}

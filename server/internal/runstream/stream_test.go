package runstream_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server/internal/runstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	object = servertest.Object
	event  = servertest.Event
)

var at, say, named = servertest.At, servertest.Say, servertest.Named

func start(t *testing.T) (c *servertest.Client, thread string) {
	c = servertest.Start(t, servertest.Scripted(t))
	return c, c.Thread()
}

func release(c *servertest.Client, key string) {
	c.OK("PUT /store/items", object{"namespace": []string{"notes"}, "key": key, "value": object{}})
}

func toolStarts(e event) bool { return at(e.Data, "event") == "on_tool_start" }

// each returns the part of every item that path leads to.
func each(items []any, path ...any) (parts []any) {
	for _, item := range items {
		parts = append(parts, at(item, path...))
	}
	return parts
}

func TestEachModeShowsItsOwnEvents(t *testing.T) {
	c := servertest.Start(t, servertest.Scripted(t))
	for _, test := range []struct {
		mode, name string
		path, want []any
	}{
		{"values", "values", []any{"messages", -1, "content"}, []any{"hi", "You said: hi"}},
		{"messages-tuple", "messages", []any{0, "content"}, []any{"You ", "said: ", "hi", ""}},
		{"messages-tuple", "messages", []any{0, "chunk_position"}, []any{nil, nil, nil, "last"}},
		{"messages-tuple", "messages", []any{1, "langgraph_node"}, []any{"model"}},
		{"messages", "messages/partial", []any{0, "content"}, []any{"You ", "You said: ", "You said: hi"}},
		{"messages", "messages/complete", []any{0, "content"}, []any{"You said: hi"}},
		{"updates", "updates", []any{"model", "messages", 0, "content"}, []any{"You said: hi"}},
		{"tasks", "tasks", []any{"input", "messages", 0, "content"}, []any{"hi", nil}},
		{"tasks", "tasks", []any{"result", "messages", 0, "type"}, []any{nil, "ai"}},
		{"checkpoints", "checkpoints", []any{"next", 0}, []any{"model", nil}},
		{"debug", "debug", []any{"type"}, []any{"task", "task_result", "checkpoint"}},
		{"events", "events", []any{"event"}, []any{"on_chat_model_stream", "on_chat_model_end", "on_chain_end"}},
	} {
		events := c.Stream("POST /runs/stream", say("hi", "stream_mode", test.mode)).All()
		got := each(named(events, test.name), test.path...)
		assert.Equal(t, test.want, got[max(0, len(got)-len(test.want)):], "the last of %s %v", test.name, test.path)
		assert.Equal(t, "metadata", events[0].Name)
		assert.Equal(t, object{"run_id": at(events[0].Data, "run_id"), "status": "success"}, events[len(events)-1].Data)
		for _, e := range events[1 : len(events)-1] {
			assert.True(t, strings.HasPrefix(e.Name, strings.TrimSuffix(test.mode, "-tuple")), "%s in %s", e.Name, test.mode)
		}
	}
}

func TestSubgraphsShowOnlyIfAskedFor(t *testing.T) {
	c := servertest.Start(t, servertest.Scripted(t))
	names := func(query string, subgraphs bool) (names []string) {
		body := object{"assistant_id": "essay", "input": object{"topic": "tea"}, "stream_mode": []string{"updates", "custom", "lifecycle"}, "stream_subgraphs": subgraphs}
		for _, e := range c.Stream("POST /runs/stream"+query, body).All() {
			name, _, _ := strings.Cut(e.Name, ":") // the task's id follows
			names = append(names, name)
		}
		return names
	}
	assert.Equal(t, []string{"metadata", "custom", "updates", "lifecycle|review", "updates", "lifecycle|review", "end"}, names("", false))
	assert.Equal(t, []string{"metadata", "custom", "updates", "lifecycle|review", "updates|review", "updates", "lifecycle|review", "end"}, names("", true))
}

func TestNamespaceChoosesOneConversation(t *testing.T) {
	c, thread := start(t)
	first := c.Stream("POST "+thread+"/runs/stream?namespace=", say("delegate red | blue", "stream_mode", []string{"values", "lifecycle"}, "stream_subgraphs", true))
	var children []string
	for _, e := range first.All() {
		assert.NotContains(t, e.Name, "values|")
		if at(e.Data, "event") == "started" {
			assert.NotEmpty(t, at(e.Data, "tool_call_id"))
			children = append(children, strings.TrimPrefix(e.Name, "lifecycle|"))
		}
	}
	require.Len(t, children, 2)
	child := c.Stream("GET "+first.Header.Get("Content-Location")+"/stream?namespace="+children[0], nil)
	events := child.All()
	assert.Equal(t, events[1:], c.With("Last-Event-ID", events[0].ID).Stream("GET "+child.Header.Get("Location"), nil).All())
	assert.Len(t, named(events, "values|"+children[0]), len(events)-2)
	assert.Greater(t, len(events), 2)
}

func TestRejoiningAtAnyEventGivesExactlyTheRest(t *testing.T) {
	c, thread := start(t)
	c.OK("POST "+thread+"/runs/wait", say("earlier"))
	live := c.Stream("POST "+thread+"/runs/stream", say("delegate think", "stream_mode", runstream.Modes, "stream_subgraphs", true))
	events, again := live.All(), "GET "+live.Header.Get("Location")
	for i := 0; i < len(events)-1; i += 1 + i/20 {
		require.Equal(t, events[i+1:], c.With("Last-Event-ID", events[i].ID).Stream(again, nil).All(), "after %s", events[i].ID)
	}

	// An id keeps its place among other modes.
	i := slices.IndexFunc(events, func(e event) bool { return e.Name == "messages" })
	rest := c.With("Last-Event-ID", events[i].ID).Stream(again+"?stream_mode=messages", nil).All()
	assert.Equal(t, named(events[i:], "messages/partial"), named(rest, "messages/partial"))
}

func TestJoiningAtACheckpointSkipsWhatItHolds(t *testing.T) {
	c, thread := start(t)
	live := c.Stream("POST "+thread+"/runs/stream", say("recall it", "stream_mode", []string{"messages-tuple", "tools"}))
	live.Until(toolStarts)
	head := at(c.OK("GET "+thread+"/state", nil), "checkpoint", "checkpoint_id")
	joined := c.Stream(fmt.Sprintf("GET %s?checkpoint_id=%s", live.Header.Get("Location"), head), nil)
	release(c, "it")
	assert.Equal(t, []any{"{}", "Done: ", "{}", ""}, each(named(joined.All(), "messages"), 0, "content"))
}

func TestAStreamContinuesAfterARestart(t *testing.T) {
	config := servertest.Scripted(t)
	c := servertest.Start(t, config)
	live := c.Stream("POST "+c.Thread()+"/runs/stream", say("recall it", "stream_mode", []string{"updates", "tools"}, "on_disconnect", "cancel"))
	events := live.Until(toolStarts)
	c.Stop()
	require.Empty(t, live.All())
	require.Error(t, live.Err, "only a broken connection makes a client come back")

	c = servertest.Start(t, config)
	release(c, "it")
	rest := c.With("Last-Event-ID", events[len(events)-1].ID).Stream("GET "+live.Header.Get("Location"), nil).All()
	assert.Equal(t, []any{true}, each(named(rest, "metadata"), "restarted"))
	assert.Equal(t, []any{nil, "Done: {}"}, each(named(rest, "updates"), "model", "messages", 0, "content"))
	assert.Equal(t, append(events, rest...), c.Stream("GET "+live.Header.Get("Location"), nil).All())
}

func TestAFailureComesBeforeTheEnd(t *testing.T) {
	c, thread := start(t)
	events := c.Stream("POST "+thread+"/runs/stream", say("fail")).All()
	failure, end := events[len(events)-2], events[len(events)-1]
	assert.Equal(t, "error", failure.Name)
	assert.Contains(t, at(failure.Data, "message"), "told to fail")
	assert.Equal(t, "error", at(end.Data, "status"))
}

func TestARunCancelledInTheQueueEndsItsStream(t *testing.T) {
	c, thread := start(t)
	live := c.Stream("POST "+thread+"/runs/stream", say("hi", "after_seconds", 3600))
	c.OK("POST "+live.Header.Get("Content-Location")+"/cancel", nil)
	assert.Equal(t, []any{"interrupted"}, each(named(live.All(), "end"), "status"))
}

func TestBadCursorsAndModesAreRefused(t *testing.T) {
	c, thread := start(t)
	live := c.Stream("POST "+thread+"/runs/stream", say("hi"))
	events, again := live.All(), "GET "+live.Header.Get("Location")
	for _, id := range []string{"7", "x-1", "1-70000", "9007199254740992-1"} {
		c.With("Last-Event-ID", id).Refused(http.StatusUnprocessableEntity, "not the id of an event", again, nil)
	}
	c.Refused(http.StatusUnprocessableEntity, "stream_mode", again+"?stream_mode=tokens", nil)
	c.Refused(http.StatusUnprocessableEntity, "stream_mode", "GET "+thread+"/stream?stream_mode=state_update", nil)
	other := c.Stream("POST "+thread+"/runs/stream", say("hi")).Header.Get("Location")
	c.With("Last-Event-ID", events[1].ID).Refused(http.StatusUnprocessableEntity, "has no event", "GET "+other, nil)
}

func TestExpiredEventsAreRefusedAndNotSkipped(t *testing.T) {
	config := servertest.Scripted(t)
	config.Limits.Retention = time.Nanosecond
	c := servertest.Start(t, config)
	thread := c.Thread()
	live := c.Stream("POST "+thread+"/runs/stream", say("recall it", "stream_mode", "tools"))
	c = c.With("Last-Event-ID", live.Until(toolStarts)[1].ID)
	release(c, "it")
	for c.Do("GET "+live.Header.Get("Location"), nil).Status == http.StatusOK {
		time.Sleep(20 * time.Millisecond) // the sweep gives no signal
	}
	c.Refused(http.StatusGone, "no longer kept", "GET "+live.Header.Get("Location"), nil)
	c.Refused(http.StatusGone, "no longer kept", "GET "+thread+"/stream", nil)
}

func runDone(e event) bool { return at(e.Data, "status") == "run_done" }

func TestAThreadsStreamFollowsEachRunInItsOwnModes(t *testing.T) {
	c, thread := start(t)
	c.OK("POST "+thread+"/runs/wait", say("earlier"))
	following, lifecycle := c.Stream("GET "+thread+"/stream", nil), c.Stream("GET "+thread+"/stream?stream_mode=lifecycle", nil)
	one := at(c.OK("POST "+thread+"/runs", say("one", "stream_mode", "messages-tuple")), "run_id")
	first := following.Until(runDone)
	assert.Equal(t, []any{one, one}, each(named(first, "metadata"), "run_id"))
	assert.Len(t, named(first, "messages"), len(first)-2)
	assert.Len(t, lifecycle.Until(runDone), 2)

	c.OK("POST "+thread+"/runs", say("two"))
	second := following.Until(runDone)
	assert.Len(t, named(second, "values"), len(second)-2)

	c.OK(fmt.Sprintf("DELETE %s/runs/%s", thread, one), nil)
	rejoined := c.With("Last-Event-ID", first[len(first)-1].ID).Stream("GET "+following.Header.Get("Location"), nil)
	assert.Equal(t, second, rejoined.Until(runDone))

	c.OK("DELETE "+thread, nil)
	assert.Equal(t, []any{"StreamError"}, each(named(following.All(), "error"), "error"))
}

func TestAThreadsStreamHasAnIDBeforeItsFirstEvent(t *testing.T) {
	c, thread := start(t)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.URL+thread+"/stream", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	var id string
	_, err = fmt.Fscanf(response.Body, "id: %s\n", &id)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	missed := c.OK("POST "+thread+"/runs/wait", say("hi"))
	values := named(c.With("Last-Event-ID", id).Stream("GET "+thread+"/stream", nil).Until(runDone), "values")
	assert.Equal(t, missed, at(values, -1))
}

func TestARunThatEndsInTheDrainIsStreamedToItsEnd(t *testing.T) {
	config := servertest.Scripted(t)
	config.Limits.Drain = time.Minute
	c := servertest.Start(t, config)
	live := c.Stream("POST /runs/stream", say("recall it", "stream_mode", []string{"tools", "values"}))
	live.Until(toolStarts)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(c.Stop)
	for c.Do("GET /ok", nil).Status == http.StatusOK {
		time.Sleep(time.Millisecond)
	}
	release(c, "it")
	assert.Equal(t, []any{"success"}, each(named(live.All(), "end"), "status"))
}

package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

var everyMode = []string{"values", "updates", "messages", "messages-tuple", "custom", "tasks", "checkpoints", "debug", "events", "tools", "lifecycle"}

func TestAStreamResumesAfterAnyEvent(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, server.Config{})
	thread := c.Thread()
	c.OK("POST "+thread+"/runs/wait", servertest.Say("write a base"))
	live := c.Stream("POST "+thread+"/runs/stream", servertest.Say("delegate write it", "stream_subgraphs", true, "stream_mode", []string{"values", "updates", "messages-tuple"}))
	events, again := live.All(), "GET "+live.Header.Get("Location")
	require.Equal(t, "end", events[len(events)-1].Name)
	require.Equal(t, at(c.OK("GET "+thread+"/state", nil), "values"), at(servertest.Named(events, "values"), -1))
	c.OK("POST "+thread+"/runs/wait", servertest.Say("a later run"))
	require.Equal(t, events, c.Stream(again, nil).All())
	for i, e := range events {
		require.Equal(t, events[i+1:], append([]servertest.Event{}, c.With("Last-Event-ID", e.ID).Stream(again, nil).All()...), e.ID)
	}
	c.With("Last-Event-ID", "99999999999-1").Refused(422, "no event", again, nil)
}

func TestLeavingCancelsARunOnlyIfAsked(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	leave := func(route string, body object) string {
		events := f.Stream("POST "+f.Thread()+route, body)
		<-f.blocked
		events.Close()
		return events.Header.Get("Content-Location")
	}
	kept := leave("/runs/stream", do("block"))
	for _, route := range []string{"/runs/stream", "/runs/wait"} {
		run := leave(route, do("block", "on_disconnect", "cancel"))
		f.OK("GET "+run+"/join", nil)
		require.Equal(t, "interrupted", f.status(run))
	}
	f.proceed <- struct{}{}
	require.Equal(t, "close block", at(f.OK("GET "+kept+"/join", nil), "entries", -1))
}

func TestAClientThatStopsReadingStallsNothingAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := serve(t, inMemory(server.Config{}))
	thread := f.Thread()
	slow := f.Stream("POST "+thread+"/runs/stream", do("flood", "stream_mode", "custom"))
	require.Equal(t, "open flood, close flood, open b, close b", joined(at(f.OK("POST "+thread+"/runs/wait", do("b")), "entries")))
	require.Len(t, servertest.Named(slow.All(), "custom"), floodEvents)
}

func TestAStreamDoesNotFollowAnIDToItsNextOwner(t *testing.T) {
	t.Parallel()
	f := serve(t, inMemory(server.Config{Authenticate: byHeader}))
	ann, bob := f.as("ann"), f.as("bob")
	ann.OK("POST /threads/t/runs/wait", do("flood", "if_not_exists", "create", "stream_mode", []string{"custom", "updates"}))
	stalled := ann.With("Last-Event-ID", "-").Stream("GET /threads/t/stream", nil)
	stalled.Next()
	ann.OK("DELETE /threads/t", nil)
	bob.OK("POST /threads/t/runs/wait", do("drip", "if_not_exists", "create"))
	events := stalled.Until(func(e servertest.Event) bool {
		return e.Name == "error" || at(e.Data, "close", "entries", 0) == "close drip"
	})
	require.Contains(t, at(events[len(events)-1].Data, "message"), "no thread")
}

func TestRetentionDropsEventsAndStatelessThreads(t *testing.T) {
	t.Parallel()
	config := onFile(t, "")
	config.Limits.Retention = 200 * time.Millisecond
	f := serve(t, config)
	thread, stateless := f.Thread(), f.start("", do("a"))
	old := f.start(thread, do("a"))
	live := f.block(thread)
	until(t, func() bool { return f.Do("GET "+old+"/stream", nil).Status == http.StatusGone })
	require.Equal(t, "success", f.status(old))
	events := f.Stream("GET "+live+"/stream", nil).Until(func(e servertest.Event) bool { return at(e.Data, "entries", 2) != nil })
	require.Equal(t, "open a, close a, open block", joined(at(events[len(events)-1].Data, "entries")), "a run under way keeps its events")

	f.proceed <- struct{}{}
	until(t, func() bool {
		batches, err := tables.Of(config.Tables).Batches(t.Context(), idOf(thread), 0, 1)
		require.NoError(t, err)
		return len(batches) == 0 && f.Do("GET "+stateless, nil).Status == http.StatusNotFound
	})
	require.Equal(t, "close block", at(f.OK("GET "+live+"/join", nil), "entries", -1))
	f.OK("DELETE "+thread, nil)
	until(t, func() bool { return stored(t, config) == "" })
}

package server_test

import (
	"bytes"
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/state"
)

func TestAPanicsStackGoesOnlyToTheLog(t *testing.T) {
	t.Parallel()
	brittle := state.Reduce("brittle", reducers.Func(func(_, _ string) (string, error) { panic("reducer broke") }))
	g := graph.New[ledger](order, brittle)
	g.AddNode("break", func(context.Context, ledger) (graph.Command, error) { panic("node broke") })
	g.AddEdge(graph.Start, "break")
	app, err := g.Compile(graph.Config{})
	require.NoError(t, err)
	var log bytes.Buffer
	c := servertest.Start(t, server.Config{Graphs: map[string]graph.Runnable{"ledger": app}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	thread := c.Thread()
	for _, shown := range []string{
		c.Do("POST "+thread+"/runs/stream", do("x", "stream_mode", everyMode)).Body,
		c.Do("POST "+thread+"/runs/wait", do("x")).Body,
		c.Do("GET "+thread+"/runs", nil).Body,
		c.Do("GET "+thread+"/state", nil).Body,
		c.Do("POST "+thread+"/history", nil).Body,
	} {
		require.Contains(t, shown, "node broke")
		require.NotContains(t, shown, "panic_test.go")
	}
	c.Refused(500, "its log says why", "POST "+thread+"/state", object{"values": object{"brittle": "x"}, "as_node": "break"})
	c.Stop()
	require.Regexp(t, `node broke.*panic_test\.go`, log.String())
	require.Regexp(t, `reducer broke.*panic_test\.go`, log.String())
}

func TestAPanicInRunOptionsSkipsACronsRunAndSparesTheProcess(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	panicking := make(chan struct{}, 100)
	f := serve(t, server.Config{Logger: slog.New(slog.DiscardHandler), RunOptions: func(server.Run) ([]graph.Option, error) {
		if broken.Load() {
			panicking <- struct{}{}
			panic("hook broke")
		}
		return nil, nil
	}})
	f.OK("POST /runs/crons", do("a", "schedule", "@every 1s"))
	broken.Store(true)
	<-panicking
	f.Refused(500, "the server's log says why", "POST /runs", do("a"))
}

package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	checkpoints "github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/sqlite"
)

// childVariable holds the file from which this program serves, instead of testing.
const childVariable = "DEEPSTEP_TEST_SERVE"

// serveAsChild prints its address, and then the order of each run that blocks.
func serveAsChild(path string) error {
	db, err := checkpoints.Open(path, checkpoints.Config{})
	if err != nil {
		return err
	}
	app, err := newLedger(func(ctx context.Context, order string) error {
		fmt.Println(order)
		<-ctx.Done()
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	s, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"ledger": app}, Checkpointer: db, Tables: sqlite.New(db)})
	if err != nil {
		return err
	}
	listener, err := s.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the parent
		os.Exit(1)
	}()
	return s.Serve(context.Background(), listener)
}

func TestAcceptedRunsSurviveAKill(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "threads.db")
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+path), os.Stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	lines := bufio.NewScanner(out)
	require.True(t, lines.Scan())
	doomed := fixture{Client: servertest.Connect(t, "http://"+lines.Text())}

	thread := doomed.Thread()
	events := doomed.Stream("POST "+thread+"/runs/stream", do("block", "stream_mode", "updates", "on_disconnect", "cancel"))
	seen := events.Until(func(e servertest.Event) bool { return e.Name == "updates" })
	require.True(t, lines.Scan())
	queued := doomed.Stream("POST "+thread+"/runs/wait", do("who", "context", object{"kept": true}))
	fresh := doomed.start(doomed.Thread(), do("fresh"))
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Empty(t, append(events.All(), queued.All()...))
	require.Error(t, events.Err)
	require.Error(t, queued.Err)

	f := serve(t, onFile(t, path))
	resumed := f.With("Last-Event-ID", seen[len(seen)-1].ID).Stream("GET "+events.Header.Get("Location"), nil)
	f.proceed <- struct{}{}
	rest := resumed.All()
	require.Equal(t, []any{object{"close": object{"entries": []any{"close block"}}}}, servertest.Named(rest, "updates"))
	require.Equal(t, "success", at(servertest.Named(rest, "end"), 0, "status"))
	result := f.OK("GET "+queued.Header.Get("Location"), nil)
	require.Equal(t, "open block, close block, open who, close who", joined(at(result, "entries")))
	require.Equal(t, true, at(result, "caller", "Context", "kept"))
	require.Equal(t, "open fresh, close fresh", joined(at(f.OK("GET "+fresh+"/join", nil), "entries")))
}

func TestShutdownLetsRunsFinishAndLeavesTheQueue(t *testing.T) {
	t.Parallel()
	config := onFile(t, "")
	config.Limits.Drain = time.Hour
	f := serve(t, config)
	thread := f.Thread()
	run := f.block(thread)
	events, queued := f.Stream("GET "+run+"/stream", nil), f.start(thread, do("b"))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.Stop()
	}()
	until(t, func() bool { return f.Do("GET /ok", nil).Status == http.StatusServiceUnavailable })
	f.Refused(503, "try again", "POST /runs", do("c"))
	require.Equal(t, "running", f.status(run))
	f.proceed <- struct{}{}
	require.Equal(t, "success", at(servertest.Named(events.All(), "end"), 0, "status"))
	<-stopped

	require.Equal(t, "open block, close block, open b, close b", joined(at(serve(t, config).OK("GET "+queued+"/join", nil), "entries")))
}

func TestARunThatOutlastsTheDrainContinuesAtTheNextStart(t *testing.T) {
	t.Parallel()
	config := onFile(t, "")
	f := serve(t, config)
	events := f.Stream("POST "+f.Thread()+"/runs/stream", do("block", "on_disconnect", "cancel"))
	<-f.blocked
	f.Stop()
	require.Empty(t, servertest.Named(events.All(), "end"))
	require.Error(t, events.Err, "a clean end would look like the run's")

	f = serve(t, config)
	f.proceed <- struct{}{}
	require.Equal(t, "open block, close block", joined(at(f.OK("GET "+events.Header.Get("Content-Location")+"/join", nil), "entries")))
}

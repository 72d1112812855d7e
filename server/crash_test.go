package server_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// fuse lets so many writes reach a database, and no more, as if the process had died.
type fuse struct {
	mu    sync.Mutex
	left  int
	blown chan struct{}
}

func (f *fuse) write(fn func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left--; f.left >= 0 {
		return fn()
	} else if f.left == -1 {
		close(f.blown)
	}
	return errors.New("the process is dead")
}

type fusedTables struct {
	tables.Tables
	*fuse
	// done receives when a run has ended.
	done chan struct{}
}

func (f fusedTables) Change(ctx context.Context, lock string, fn func(tables.Tx) error) error {
	return f.write(func() error {
		err := f.Tables.Change(ctx, lock, fn)
		if busy, _ := f.Count(ctx, tables.Query{Kind: "thread", Statuses: []string{"busy"}}); busy == 0 {
			f.done <- struct{}{}
		}
		return err
	})
}

type fusedSaver struct {
	checkpoint.Saver
	*fuse
}

func (f fusedSaver) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	lease, err := f.Saver.Acquire(ctx, thread)
	return fusedLease{lease, f.fuse}, err
}

// fusedLease can always be released, which saves waiting for it to lapse.
type fusedLease struct {
	checkpoint.Lease
	*fuse
}

func (f fusedLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	return f.write(func() error { return f.Lease.Commit(ctx, batch) })
}

// story is what a run's client sees, without the ids that differ between runs.
type story struct {
	Status, Result, Saved string
	// Updates holds the messages of all updates, and Questions counts the root's interrupts.
	Updates   string
	Questions int
}

func TestACrashAtAnyWriteChangesNothingForAClient(t *testing.T) {
	t.Parallel()
	agent, err := servertest.Agent(graph.Config{})
	require.NoError(t, err)
	for name, bodies := range map[string][2]object{
		"sub-agent":    {servertest.Say("hello"), servertest.Say("delegate write it")},
		"question":     {servertest.Say("hello"), servertest.Say("delegate publish it")},
		"answer":       {servertest.Say("delegate publish it"), servertest.Approve()},
		"static pause": {servertest.Say("hello"), servertest.Say("write it", "interrupt_before", "tools")},
		"failure":      {servertest.Say("hello"), servertest.Say("fail")},
		"fork":         {servertest.Say("write it"), servertest.Say("instead", "checkpoint_id", "2")},
	} {
		t.Run(name, func(t *testing.T) {
			want, _ := crashAfter(t, agent, 1000, bodies)
			for writes, crashed := 1, true; crashed; writes++ {
				var got story
				got, crashed = crashAfter(t, agent, writes, bodies)
				require.Equal(t, want, got, "after %d writes", writes)
			}
		})
	}
}

// crashAfter runs the first body, and cuts the second off for a new server to finish.
func crashAfter(t *testing.T, agent graph.Runnable, writes int, bodies [2]object) (s story, crashed bool) {
	config := server.Config{
		Graphs: map[string]graph.Runnable{"agent": agent}, Checkpointer: checkpoint.NewMemory(), Tables: tables.Hide(tables.NewMemory()), Logger: slog.New(slog.DiscardHandler),
	}
	c := servertest.Start(t, config)
	thread := c.Thread()
	c.OK("POST "+thread+"/runs/wait", bodies[0])
	c.Stop()

	doomed, f, done := config, &fuse{left: writes, blown: make(chan struct{})}, make(chan struct{}, 1)
	doomed.Checkpointer, doomed.Tables = fusedSaver{config.Checkpointer, f}, tables.Hide(fusedTables{tables.Of(config.Tables), f, done})
	c = servertest.Start(t, doomed)
	bodies[1]["stream_subgraphs"] = true
	run := fixture{Client: c}.start(thread, bodies[1])
	select {
	case <-f.blown:
		crashed = true
	case <-done:
	}
	c.Stop()

	c = servertest.Start(t, config)
	defer c.Stop()
	result := c.OK("GET "+run+"/join", nil)
	s.Status = at(c.OK("GET "+run, nil), "status").(string) + " " + at(c.OK("GET "+thread, nil), "status").(string)
	s.Result, s.Questions = joined(at(result, "messages"), "content"), len(listOf(at(result, "__interrupt__")))
	s.Saved = joined(at(c.OK("GET "+thread+"/state", nil), "values", "messages"), "content")
	for _, e := range c.Stream("GET "+run+"/stream?stream_mode=updates", nil).All() {
		updates, _ := e.Data.(object)
		for node, update := range updates {
			for _, message := range listOf(at(update, "messages")) {
				s.Updates += strings.Repeat(">", strings.Count(e.Name, "|")) + node + ": " + at(message, "content").(string) + "\n"
			}
		}
		if e.Name == "updates" {
			s.Questions += len(listOf(at(updates, "__interrupt__")))
		}
	}
	return s, crashed
}

func TestARollbackSurvivesACrashAtAnyWrite(t *testing.T) {
	t.Parallel()
	for writes, crashed := 0, true; crashed; writes++ {
		config := inMemory(server.Config{Logger: slog.New(slog.DiscardHandler)})
		doomed, cut, done := config, &fuse{left: 1000, blown: make(chan struct{})}, make(chan struct{}, 2)
		doomed.Checkpointer, doomed.Tables = fusedSaver{config.Checkpointer, cut}, tables.Hide(fusedTables{tables.Of(config.Tables), cut, done})
		f := serve(t, doomed)
		f.OK("POST /threads/t/runs/wait", do("ask", "if_not_exists", "create"))
		<-done
		history, run := f.OK("POST /threads/t/history", nil), f.block("/threads/t")
		// Once its events are stored, the next write is the cancellation itself.
		f.Stream("GET "+run+"/stream?stream_mode=tasks", nil).Until(func(e servertest.Event) bool { return at(e.Data, "name") == "close" })
		cut.mu.Lock()
		cut.left = 2 + writes // one more, for a task's start that is stored late
		cut.mu.Unlock()
		f.OK("POST "+run+"/cancel?action=rollback", nil)
		select {
		case <-cut.blown:
		case <-done:
			crashed = false
		}
		f.Stop()

		f = serve(t, config)
		until(t, func() bool { return f.status("/threads/t") == "interrupted" })
		require.Equal(t, history, f.OK("POST /threads/t/history", nil))
		f.Stop()
	}
}

func TestARunThatKeepsCrashingFails(t *testing.T) {
	t.Parallel()
	config := inMemory(server.Config{Logger: slog.New(slog.DiscardHandler)})
	f := serve(t, config)
	run := f.block(f.Thread())
	f.Stop()
	// Each start gets as far as claiming the run. The first finds it suspended, not cut off.
	for range 10 {
		doomed, cut := config, &fuse{left: 1, blown: make(chan struct{})}
		doomed.Tables = tables.Hide(fusedTables{tables.Of(config.Tables), cut, nil})
		f = serve(t, doomed)
		<-cut.blown
		f.Stop()
	}
	require.Contains(t, at(serve(t, config).OK("GET "+run+"/join", nil), "__error__", "message"), "cut off 10 times")
}

// garbledTables has events that do not decode, and signals each reading of them.
type garbledTables struct {
	tables.Tables
	read chan struct{}
}

func (g garbledTables) Batches(_ context.Context, _ string, after int64, _ int) ([]tables.Batch, error) {
	g.read <- struct{}{}
	return []tables.Batch{{Last: after + 1, Data: []byte("garbage")}}, nil
}

func TestARunWhoseEventsAreDamagedFailsInTheEnd(t *testing.T) {
	t.Parallel()
	config := inMemory(server.Config{Logger: slog.New(slog.DiscardHandler)})
	f := serve(t, config)
	thread := f.Thread()
	run := f.block(thread)
	f.Stop()
	for range 11 {
		garbled, read := config, make(chan struct{}, 100)
		garbled.Tables = tables.Hide(garbledTables{tables.Of(config.Tables), read})
		f = serve(t, garbled)
		<-read
		f.Stop()
	}
	f = serve(t, config)
	require.Contains(t, at(f.OK("GET "+run+"/join", nil), "__error__", "message"), "could not be continued")
	require.Contains(t, at(f.OK("POST "+thread+"/runs/wait", do("next")), "entries"), "close next")
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/outage"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// outOfReach fails one call, once it is armed.
type outOfReach struct{ armed atomic.Bool }

func (o *outOfReach) fail() error {
	if o.armed.Swap(false) {
		return fmt.Errorf("%w at a private address", outage.Err)
	}
	return nil
}

type distantSaver struct {
	checkpoint.Saver
	*outOfReach
}

func (s distantSaver) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	lease, err := s.Saver.Acquire(ctx, thread)
	return distantLease{lease, s.outOfReach}, err
}

type distantLease struct {
	checkpoint.Lease
	*outOfReach
}

func (l distantLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	if err := l.fail(); err != nil {
		return err
	}
	return l.Lease.Commit(ctx, batch)
}

type distantTables struct {
	tables.Tables
	*outOfReach
}

func (t distantTables) Change(ctx context.Context, lock string, fn func(tables.Tx) error) error {
	if err := t.fail(); err != nil {
		return err
	}
	return t.Tables.Change(ctx, lock, fn)
}

func TestARunOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	var database outOfReach
	f := serve(t, server.Config{Checkpointer: distantSaver{checkpoint.NewMemory(), &database}, Tables: tables.Hide(tables.NewMemory()), Logger: slog.New(slog.DiscardHandler)})
	thread := f.Thread()
	run := f.block(thread)
	database.armed.Store(true)
	close(f.proceed)
	f.OK("GET "+run+"/join", nil)
	assert.Equal(t, "success", f.status(run))
	assert.Equal(t, "open block, close block", f.entries(thread))
}

func TestARequestInAnOutageIsWorthRepeating(t *testing.T) {
	t.Parallel()
	var database outOfReach
	f := serve(t, server.Config{Checkpointer: checkpoint.NewMemory(), Tables: tables.Hide(distantTables{tables.NewMemory(), &database}), Logger: slog.New(slog.DiscardHandler)})
	database.armed.Store(true)
	answer := f.Do("POST /threads", nil)
	assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
	assert.NotEmpty(t, answer.Header.Get("Retry-After"))
	assert.NotContains(t, answer.Body, "private")
}

// idleWorkers only notes the runs that it is told of.
type idleWorkers struct {
	jobs.Dispatcher
	told sync.Map
}

func (*idleWorkers) Check([]string) error { return nil }

func (w *idleWorkers) Dispatch(_ context.Context, job jobs.Job) error {
	w.told.Store(job.Run, true)
	return nil
}

func TestRepeatingARequestTellsTheWorkersAgain(t *testing.T) {
	t.Parallel()
	config, workers := onFile(t, ""), &idleWorkers{}
	config.Workers = jobs.Hide(workers)
	f := serve(t, config)
	thread, body := f.Thread(), do("it", "idempotency_key", "k")
	run := f.start(thread, body)
	workers.told.Clear()
	assert.Equal(t, run, f.start(thread, body))
	_, told := workers.told.Load(idOf(run))
	assert.True(t, told)
}

func TestAnOutageInRunOptionsDoesNotFailAnAcceptedRun(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	f := serve(t, server.Config{Logger: slog.New(slog.DiscardHandler), RunOptions: func(server.Run) ([]graph.Option, error) {
		if calls.Add(1) == 2 {
			return nil, outage.Err
		}
		return nil, nil
	}})
	assert.Equal(t, "open a, close a", joined(at(f.OK("POST /runs/wait", do("a")), "entries")))
}

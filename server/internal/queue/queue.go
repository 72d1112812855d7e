// Package queue keeps threads and their runs in the tables, and makes every change to
// them in one transaction. It runs nothing.
package queue

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// The kinds of row.
const (
	KindThread = "thread"
	KindRun    = "run"
	KindCron   = "cron"
	// A request is apart from its run since it is large, may hold secrets, and is
	// deleted when the run ends.
	kindRequest = "request"
)

// Queue is safe for concurrent use, and any number may share one set of tables.
type Queue struct {
	Tables tables.Tables
	// Retention is how long a run's events outlast it.
	Retention time.Duration
	// MaxQueued is the most unfinished runs on one thread.
	MaxQueued int

	mu       sync.Mutex
	watchers map[string]map[chan struct{}]bool
}

// Poll is how often a watcher must look for what another process has done.
const Poll = 500 * time.Millisecond

// Watch returns a channel that is signalled when this process changes the thread, its
// runs or its events.
func (q *Queue) Watch(thread string) (changed <-chan struct{}, stop func()) {
	signal := make(chan struct{}, 1)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.watchers == nil {
		q.watchers = map[string]map[chan struct{}]bool{}
	}
	if q.watchers[thread] == nil {
		q.watchers[thread] = map[chan struct{}]bool{}
	}
	q.watchers[thread][signal] = true
	return signal, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if delete(q.watchers[thread], signal); len(q.watchers[thread]) == 0 {
			delete(q.watchers, thread)
		}
	}
}

// Notify signals the thread's watchers.
func (q *Queue) Notify(thread string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for signal := range q.watchers[thread] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

// Follow passes on to the watchers what other processes do, until ctx ends or it fails.
func (q *Queue) Follow(ctx context.Context, listener tables.Listener) error {
	return listener.Listen(ctx, func(lock string) {
		if thread, ok := strings.CutPrefix(lock, Lock("")); ok {
			q.Notify(thread)
		}
	})
}

// Wait returns when changed is signalled, or else after Poll.
func Wait(ctx context.Context, changed <-chan struct{}) error {
	timer := time.NewTimer(Poll)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Lock names the lock for a thread's row, and for those of its runs and crons.
func Lock(thread string) string { return KindThread + " " + thread }

func (q *Queue) change(ctx context.Context, thread string, fn func(tables.Tx) error) error {
	defer q.Notify(thread)
	return q.Tables.Change(ctx, Lock(thread), fn)
}

// Missing reports whether err says that a thread or a run does not exist.
func Missing(err error) bool { return errors.Is(err, tables.ErrNotFound) }

// NotFound returns the error for a row that the caller cannot see. It is Missing.
func NotFound(kind, id string) error { return errors.Join(web.NotFound(kind, id), tables.ErrNotFound) }

// owned gives another owner's row the same error as one that does not exist.
func owned[T any](record tables.Record[T], err error, kind, id, owner string) (tables.Record[T], error) {
	if Missing(err) || (err == nil && owner != "" && owner != record.Owner) {
		return tables.Record[T]{}, NotFound(kind, id)
	}
	return record, err
}

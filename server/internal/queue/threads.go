package queue

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// The statuses of a thread, besides Interrupted and Failed.
const (
	Idle = "idle"
	Busy = "busy"
)

// Thread is a thread's row. One that is to be deleted, like a stateless run's, is
// Hidden, and its Due says when.
type Thread = tables.Record[ThreadBody]

// ThreadBody is what no query looks at.
type ThreadBody struct {
	// Graph is the graph that last wrote the thread.
	Graph string `json:"graph,omitempty"`
	// Rest is the thread's status when it is not busy.
	Rest string `json:"rest"`
	// Queue lists the unfinished runs, in order. Only the first can be running.
	Queue []string `json:"queue,omitempty"`
	// Runs and Attempts count those so far.
	Runs     int64 `json:"runs,omitempty"`
	Attempts int64 `json:"attempts,omitempty"`
	// Expired is the number up to which events have been dropped.
	Expired int64 `json:"expired,omitempty"`
}

// NewThread returns an idle thread that is not stored yet.
func NewThread(id, owner string, metadata map[string]any) Thread {
	now := time.Now().UTC()
	if metadata == nil {
		metadata = map[string]any{}
	}
	return Thread{
		Row:  tables.Row{Kind: KindThread, ID: id, Owner: owner, Status: Idle, Created: now, Updated: now, Metadata: metadata},
		Body: ThreadBody{Rest: Idle},
	}
}

// Thread returns a thread of owner's, or of anybody's if owner is empty.
func (q *Queue) Thread(ctx context.Context, owner, id string) (Thread, error) {
	thread, err := tables.Read[ThreadBody](q.Tables.Get(ctx, KindThread, id))
	return owned(thread, err, KindThread, id, owner)
}

func getThread(tx tables.Tx, owner, id string) (Thread, error) {
	thread, err := tables.Read[ThreadBody](tx.Get(KindThread, id))
	return owned(thread, err, KindThread, id, owner)
}

func putThread(tx tables.Tx, thread *Thread) error {
	if thread.Status = thread.Body.Rest; len(thread.Body.Queue) > 0 {
		thread.Status = Busy
	}
	return thread.Put(tx)
}

// ErrExists matches the error for a thread whose id is taken.
var ErrExists = errors.New("the thread exists")

// Taken returns the error for a thread whose id is taken.
func Taken(id string) error {
	return errors.Join(web.Conflict("a thread %.100q exists: choose another id", id), ErrExists)
}

// CreateThread stores a new thread.
func (q *Queue) CreateThread(ctx context.Context, thread Thread) error {
	return q.change(ctx, thread.ID, func(tx tables.Tx) error {
		if _, err := tx.Get(KindThread, thread.ID); err == nil {
			return Taken(thread.ID)
		} else if !Missing(err) {
			return err
		}
		return putThread(tx, &thread)
	})
}

// UpdateThread stores what edit makes of a thread. edit may run more than once.
func (q *Queue) UpdateThread(ctx context.Context, owner, id string, edit func(*Thread) error) (thread Thread, err error) {
	err = q.change(ctx, id, func(tx tables.Tx) (err error) {
		if thread, err = getThread(tx, owner, id); err != nil {
			return err
		}
		thread.Updated = time.Now().UTC()
		if err := edit(&thread); err != nil {
			return err
		}
		return putThread(tx, &thread)
	})
	return thread, err
}

// Occupied returns the error for a change that must wait for a thread's runs.
func Occupied(id string) error {
	return web.Conflict("thread %.100q is busy: wait for its runs to end, or cancel them", id)
}

// DeleteThread removes a thread that is not busy, with its runs, crons and events.
func (q *Queue) DeleteThread(ctx context.Context, id string) error {
	return q.change(ctx, id, func(tx tables.Tx) error {
		if thread, err := getThread(tx, "", id); err != nil {
			return err
		} else if thread.Status == Busy {
			return Occupied(id)
		}
		return errors.Join(tx.Delete(KindThread, id), tx.DeleteChildren(KindRun, id), tx.DeleteChildren(KindCron, id), tx.Trim(id, math.MaxInt64))
	})
}

// ExpireUpTo drops a thread's events up to the given number.
func (q *Queue) ExpireUpTo(ctx context.Context, id string, last int64) error {
	return q.change(ctx, id, func(tx tables.Tx) error {
		thread, err := getThread(tx, "", id)
		if err != nil {
			return err
		}
		thread.Body.Expired = max(thread.Body.Expired, last)
		return errors.Join(putThread(tx, &thread), tx.Trim(id, last))
	})
}

// SetGraph records which graph reads the thread, where clients look for it too.
func SetGraph(thread *Thread, graph string) {
	thread.Body.Graph, thread.Metadata["graph_id"] = graph, graph
}

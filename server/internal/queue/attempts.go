package queue

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/tables"
)

var (
	// ErrNotNext reports a run that is not at the head of its thread's queue.
	ErrNotNext = errors.New("the run is not the next on its thread")
	// ErrSuperseded reports an attempt whose run another has claimed since.
	ErrSuperseded = errors.New("a later attempt has taken over the run")
	// ErrRollback reports that a run must be rolled back before it can finish.
	ErrRollback = errors.New("the run is to be rolled back")
)

// Claim is one attempt at a run.
type Claim struct {
	Run     Run
	Request json.RawMessage
	// Rest is the status that the thread had before the run.
	Rest string
	// Born is when the thread was created, which tells it from an earlier one of its id.
	Born time.Time
}

// Claim starts an attempt, and fences off the earlier ones. The caller holds the
// thread's lease, which is how it knows that they are dead or stalled.
func (q *Queue) Claim(ctx context.Context, threadID, id string) (claim Claim, err error) {
	err = q.change(ctx, threadID, func(tx tables.Tx) error {
		thread, err := getThread(tx, "", threadID)
		if err != nil {
			return err
		} else if len(thread.Body.Queue) == 0 || thread.Body.Queue[0] != id {
			return ErrNotNext
		}
		run, err := getRun(tx, id)
		if err != nil {
			return err
		}
		request, err := tx.Get(kindRequest, id)
		if err != nil {
			return err
		}
		thread.Body.Attempts++
		if run.Body.Attempt = thread.Body.Attempts; run.Body.First == 0 {
			run.Body.First = run.Body.Attempt
		}
		if run.Status == Running {
			run.Body.Crashes++
		}
		run.Status, run.Updated = Running, time.Now().UTC()
		claim = Claim{Run: run, Request: request.Data, Rest: thread.Body.Rest, Born: thread.Created}
		return errors.Join(putThread(tx, &thread), run.Put(tx))
	})
	return claim, err
}

// fenced runs fn, and then stores batch, unless the attempt is no longer the run's.
func (q *Queue) fenced(ctx context.Context, c Claim, batch tables.Batch, fn func(tables.Tx, *Run) error) error {
	return q.change(ctx, c.Run.Parent, func(tx tables.Tx) error {
		run, err := getRun(tx, c.Run.ID)
		if Missing(err) || (err == nil && (run.Status != Running || run.Body.Attempt != c.Run.Body.Attempt)) {
			return ErrSuperseded
		}
		if err == nil {
			err = fn(tx, &run)
		}
		if err != nil || batch.Data == nil {
			return err
		}
		return tx.Append(run.Parent, batch)
	})
}

// Append stores an attempt's events.
func (q *Queue) Append(ctx context.Context, c Claim, batch tables.Batch) error {
	return q.fenced(ctx, c, batch, func(tables.Tx, *Run) error { return nil })
}

// Suspend stores an attempt's last events, and leaves the run for a later attempt.
func (q *Queue) Suspend(ctx context.Context, c Claim, batch tables.Batch) error {
	return q.fenced(ctx, c, batch, func(tx tables.Tx, run *Run) error {
		run.Status, run.Updated = Pending, time.Now().UTC()
		return run.Put(tx)
	})
}

// Outcome is how a run ended.
type Outcome struct {
	Status string   `json:"status"`
	Error  *Failure `json:"error,omitempty"`
	// Rest is the status that the run gave its thread, or empty if it changed nothing.
	// After a pause it is Interrupted.
	Rest string `json:"thread_status,omitempty"`
}

// Finish ends a run, in one transaction with its last events.
func (q *Queue) Finish(ctx context.Context, c Claim, outcome Outcome, batch tables.Batch) error {
	return q.fenced(ctx, c, batch, func(tx tables.Tx, run *Run) error {
		if run.Body.Cancel == Rollback && outcome.Status != RolledBack && outcome.Error != RollbackFailed {
			return ErrRollback
		}
		thread, err := getThread(tx, "", run.Parent)
		if err != nil {
			return err
		}
		if outcome.Rest != "" {
			thread.Body.Rest = outcome.Rest
			SetGraph(&thread, run.Body.Graph)
		}
		run.Body.Last, run.Body.Error = batch.Last, outcome.Error
		return errors.Join(q.end(tx, &thread, run, outcome.Status), putThread(tx, &thread))
	})
}

// RollbackFailed is the failure of a run that could not be undone.
var RollbackFailed = &Failure{Error: "RollbackError", Message: "the run could not be rolled back: the server's log says why"}

package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// The statuses of a run. One that pauses its thread is a Success; Interrupted means
// cancelled. One that is RolledBack is Hidden.
const (
	Pending     = "pending"
	Running     = "running"
	Success     = "success"
	Failed      = "error"
	Interrupted = "interrupted"
	RolledBack  = "rollback"
)

// What a new run does about those before it. Interrupt and Rollback are also the two
// ways to cancel.
const (
	Enqueue   = "enqueue"
	Reject    = "reject"
	Interrupt = "interrupt"
	Rollback  = "rollback"
)

// Run is a run's row. Its Parent is its thread, and its Owner that thread's. Its Due is
// when it was asked to stop or, once it has ended, when its events expire.
type Run = tables.Record[RunBody]

// RunBody is what no query looks at.
type RunBody struct {
	Assistant string `json:"assistant"`
	Graph     string `json:"graph"`
	Strategy  string `json:"strategy"`
	// Modes and Subgraphs are what a stream of the run shows unless told otherwise.
	Modes     []string `json:"modes,omitempty"`
	Subgraphs bool     `json:"subgraphs,omitempty"`
	// Answers lists the interrupts that the run answers, where the request names them.
	Answers []string `json:"answers,omitempty"`
	// NotBefore delays the run, and so those behind it.
	NotBefore time.Time `json:"not_before,omitzero"`

	// Cancel is Interrupt or Rollback, once either is asked for.
	Cancel string `json:"cancel,omitempty"`
	// First and Attempt are the thread's count of attempts at the run's first and
	// latest. They are zero until it starts.
	First   int64 `json:"first,omitempty"`
	Attempt int64 `json:"attempt,omitempty"`
	// Crashes counts the attempts that ended without a word.
	Crashes int `json:"crashes,omitempty"`
	// Last numbers the run's last event, once it has ended.
	Last  int64    `json:"last,omitempty"`
	Error *Failure `json:"error,omitempty"`
}

// Failure is why a run failed.
type Failure struct {
	Error   string `json:"error"`
	Message string `json:"message"`
}

// Ended reports whether the run has its final status.
func Ended(run Run) bool { return run.Status != Pending && run.Status != Running }

// Run returns a run of owner's, even a hidden one. The thread may be left empty.
func (q *Queue) Run(ctx context.Context, owner, thread, id string) (Run, error) {
	run, err := tables.Read[RunBody](q.Tables.Get(ctx, KindRun, id))
	if err == nil && thread != "" && thread != run.Parent {
		err = tables.ErrNotFound
	}
	return owned(run, err, KindRun, id, owner)
}

func getRun(tx tables.Tx, id string) (Run, error) {
	run, err := tables.Read[RunBody](tx.Get(KindRun, id))
	return owned(run, err, KindRun, id, "")
}

// Submission is a run to be queued.
type Submission struct {
	// Run needs its ID, its Parent, any Metadata, and the first part of its Body.
	Run Run
	// Request is kept for whoever executes the run.
	Request json.RawMessage
	// Owner is whom the thread must belong to, unless it is empty.
	Owner string
	// Create, if set, is stored if the thread does not exist.
	Create *Thread
}

// ErrSubmitted reports a run whose id has been accepted before.
var ErrSubmitted = errors.New("the run exists")

// Submit accepts a run. It also returns the earlier runs that must now be stopped.
func (q *Queue) Submit(ctx context.Context, s Submission) (run Run, stop []Run, err error) {
	err = q.change(ctx, s.Run.Parent, func(tx tables.Tx) error {
		run, stop = s.Run, nil
		if _, err := tx.Get(KindRun, run.ID); !Missing(err) {
			return cmp.Or(err, ErrSubmitted)
		}
		thread, err := s.thread(tx)
		if err != nil {
			return err
		}
		switch ahead := slices.Clone(thread.Body.Queue); {
		case len(ahead) > 0 && run.Body.Strategy == Reject:
			return Occupied(thread.ID)
		case run.Body.Strategy == Interrupt || run.Body.Strategy == Rollback:
			for _, id := range ahead {
				if earlier, err := q.cancel(tx, &thread, id, run.Body.Strategy); err != nil {
					return err
				} else if !Ended(earlier) {
					stop = append(stop, earlier)
				}
			}
		case len(ahead) >= q.MaxQueued:
			return web.Overloaded("thread %.100q has %d unfinished runs, which is the limit: wait for one to end", thread.ID, len(ahead))
		}
		now := time.Now().UTC()
		thread.Body.Runs++
		thread.Body.Queue, thread.Updated = append(thread.Body.Queue, run.ID), now
		if thread.Body.Graph == "" {
			SetGraph(&thread, run.Body.Graph)
		}
		thread.Metadata["assistant_id"] = run.Body.Assistant
		run.Kind, run.Owner, run.Status, run.Rank, run.Created, run.Updated = KindRun, thread.Owner, Pending, thread.Body.Runs, now, now
		request := tables.Row{Kind: kindRequest, ID: run.ID, Created: now, Updated: now, Data: s.Request}
		return errors.Join(putThread(tx, &thread), run.Put(tx), tx.Put(request))
	})
	return run, stop, err
}

func (s *Submission) thread(tx tables.Tx) (Thread, error) {
	if s.Create != nil {
		if _, err := tx.Get(KindThread, s.Run.Parent); Missing(err) {
			thread := *s.Create
			thread.Metadata = maps.Clone(thread.Metadata)
			return thread, nil
		}
	}
	thread, err := getThread(tx, s.Owner, s.Run.Parent)
	if err == nil && thread.Hidden {
		err = web.NotFound(KindThread, thread.ID)
	}
	return thread, err
}

// Cancel asks that a run be interrupted or rolled back. One that never started ends at
// once. Any other that has not ended is left for its executor to stop.
func (q *Queue) Cancel(ctx context.Context, run Run, action string) (cancelled Run, err error) {
	err = q.change(ctx, run.Parent, func(tx tables.Tx) error {
		thread, err := getThread(tx, "", run.Parent)
		if err != nil {
			return err
		}
		if cancelled, err = q.cancel(tx, &thread, run.ID, action); err != nil {
			return err
		}
		return putThread(tx, &thread)
	})
	return cancelled, err
}

func (q *Queue) cancel(tx tables.Tx, thread *Thread, id, action string) (Run, error) {
	run, err := getRun(tx, id)
	if err != nil || Ended(run) {
		return run, err
	}
	if run.Body.Cancel != Rollback {
		run.Body.Cancel = action
	}
	switch {
	case run.Body.First != 0:
		run.Due = time.Now()
		err = run.Put(tx)
	case action == Rollback:
		err = q.end(tx, thread, &run, RolledBack)
	default:
		err = q.end(tx, thread, &run, Interrupted)
	}
	return run, err
}

// end stores a run's final status. The caller stores the thread.
func (q *Queue) end(tx tables.Tx, thread *Thread, run *Run, status string) error {
	now := time.Now().UTC()
	thread.Body.Queue = slices.DeleteFunc(thread.Body.Queue, func(id string) bool { return id == run.ID })
	thread.Updated = now
	run.Status, run.Hidden, run.Updated, run.Due = status, status == RolledBack, now, now.Add(q.Retention)
	return errors.Join(run.Put(tx), tx.Delete(kindRequest, run.ID))
}

// DeleteRun hides a run that has ended. Its row goes when its events do.
func (q *Queue) DeleteRun(ctx context.Context, run Run) error {
	return q.change(ctx, run.Parent, func(tx tables.Tx) error {
		run, err := getRun(tx, run.ID)
		switch {
		case err != nil:
			return err
		case !Ended(run):
			return web.Conflict("run %q has not ended: cancel it first", run.ID)
		case run.Due.IsZero():
			return tx.Delete(KindRun, run.ID)
		}
		run.Hidden = true
		return run.Put(tx)
	})
}

// Expire drops the events of a run whose Due has passed, and any before them.
func (q *Queue) Expire(ctx context.Context, run Run) error {
	return q.change(ctx, run.Parent, func(tx tables.Tx) error {
		thread, err := getThread(tx, "", run.Parent)
		if err != nil {
			return err
		}
		run, err := getRun(tx, run.ID)
		if err != nil {
			return err
		}
		thread.Body.Expired, run.Due = max(thread.Body.Expired, run.Body.Last), time.Time{}
		if thread.Hidden {
			thread.Due = time.Now()
		}
		if run.Hidden {
			err = tx.Delete(KindRun, run.ID)
		} else {
			err = run.Put(tx)
		}
		return errors.Join(err, putThread(tx, &thread), tx.Trim(thread.ID, thread.Body.Expired))
	})
}

// Await returns a run once it has ended.
func (q *Queue) Await(ctx context.Context, run Run) (_ Run, err error) {
	changed, stop := q.Watch(run.Parent)
	defer stop()
	for {
		// One more look after ctx ends finds a run that a shutdown has just drained.
		ended := ctx.Err()
		if run, err = q.Run(context.WithoutCancel(ctx), "", "", run.ID); err != nil || Ended(run) {
			return run, err
		} else if ended != nil {
			return run, ended
		}
		_ = Wait(ctx, changed)
	}
}

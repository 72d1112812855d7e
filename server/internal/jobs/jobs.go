// Package jobs is all that the server needs from a system that spreads work over
// machines. The tables hold the work itself, so a job is only ids.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

// Job is a run to execute, or one time of a cron. Equal jobs are the same job. Its JSON
// is stored by the system, so it may only gain fields.
type Job struct {
	// Graph decides which workers may have the job.
	Graph  string `json:"graph"`
	Thread string `json:"thread,omitempty"`
	Run    string `json:"run,omitempty"`
	Cron   string `json:"cron,omitempty"`
	// Due is the earliest time to start.
	Due time.Time `json:"due,omitzero"`
}

// Dispatcher has workers do each job until one succeeds. It may be told anything twice.
type Dispatcher interface {
	// Check reports what is wrong with its settings, for a server of these graphs.
	Check(graphs []string) error
	// Dispatch returns once the job is durable.
	Dispatch(ctx context.Context, job Job) error
	// Cancel ends the context of the run's job, if there is one, and then has a worker
	// Abort it.
	Cancel(ctx context.Context, run string) error
	// Work takes jobs until ctx ends, and then waits for those under way.
	Work(ctx context.Context, worker Worker) error
}

// Worker is one process's part in the work.
type Worker struct {
	// Do may be called for a job that has been done already, and must then change nothing.
	Do, Abort func(context.Context, Job) error
	// Slots is the most jobs under way at once.
	Slots int
	// Drain is how long they may go on when Work is told to stop. They are then cancelled,
	// and left to another worker.
	Drain  time.Duration
	Logger *slog.Logger
}

// grace is how long a cancelled run may take to stop at shutdown.
const grace = 5 * time.Second

// Await waits a short while for runs that have been cancelled.
func Await(runs *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		runs.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-time.After(grace):
		return errors.New("some runs did not stop when cancelled: make their nodes heed their context")
	}
}

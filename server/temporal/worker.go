package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
)

func (d *dispatcher) Work(ctx context.Context, w jobs.Worker) error {
	failed := make(chan error, 1)
	taker := worker.New(d.client, d.Takes, worker.Options{
		MaxConcurrentActivityExecutionSize: w.Slots,
		MaxHeartbeatThrottleInterval:       pulse,
		WorkerStopTimeout:                  w.Drain,
		BackgroundActivityContext:          context.WithoutCancel(ctx),
		// Each request that a frozen or cut-off worker has left open swallows a retry, for
		// another silence.
		MaxConcurrentActivityTaskPollers: 1,
		// The check takes a starved or frozen process for a workflow that blocks.
		DeadlockDetectionTimeout: time.Hour,
		OnFatalError: func(err error) {
			select {
			case failed <- err:
			default:
			}
		},
	})
	a := &activities{Worker: w}
	taker.RegisterWorkflowWithOptions(jobWorkflow, workflow.RegisterOptions{Name: workflowName})
	taker.RegisterActivityWithOptions(a.of(w.Do), activity.RegisterOptions{Name: doName})
	taker.RegisterActivityWithOptions(a.of(w.Abort), activity.RegisterOptions{Name: abortName})
	err := taker.Start()
	if err == nil {
		select {
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	if err != nil {
		err = fmt.Errorf("take work from the Temporal queue %q: %w", d.Takes, err)
	}
	taker.Stop()
	return errors.Join(err, jobs.Await(a.close()))
}

// activities counts those under way, since stopping a worker cancels them without waiting.
type activities struct {
	jobs.Worker
	mu       sync.Mutex
	closed   bool
	underWay sync.WaitGroup
}

func (a *activities) enter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.underWay.Add(1)
	}
	return !a.closed
}

func (a *activities) close() *sync.WaitGroup {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	return &a.underWay
}

// errRetry stands for any error, whose text might quote a thread's content.
var errRetry = temporal.NewApplicationErrorWithOptions("the attempt did not finish: see the worker's log", "Unfinished",
	temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})

func (a *activities) of(do func(context.Context, jobs.Job) error) func(context.Context, jobs.Job) error {
	return func(ctx context.Context, job jobs.Job) error {
		if !a.enter() {
			return errRetry
		}
		defer a.underWay.Done()
		defer beat(ctx)()
		err := do(ctx, job)
		if err == nil {
			return nil
		}
		if _, busy := errors.AsType[*checkpoint.BusyError](err); !busy && ctx.Err() == nil {
			a.Logger.Error("a job will be tried again", "thread", job.Thread, "run", job.Run, "cron", job.Cron, "error", err)
		}
		return errRetry
	}
}

// beat reports that the activity is alive, until it is stopped.
func beat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		// The SDK passes on one report a pulse, and holds back the rest.
		for ticks := time.Tick(pulse / 4); ; activity.RecordHeartbeat(ctx) {
			select {
			case <-ticks:
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		beating.Wait()
	}
}

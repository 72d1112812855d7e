package runner

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/queue"
)

// Remote is an Executor whose runs are jobs for workers. Only the next run of a thread
// has a job, which dispatches that of the following one. So runs keep their order.
type Remote struct {
	Runner *Runner
	Jobs   jobs.Dispatcher
}

// Wake implements Executor.
func (r Remote) Wake(ctx context.Context, id string) error {
	thread, err := r.Runner.Queue.Thread(ctx, "", id)
	if err != nil || len(thread.Body.Queue) == 0 {
		return unlessMissing(err)
	}
	run, err := r.Runner.Queue.Run(ctx, "", "", thread.Body.Queue[0])
	if err != nil {
		return unlessMissing(err)
	}
	return r.Jobs.Dispatch(ctx, jobs.Job{Graph: run.Body.Graph, Thread: id, Run: run.ID, Due: run.Body.NotBefore})
}

// Cancel implements Executor.
func (r Remote) Cancel(ctx context.Context, _, run string) error { return r.Jobs.Cancel(ctx, run) }

// Drain implements Executor. This process has nothing under way.
func (Remote) Drain(context.Context) error { return nil }

// Do is a worker's attempt at the job of a run.
func (r Remote) Do(ctx context.Context, job jobs.Job) error {
	// Execute would hold the thread's lease just to find that the run is over.
	run, err := r.Runner.Queue.Run(ctx, "", "", job.Run)
	if err == nil && !queue.Ended(run) {
		err = r.Runner.Execute(ctx, job.Thread, job.Run)
	}
	if unlessMissing(err) != nil && !errors.Is(err, queue.ErrNotNext) {
		return err
	}
	return r.Wake(context.WithoutCancel(ctx), job.Thread)
}

// Abort ends the run of a job that was cancelled, perhaps not through the server.
func (r Remote) Abort(ctx context.Context, job jobs.Job) error {
	run, err := r.Runner.Queue.Run(ctx, "", "", job.Run)
	if err == nil {
		_, err = r.Runner.Queue.Cancel(ctx, run, queue.Interrupt)
	}
	if unlessMissing(err) != nil {
		return err
	}
	return r.Do(ctx, job)
}

func unlessMissing(err error) error {
	if queue.Missing(err) {
		return nil
	}
	return err
}

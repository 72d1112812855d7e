package temporal

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/deepstep-go/deepstep/server/internal/jobs"
)

// Histories hold these names, so they are fixed.
const (
	workflowName = "deepstep.Job"
	doName       = "deepstep.Do"
	abortName    = "deepstep.Abort"
)

const (
	// silence is how long a worker may say nothing before its job goes to another. A
	// thread's lease is shorter, so the other finds the thread free.
	silence = 6 * time.Second
	// pulse is how often a worker reports, and so hears of a cancellation.
	pulse = silence / 3
)

// jobWorkflow must stay deterministic across releases: guard a change with workflow.GetVersion.
func jobWorkflow(ctx workflow.Context, job jobs.Job) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// Temporal demands a limit, but a run has none.
		StartToCloseTimeout: 10 * 365 * 24 * time.Hour,
		HeartbeatTimeout:    silence,
		WaitForCancellation: true,
		// A run that fails is a job well done. So only a lost worker, a database out of reach
		// or a thread still held leads to a retry, and retries add nothing to the history.
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second / 2, BackoffCoefficient: 1.5, MaximumInterval: 3 * time.Second},
	})
	err := workflow.ExecuteActivity(ctx, doName, job).Get(ctx, nil)
	if err == nil || ctx.Err() == nil {
		return err
	}
	// Cancelling stops the retries too, and the run's worker may have died before it could end it.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	return workflow.ExecuteActivity(lasting, abortName, job).Get(lasting, nil)
}

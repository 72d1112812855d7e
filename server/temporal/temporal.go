// Package temporal has workers on any number of machines execute a server's runs, with
// Temporal to queue them, notice a dead worker, retry, cancel and keep time.
//
// Servers and workers are built from the same server.Config, on one database. A server
// calls Serve and a worker calls Work. Checkpoints stay the only record of state: Temporal
// sees ids, in one short workflow for each run.
package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
)

// Config says which task queues to use. The zero Config sends all runs to all workers.
type Config struct {
	// Queue takes the runs of the graphs that Queues does not name. The default is "deepstep".
	// Deployments that share a Temporal namespace need queues of their own.
	Queue string
	// Queues names another queue for a graph's id, such as one that only workers with a GPU
	// take from. Workers need it too, since they start a thread's following runs.
	Queues map[string]string
	// Takes is the queue that this process takes from when it works. The default is Queue.
	Takes string
}

// New returns the workers that are reached through c, which the caller closes.
func New(c client.Client, config Config) server.Workers {
	config.Queue = cmp.Or(config.Queue, "deepstep")
	config.Takes, config.Queues = cmp.Or(config.Takes, config.Queue), maps.Clone(config.Queues)
	return jobs.Hide(&dispatcher{c, config})
}

type dispatcher struct {
	client client.Client
	Config
}

func (d *dispatcher) Check(graphs []string) (problems error) {
	if d.client == nil {
		return errors.New("- Config.Workers has no client: pass temporal.New the result of client.Dial")
	}
	for _, graph := range slices.Sorted(maps.Keys(d.Queues)) {
		if !slices.Contains(graphs, graph) || d.Queues[graph] == "" {
			problems = errors.Join(problems, fmt.Errorf("- temporal.Config.Queues sends %q to %q: name one of the graphs %q, and a queue", graph, d.Queues[graph], graphs))
		}
	}
	if d.Takes != d.Queue && !slices.Contains(slices.Collect(maps.Values(d.Queues)), d.Takes) {
		problems = errors.Join(problems, fmt.Errorf("- temporal.Config.Takes is %q, where no run is sent: use %q, or a queue from Queues", d.Takes, d.Queue))
	}
	return problems
}

func runWorkflow(run string) string { return "deepstep/run/" + run }

func (d *dispatcher) Dispatch(ctx context.Context, job jobs.Job) error {
	options := client.StartWorkflowOptions{
		ID:                  runWorkflow(job.Run),
		TaskQueue:           cmp.Or(d.Queues[job.Graph], d.Queue),
		WorkflowTaskTimeout: silence,
		StartDelay:          max(0, time.Until(job.Due)),
	}
	if job.Cron != "" {
		options.ID = fmt.Sprintf("deepstep/cron/%s/%d", job.Cron, job.Due.Unix())
	}
	// For an id that is running already, this succeeds and starts nothing.
	if _, err := d.client.ExecuteWorkflow(ctx, options, workflowName, job); err != nil {
		return fmt.Errorf("start the Temporal workflow %s: %w", options.ID, err)
	}
	return nil
}

func (d *dispatcher) Cancel(ctx context.Context, run string) error {
	err := d.client.CancelWorkflow(ctx, runWorkflow(run), "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); err != nil && !none {
		return fmt.Errorf("cancel the Temporal workflow %s: %w", runWorkflow(run), err)
	}
	return nil
}

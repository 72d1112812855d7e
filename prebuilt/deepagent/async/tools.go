package async

import (
	"context"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/tool"
)

type taskArgs struct {
	ID string `json:"task_id" jsonschema:"The id that start_async_task gave."`
}

type updateArgs struct {
	taskArgs
	Message string `json:"message" jsonschema:"What to change or add. The sub-agent remembers the job."`
}

type listArgs struct {
	Filter Status `json:"status_filter,omitempty" jsonschema:"The default is all."`
}

const all Status = "all"

func (d *dispatcher) newTools() []*tool.Tool {
	// The calls of one turn that concern the same task run in order, or a check could
	// record its older news last. No file has such a path.
	one := func(a taskArgs) string { return Tasks.Name() + "/" + a.ID }
	return []*tool.Tool{
		tool.New("start_async_task", "Start a job in the background and get its task_id at once. The sub-agent cannot see your files. "+
			"Then go on with other work, or answer the user: do not check it again and again. Sub-agents:\n"+d.roster.String(), d.start, tool.Idempotent()),
		tool.New("check_async_task", "Get a background task's status now, and its result if it has one. A status from earlier may be out of date.",
			d.check, tool.Idempotent(), tool.Writes(one)),
		tool.New("update_async_task", "Interrupt a background task with a new message, or follow up on one that has ended. It keeps its task_id.",
			d.update, tool.Idempotent(), tool.Writes(func(a updateArgs) string { return one(a.taskArgs) })),
		tool.New("cancel_async_task", "Stop a background task.", d.cancel, tool.Idempotent(), tool.Writes(one)),
		tool.New("list_async_tasks", "List the background tasks, each with its status now.",
			d.list, tool.Idempotent(), tool.Writes(func(listArgs) string { return Tasks.Name() }),
			tool.Refine(func(s *jsonschema.Schema) {
				for _, status := range []Status{Running, Paused, Succeeded, Failed, Cancelled, all} {
					s.Properties["status_filter"].Enum = append(s.Properties["status_filter"].Enum, string(status))
				}
			})),
	}
}

func (d *dispatcher) start(ctx context.Context, args task.Args) (report, error) {
	j, err := d.jobOf(Task{Agent: args.SubagentType, Created: time.Now().UTC()})
	if err != nil {
		return report{}, err
	}
	// The id is saved before the server hears of it.
	j.Thread, err = graph.Effect(ctx, "async task "+tool.CallID(ctx), func(context.Context, graph.Attempt) (string, error) { return ids.Random(""), nil })
	if err != nil {
		return report{}, tool.Fatal(err)
	}
	return j.tell(ctx, args.Description)
}

func (d *dispatcher) update(ctx context.Context, args updateArgs) (report, error) {
	j, err := d.find(ctx, args.ID)
	if err != nil {
		return report{}, err
	}
	return j.tell(ctx, args.Message)
}

func (d *dispatcher) check(ctx context.Context, args taskArgs) (report, error) {
	j, err := d.find(ctx, args.ID)
	if err != nil {
		return report{}, err
	}
	r, err := j.refresh(ctx)
	if err != nil {
		return r, err
	}
	r.Thread = j.Thread
	return r, j.save(ctx)
}

// cancel reports how the task really ended, which may have been by finishing first.
func (d *dispatcher) cancel(ctx context.Context, args taskArgs) (report, error) {
	j, err := d.find(ctx, args.ID)
	if err != nil {
		return report{}, err
	}
	if _, err := j.refresh(ctx); err != nil {
		return report{}, err
	}
	if j.Status == Running {
		if err := j.graph.Cancel(ctx, remote.Run{Thread: j.Thread, ID: j.Run}); err != nil {
			return report{}, j.explain(err)
		}
	}
	return d.check(ctx, args)
}

// list asks about each unfinished task before it filters. One that cannot be asked about
// is listed whatever the filter, since it might match.
func (d *dispatcher) list(ctx context.Context, args listArgs) ([]report, error) {
	known, err := Tasks.Read(ctx)
	if err != nil {
		return nil, tool.Fatal(err)
	}
	var tasks []Task
	for _, t := range known.All() {
		tasks = append(tasks, t)
	}
	slices.SortStableFunc(tasks, func(a, b Task) int { return a.Created.Compare(b.Created) })
	reports := make([]report, len(tasks))
	var group errgroup.Group
	group.SetLimit(32)
	for i, t := range tasks {
		if reports[i] = t.report(); t.Status != Running && t.Status != Paused {
			continue
		}
		group.Go(func() error {
			j, err := d.jobOf(t)
			if err == nil {
				_, err = j.refresh(ctx)
			}
			if err != nil {
				reports[i].Note = "This status may be out of date: " + err.Error()
				return ctx.Err()
			}
			reports[i].Status = j.Status
			return j.save(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(reports, func(r report) bool {
		return args.Filter != "" && args.Filter != all && args.Filter != r.Status && r.Note == ""
	}), nil
}

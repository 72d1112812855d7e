package async

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/tool"
)

// job is a task, with the way to its server.
type job struct {
	Task
	graph *remote.Graph
}

// report is what the model is told of a task.
type report struct {
	ID     string `json:"task_id"`
	Agent  string `json:"agent_name"`
	Status Status `json:"status"`
	Thread string `json:"thread_id,omitempty"`
	Result string `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	Note   string `json:"note,omitempty"`
}

func (t Task) report() report { return report{ID: t.Thread, Agent: t.Agent, Status: t.Status} }

func (d *dispatcher) jobOf(t Task) (*job, error) {
	names := d.roster.Names()
	i := slices.Index(names, t.Agent)
	if i < 0 {
		return nil, fmt.Errorf("there is no async sub-agent named %.64q; use one of: %s", t.Agent, strings.Join(names, ", "))
	}
	return &job{Task: t, graph: d.agents[i].Graph}, nil
}

func (d *dispatcher) find(ctx context.Context, id string) (*job, error) {
	tasks, err := Tasks.Read(ctx)
	if err != nil {
		return nil, tool.Fatal(err)
	}
	t, ok := tasks.Get(strings.TrimSpace(id))
	if !ok {
		return nil, fmt.Errorf("there is no task %.64q; call list_async_tasks for the ids", id)
	}
	return d.jobOf(t)
}

func (j *job) save(ctx context.Context) error {
	return tool.Fatal(graph.Write(ctx, Tasks.Write(map[string]Task{j.Thread: j.Task})))
}

// tell starts a run on text, in the place of any that is under way. If the call is
// repeated after a crash, its key finds the same run.
func (j *job) tell(ctx context.Context, text string) (report, error) {
	if strings.TrimSpace(text) == "" {
		return report{}, errors.New("the text is empty; say what the sub-agent is to do")
	}
	key, message := j.Run+tool.IdempotencyKey(ctx), model.User(text)
	// With an id, a message that is sent again replaces itself.
	message.ID = ids.Derived(key)
	j.Sent = append(slices.Clip(j.Sent), message)
	run, err := j.graph.Start(ctx, remote.Request{Thread: j.Thread, Input: graph.Update(react.Messages.Write(j.Sent)), Key: key, Interrupt: true})
	if err != nil {
		return report{}, j.explain(err)
	}
	j.Run, j.Status, j.Updated = run.ID, Running, time.Now().UTC()
	return j.report(), j.save(ctx)
}

// refresh follows the thread rather than the run, since a person's answer to a pause
// starts another.
func (j *job) refresh(ctx context.Context) (report, error) {
	run, err := j.graph.Latest(ctx, j.Thread)
	if err != nil {
		return report{}, j.explain(err)
	}
	r := j.report()
	switch r.Status = Failed; {
	case run.ID == "":
		r.Error = "its thread is no longer on the server"
	case !run.Status.Ended():
		r.Status = Running
	case run.Failure != nil:
		r.Error = run.Failure.Message
	case run.Status != remote.Succeeded:
		r.Status = Cancelled
	default:
		if err := j.readResult(ctx, &r); err != nil {
			return report{}, j.explain(err)
		}
	}
	if j.Run, j.Checked = run.ID, time.Now().UTC(); j.Status != r.Status {
		j.Status, j.Updated = r.Status, j.Checked
	}
	return r, nil
}

func (j *job) readResult(ctx context.Context, r *report) error {
	s, err := j.graph.State(ctx, j.Thread)
	if err != nil {
		return err
	}
	if len(s.Next) > 0 {
		r.Status, r.Note = Paused, "It waits for a person's decision on its own server. Tell the user, and give them the thread's id."
		return nil
	}
	var conversation react.State
	if err := s.Decode(&conversation); err != nil {
		return err
	}
	if r.Status, r.Result, j.Sent = Succeeded, conversation.Answer(), nil; r.Result == "" {
		r.Note = "It ended without saying anything."
	}
	return nil
}

func (j *job) explain(err error) error { return fmt.Errorf("async sub-agent %s: %w", j.Agent, err) }

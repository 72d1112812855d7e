// Package async lets an agent hand jobs to agents on a server, and go on while they work.
//
// Each job has a thread on that server, whose id is the task's. It outlives the local run,
// so a later turn or another process can check on it.
package async

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Agent is a served graph that has the channel "messages". It gets the job as its only
// message, and shares no files, permissions or approvals with the local agent.
type Agent struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	Name string
	// Description tells the local agent's model what this one is good for.
	Description string
	Graph       *remote.Graph
}

// Task is a job as it was when the agent last looked.
type Task struct {
	Agent  string `json:"agent_name"`
	Thread string `json:"thread_id"`
	Run    string `json:"run_id"`
	Status Status `json:"status"`
	// Updated is when the task last got a message or changed its status.
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"last_updated_at"`
	Checked time.Time `json:"last_checked_at"`
	// Sent holds the messages since the task last succeeded. A run that is cancelled in the
	// queue has saved none, so they go with the next.
	Sent []model.Message `json:"sent,omitempty"`
}

// Status says how far a task has got.
type Status string

// The statuses. A task that is Paused waits for a person's answer on its own server.
const (
	Running   Status = "running"
	Paused    Status = "paused"
	Succeeded Status = "success"
	Failed    Status = "error"
	Cancelled Status = "cancelled"
)

// Tasks holds the thread's tasks by id. A run's input cannot write it, and so cannot point
// the agent at somebody else's remote thread.
var Tasks = state.Reduce("async_tasks", reducers.Merge[Task](), state.NoInput)

type dispatcher struct {
	agents []Agent
	roster task.Roster
	tools  []*tool.Tool
}

const middlewareName = "AsyncSubAgentMiddleware"

// Middleware returns the middleware, named "AsyncSubAgentMiddleware", that offers the tools
// start_async_task, check_async_task, update_async_task, cancel_async_task and
// list_async_tasks.
func Middleware(agents ...Agent) react.Middleware {
	if len(agents) == 0 {
		return invalid.Middleware(middlewareName, errors.New("there are no async sub-agents: pass some, or leave the middleware out"))
	}
	d := &dispatcher{agents: slices.Clone(agents)}
	var problems error
	for _, a := range agents {
		if d.roster = append(d.roster, task.Entry{Name: a.Name, Description: a.Description}); a.Graph == nil {
			problems = errors.Join(problems, fmt.Errorf("async sub-agent %q has no Graph: make one with remote.New", a.Name))
		}
	}
	if err := errors.Join(problems, d.roster.Validate()); err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	d.tools = d.newTools()
	return d
}

func (*dispatcher) Name() string              { return middlewareName }
func (d *dispatcher) Tools() []*tool.Tool     { return d.tools }
func (*dispatcher) Channels() []state.Channel { return []state.Channel{Tasks} }

package trajectory

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// place is where some work happens. A recording and a replay must agree on its path,
// which therefore holds only what the model chose, and no id of a task.
type place struct {
	*agentRun
	task observe.Task
	// call is nil outside a tool call.
	call *openCall
}

// agentRun is one run of the agent or of a sub-agent.
type agentRun struct {
	path    string
	thread  string
	resumed bool
	memo    memo

	// diary is nil in a replay, and in a run that saves nothing.
	diary *diary
	mu    sync.Mutex
	// stopped is the latest reason to end the loop, and told the latest request described.
	stopped *observe.Stopped
	told    Request
}

// openCall is a tool call under way.
type openCall struct {
	id string

	mu      sync.Mutex
	outputs []Output
	// recorded is, in a replay, the call's event if it has one.
	recorded *entry
	// opaque means that a replay has kept the call from running a graph that is no agent.
	opaque atomic.Bool
}

type placeKey struct{}

func placeOf(ctx context.Context) place {
	p, _ := ctx.Value(placeKey{}).(place)
	return p
}

func (p place) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, placeKey{}, p)
}

func (p place) callID() string {
	if p.call == nil {
		return ""
	}
	return p.call.id
}

// below returns the place of a run that starts at p.
func (p place) below(run observe.Run) place {
	below := &agentRun{thread: run.Thread, resumed: run.Resumed}
	if p.agentRun != nil {
		below.path, below.diary = p.path+"/"+cmp.Or(p.callID(), run.Graph), p.diary
	}
	return place{agentRun: below}
}

// inside reports whether call is the one under way, met again inside its wrappers.
func (p place) inside(call react.ToolCall) bool { return p.call != nil && p.call.id == call.ID }

// request returns the path and the hashes of a model call. One that a tool call makes
// has a path of its own, since tool calls run in parallel.
func (p place) request(ctx context.Context, req model.Request) (path string, _ Request) {
	purpose := observe.Purpose(ctx)
	switch {
	case p.call != nil:
		return p.path + "/" + p.call.id, new(memo).request(req, cmp.Or(purpose, "tool"))
	case purpose != "":
		return p.path, new(memo).request(req, purpose)
	}
	return p.path, p.memo.request(req, "")
}

// tasks is the part of an observer that follows tasks.
type tasks struct{}

func (tasks) BeginTask(ctx context.Context, task observe.Task) (context.Context, func(observe.Outcome)) {
	return place{agentRun: placeOf(ctx).agentRun, task: task}.into(ctx), func(observe.Outcome) {}
}

package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// run is one call of one graph. Only its own goroutine changes it, and only
// between steps; its tasks read it.
type run struct {
	*program
	plan
	audience
	thread *thread
	// observer is nil unless the run is traced.
	observer observe.Observer

	// parent is the scope that called a subgraph, and nil for a root.
	parent *scope
	depth  int
	// lineage leads from the root to the calling task, if that is saved.
	lineage   []journal.Link
	namespace stream.Namespace
	// path is namespace as one string.
	path string
	// seed makes the task ids of a run that saves nothing.
	seed  string
	cause string
	// metadata is the call's, over that of the calls above it.
	metadata map[string]any

	limit, concurrency int
	pauses             pauses
	// step numbers the latest checkpoint; taken counts the supersteps of this call.
	step, taken int
	// resumed means that the first step was restored rather than made by input.
	resumed bool
	// firstClaim means that the root's call has not run this PerThread graph before.
	firstClaim bool
	// held means that a static pause stands before the next step.
	held bool

	// cells are the channels as the tasks see them, and view shows them as an S.
	cells []any
	view  view
	// shown are the cells that view shows; spareView serves a lone task's routers.
	shown     []any
	spareView view

	ledger
}

func (p *program) newRun(t *thread, c *call) (*run, error) {
	r := &run{
		program:     p,
		thread:      t,
		observer:    c.observer,
		cause:       c.cause,
		metadata:    c.metadata,
		limit:       cmp.Or(c.limit, p.config.RecursionLimit),
		concurrency: cmp.Or(c.concurrency, p.config.MaxConcurrency),
		pauses:      p.pauses,
		step:        -2,
	}
	r.clearState()
	if c.sink != nil {
		r.listen(c.sink)
	}
	var before, after error
	if c.pauseBefore != nil {
		r.pauses.before, before = p.nodeSet(c.pauseBefore)
	}
	if c.pauseAfter != nil {
		r.pauses.after, after = p.nodeSet(c.pauseAfter)
	}
	return r, Permanent(errors.Join(before, after))
}

func (r *run) clearState() {
	n := len(r.defs)
	all := make([]any, 3*n)
	r.cells, r.shown, r.saved = all[:n:n], all[n:2*n:2*n], all[2*n:]
	r.view, r.spareView = r.program.view.new(), r.program.view.new()
}

func (p *program) invoke(ctx context.Context, c *call) (outcome, error) {
	if p.config.Context != nil {
		ctx = p.config.Context(ctx)
	}
	if c.observer = observe.From(ctx); c.observer != nil {
		return p.invokeObserved(ctx, c)
	}
	return p.invokeGraph(ctx, c)
}

// caller returns the scope whose subgraph the call is: ctx's, if the call names no
// thread. It returns nil for a root.
func (c *call) caller(ctx context.Context) *scope {
	if c.thread != "" || c.resume {
		return nil
	}
	return scopeOf(ctx)
}

func (p *program) invokeGraph(ctx context.Context, c *call) (out outcome, err error) {
	if parent := c.caller(ctx); parent != nil {
		return p.invokeChild(c.withContexts(ctx), c, parent)
	}
	if err := p.checkRootCall(c); err != nil {
		return out, err
	}
	if err := ctx.Err(); err != nil {
		return out, err
	}
	ctx = c.withContexts(ctx)
	err = p.holdObserved(ctx, c, func(t *thread) (checkpoint.Status, error) {
		r, err := p.newRun(t, c)
		if err != nil {
			return "", err
		}
		r.limit, r.seed = cmp.Or(r.limit, DefaultRecursionLimit), ids.Random("")
		r.frame = &journal.Frame{Graph: p.config.Name, Metadata: c.metadata}
		if err = r.beginRoot(ctx, c); err == nil {
			out, err = r.loop(ctx)
		}
		switch {
		case err == nil && out.paused && len(r.tasks) > 0:
			return checkpoint.Interrupted, nil
		case err == nil:
			return checkpoint.Idle, nil
		case ctx.Err() != nil:
			return checkpoint.Stopped, err
		}
		return checkpoint.Failed, err
	})
	return out, err
}

func (p *program) checkRootCall(c *call) error {
	switch saves := p.config.Checkpointer != nil; {
	case p.config.AsSubgraph == PerThread:
		return mistake("a PerThread graph runs only as a subgraph: call it from a node, or leave Config.AsSubgraph unset")
	case c.share:
		return mistake("graph.ShareState applies to a subgraph: call the graph with a node's context, and without graph.Thread")
	case saves && c.thread == "":
		return mistake("a graph with a checkpointer needs a thread id: pass graph.Thread")
	case !saves && (c.resume || c.thread != "" || c.needsCheckpoints()):
		return Permanent(ErrNoCheckpointer)
	case !c.resume && c.at.Namespace != "":
		return mistake("new input cannot go to a subgraph's checkpoint: use Resume or UpdateState, or address the root")
	}
	return nil
}

func (c *call) needsCheckpoints() bool {
	return c.at.Checkpoint != "" || c.durability != "" || c.metadata != nil || c.modes&modeCheckpoints != 0
}

// loop takes supersteps until the run ends, pauses or fails.
func (r *run) loop(ctx context.Context) (outcome, error) {
	r.emitOpening()
	for len(r.tasks) > 0 && !r.held {
		if err := ctx.Err(); err != nil {
			return outcome{}, err
		}
		if !r.takingInput() {
			if r.taken == r.limit {
				return outcome{}, &RecursionError{Limit: r.limit}
			}
			r.taken++
		}
		if paused, err := r.superstep(ctx); err != nil {
			return outcome{}, err
		} else if paused {
			cells, shown := r.preview()
			values := channel.NewValues(r.defs, cells, false)
			if r.parent == nil && r.modes&modeValues != 0 && wroteVisibly(shown) {
				r.emit(nil, modeValues, stream.State{Values: state.Values(values)})
			}
			return outcome{values: values, paused: true, interrupts: r.interrupts()}, nil
		}
		r.caller().heartbeat()
	}
	if r.held {
		r.emit(nil, modeUpdates, stream.Pause{})
	}
	return outcome{values: r.values(), paused: r.held}, nil
}

func (r *run) takingInput() bool { return len(r.tasks) > 0 && r.tasks[0].node == r.start }

// caller returns the attempt that runs this subgraph, or nil.
func (r *run) caller() *attempt {
	if r.parent == nil {
		return nil
	}
	return r.parent.attempt
}

func (r *run) values() channel.Values {
	return channel.NewValues(r.defs, slices.Clone(r.cells), false)
}

func (p *plan) interrupts() (open []stream.Interrupt) {
	for i := range p.tasks {
		open = append(open, p.tasks[i].openInterrupts()...)
	}
	return open
}

// refreshView shows the cells that have changed.
func (r *run) refreshView() {
	fields := r.program.view.fields
	for i := range fields {
		if c := fields[i].channel; r.cells[c] != r.shown[c] {
			fields[i].def.Show(r.view.fields[i], r.cells[c])
		}
	}
	copy(r.shown, r.cells)
}

func (r *run) clearEphemeral() {
	for _, i := range r.ephemeral {
		r.cells[i] = nil
	}
}

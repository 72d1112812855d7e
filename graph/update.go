package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// NodeUpdate is a Command that is applied as if the node had returned it.
type NodeUpdate struct {
	// Node may be empty; see UpdateState.
	Node    string
	Command Command
}

// UpdateState applies cmd through the reducers, saves the result as a new
// checkpoint, and returns its address. No node runs.
//
// With AsNode, it acts as that node: the node's edges and routers replace what was
// scheduled. Without AsNode, on a thread that has tasks pending, it changes values
// only, and the tasks keep their ids, questions and progress; what they have
// written to the same channels applies first. Otherwise it acts as the node that
// ran last, or as Start on a new thread.
func (a *App[S]) UpdateState(ctx context.Context, thread string, cmd Command, opts ...Option) (state.Ref, error) {
	c, err := newCall("UpdateState", methodUpdate|methodUpdateOne, opts)
	if err != nil {
		return state.Ref{}, err
	}
	c.thread = thread
	return a.program.update(ctx, c, [][]NodeUpdate{{{Node: c.asNode, Command: cmd}}})
}

// UpdateSteps is UpdateState for several steps, with one checkpoint for each. The
// updates of one step apply together, in order. Either all are saved or none.
func (a *App[S]) UpdateSteps(ctx context.Context, thread string, steps [][]NodeUpdate, opts ...Option) (state.Ref, error) {
	c, err := newCall("UpdateSteps", methodUpdate, opts)
	if err != nil {
		return state.Ref{}, err
	}
	if len(steps) == 0 || slices.ContainsFunc(steps, func(step []NodeUpdate) bool { return len(step) == 0 }) {
		return state.Ref{}, mistake("UpdateSteps needs at least one step, and an update in each")
	}
	c.thread = thread
	return a.program.update(ctx, c, steps)
}

func (p *program) update(ctx context.Context, c *call, steps [][]NodeUpdate) (ref state.Ref, err error) {
	if p.config.Checkpointer == nil {
		return ref, ErrNoCheckpointer
	}
	// Nothing is committed until every step has worked.
	c.durability, ctx = Exit, c.withContexts(ctx)
	err = p.hold(ctx, c, func(t *thread) (checkpoint.Status, error) {
		r, err := p.applyUpdates(ctx, t, c, steps)
		if err != nil {
			t.session.Discard()
			return "", err
		}
		ref, _, _ = r.address(r.log.Frame())
		if len(r.tasks) > 0 || r.path != "" {
			return checkpoint.Interrupted, nil
		}
		return checkpoint.Idle, nil
	})
	return ref, err
}

func (p *program) applyUpdates(ctx context.Context, t *thread, c *call, steps [][]NodeUpdate) (r *run, err error) {
	position, err := locate(ctx, &t.session.Reader, c)
	if err != nil {
		return nil, err
	}
	travel := traveller{root: p, thread: t, metadata: c.metadata}
	if position == nil {
		if r, err = p.newRun(t, c); err != nil {
			return nil, err
		}
		r.log, r.frame, r.step = t.session.Write("", nil), &journal.Frame{Graph: p.config.Name, Metadata: c.metadata}, -1
	} else if r, err = travel.edit(position); err != nil {
		return nil, err
	}
	r.seed, r.limit = ids.Random(""), cmp.Or(r.config.RecursionLimit, DefaultRecursionLimit)

	current, reset := position != nil && position.Head, false
	for _, step := range steps {
		if len(step) == 1 && step[0].Node == "" && current && len(r.tasks) > 0 {
			err = r.updateValues(step[0].Command)
		} else {
			reset, err = true, r.updateAsNodes(ctx, step)
		}
		if current = true; err != nil {
			return nil, err
		}
	}
	if position != nil {
		err = travel.revive(ctx, position, reset)
	}
	return r, err
}

// updateAsNodes saves a step in which the given nodes returned the given commands.
func (r *run) updateAsNodes(ctx context.Context, updates []NodeUpdate) error {
	if len(updates) == 1 && updates[0].Node == End {
		return r.dropUnfinished(updates[0].Command)
	}
	cells, pending := r.preview()
	r.cells = cells
	r.owe(pending)
	r.refreshView()
	finished := make([]task, len(updates))
	for i, update := range updates {
		t := &finished[i]
		var err error
		if t.node, err = r.actingNode(update.Node); err != nil {
			return err
		}
		if t.writes, err = r.appendWrites(nil, update.Command.writes); err != nil {
			return err
		}
		if t.routes, err = r.appendRoutes(nil, update.Command, nil); err != nil {
			return err
		}
		t.phase, t.place, t.step = phaseRoute, i, r.step+1
		if err := r.route(ctx, t); err != nil {
			return &NodeError{Node: t.node.name, Err: err}
		}
	}
	r.clearEphemeral()
	if !fold(r.cells, finished) {
		r.tasks = finished
		_, err := r.explainStop(ctx)
		return err
	}
	r.owe(finished)
	return r.advanceByHand(finished)
}

// route runs the routers of a task made by hand. They can save nothing, since the
// task belongs to no step.
func (r *run) route(ctx context.Context, t *task) error {
	log := r.log
	r.log = nil
	defer func() { r.log = log }()
	if len(t.node.routers) > 0 {
		err := r.runRouters(ctx, t, nil, true)
		if errors.Is(err, ErrPaused) {
			return mistake("its router interrupts, which an update cannot wait for: act as another node")
		} else if err != nil {
			return err
		}
	}
	t.phase = phaseDone
	return nil
}

func (r *run) dropUnfinished(cmd Command) error {
	if len(cmd.writes)+len(cmd.nodes)+len(cmd.sends()) > 0 {
		return mistake("an update as End takes no writes or routes: make them in an update of their own")
	}
	r.clearEphemeral()
	cells, pending := r.preview()
	r.cells = cells
	r.owe(pending)
	finished := make([]task, 0, len(pending))
	for i := range pending {
		if pending[i].phase == phaseDone {
			finished = append(finished, task{record: pending[i].record})
		}
	}
	return r.advanceByHand(finished)
}

func (r *run) advanceByHand(finished []task) error {
	r.schedule(finished)
	if err := r.checkPending(); err != nil {
		return err
	}
	r.held = false
	return r.checkpoint(stream.SourceUpdate, finished)
}

// actingNode returns the node that an update acts as.
func (r *run) actingNode(name string) (*node, error) {
	if name == "" {
		switch {
		case r.origin == nil || len(r.origin.Ran) == 0:
			name = Start
		case len(r.origin.Ran) > 1:
			return nil, mistake("the nodes %q all ran last, so the update is ambiguous: pass graph.AsNode", r.origin.Ran)
		default:
			name = r.origin.Ran[0]
		}
	}
	if name == Start {
		return r.start, nil
	}
	if n := r.nodes[name]; n != nil {
		return n, nil
	}
	return nil, mistake("cannot update as %q, which is not a node: pass graph.AsNode with one that is", name)
}

package graph

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/stream"
)

// superstep runs the unfinished tasks, and if all finish, applies their writes
// and saves the checkpoint.
func (r *run) superstep(ctx context.Context) (paused bool, err error) {
	r.refreshView()
	var before fingerprint
	if r.config.DetectMutation {
		before = r.fingerprint()
	}
	barrier := r.newBarrier()
	last := r.execute(ctx, barrier)
	if r.thread.gate != nil {
		if err := r.thread.gate.verdict(); err != nil {
			return false, err
		}
		if barrier != nil && barrier.postponed {
			return true, nil
		}
	}
	if before != nil {
		if err := r.checkUnchanged(before); err != nil {
			return false, err
		}
	}
	for i := range r.tasks {
		if r.tasks[i].phase != phaseDone {
			r.conclude(last)
			return r.explainStop(ctx)
		}
	}
	return false, r.complete(ctx, last)
}

// execute runs the tasks that are not done. Each saves and reports its own
// outcome, except the last to end, which it returns: that one's result can go
// straight into the checkpoint.
func (r *run) execute(ctx context.Context, barrier *barrier) (last *task) {
	todo := 0
	for i := range r.tasks {
		if t := &r.tasks[i]; t.phase != phaseDone {
			todo, last = todo+1, t
		}
	}
	r.emitStarts()
	switch todo {
	case 0:
		return nil
	case 1:
		if r.observer == nil {
			r.work(ctx, last, true)
		} else {
			r.workObserved(ctx, last, true)
		}
		return last
	}
	return r.executeParallel(ctx, todo, barrier)
}

// work performs a task and records why it did not finish, if it did not.
func (r *run) work(ctx context.Context, t *task, alone bool) {
	t.err = errExited
	if t.holder != nil {
		defer t.holder.leave(t) // in case the goroutine exits
	}
	if t.err = r.perform(ctx, t, alone); t.holder != nil && t.holder.leave(t) {
		t.err = errExited
		t.err = r.perform(ctx, t, alone)
	}
	if t.err == nil {
		return
	}
	t.cancelled = ctx.Err() != nil && (errors.Is(t.err, ctx.Err()) || errors.Is(t.err, context.Cause(ctx)))
	if h, ok := errors.AsType[*handoff](t.err); ok && (r.parent == nil || h.delivered) {
		t.err = mistake("graph.ToParent has no parent to go to: use it in a subgraph only")
	}
}

// conclude saves the outcome of a task whose step is not complete, and reports it.
func (r *run) conclude(t *task) {
	if t == nil || r.thread.gate.refusedAll() || (t.holder != nil && t.holder.barrier.postponed) {
		return
	}
	if err := r.saveOutcome(t); err != nil {
		if t.phase >= phaseRoute && t.node != r.start {
			t.phase, t.writes, t.routes, t.handled = phaseRun, nil, nil, false
		}
		t.err, t.cancelled = err, false
		_ = r.saveOutcome(t) // if the result could not be encoded, say so in the thread
	}
	r.send(t, r.describe(t))
}

// explainStop says why a step is not complete. An error wins over a pause.
func (r *run) explainStop(ctx context.Context) (paused bool, err error) {
	var handed error
	for i := range r.tasks {
		switch t := &r.tasks[i]; {
		case t.err == nil || t.cancelled:
		case errors.Is(t.err, ErrPaused):
			paused = true
		case errors.Is(t.err, ErrToParent):
			if handed == nil {
				handed = t.err
			}
		default:
			return false, &NodeError{Node: t.node.name, Err: t.err}
		}
	}
	if handed != nil {
		return false, handed
	}
	for i := range r.tasks {
		if t := &r.tasks[i]; t.phase != phaseDone && (t.err == nil || t.cancelled) {
			return false, ctx.Err()
		}
	}
	return paused, nil
}

// complete applies a step whose tasks have all finished, saves it, and only then
// reports its last task, so that what a consumer has seen is never lost.
func (r *run) complete(ctx context.Context, last *task) error {
	finished, input := r.tasks, r.takingInput()
	report := r.describe(last)
	if !input {
		r.clearEphemeral()
	}
	if !fold(r.cells, finished) {
		copy(r.cells, r.shown)
		for i := range finished {
			if t := &finished[i]; t == last || t.err != nil {
				r.conclude(t)
			}
		}
		_, err := r.explainStop(ctx)
		return err
	}
	r.owe(finished)
	r.schedule(finished)
	r.held = r.holds(finished)
	if err := r.checkpoint(stream.SourceLoop, finished); err != nil {
		return err
	}
	// Until a subgraph has run something, a crash costs it nothing.
	if r.log != nil && (!input || r.parent == nil) {
		if err := r.thread.save(); err != nil {
			return err
		}
	}
	if r.modes != 0 {
		r.send(last, report)
		r.emitStep(finished, input)
	}
	return nil
}

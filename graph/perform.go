package graph

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/internal/journal"
)

// perform takes a task through the phases that it has left. alone says that no
// other task is running.
func (r *run) perform(ctx context.Context, t *task, alone bool) error {
	// open is the node's attempt, if its routers can go on in it.
	var open *attempt
	var cacheKey string
	if t.phase == phaseRun {
		var err error
		if t.node.policy.cache != nil {
			if cacheKey, err = r.recall(ctx, t); err != nil || t.cached {
				return err
			}
		}
		if open, err = r.runNode(ctx, t); err == nil {
			t.phase = phaseRoute
		} else if err = r.escalate(ctx, t, err); err != nil {
			return err
		}
		if t.progress != nil {
			t.progress.ask(nil) // the node has ended without the answers
		}
	}
	if t.phase == phaseHandle {
		return r.runHandler(ctx, t)
	}
	if len(t.node.routers) > 0 {
		if err := r.runRouters(ctx, t, open, alone); err != nil {
			return err
		}
	}
	if cacheKey != "" {
		if err := r.memorize(ctx, t, cacheKey); err != nil {
			t.phase = phaseRun // its routers have run, and must not add their routes twice
			return err
		}
	}
	t.phase = phaseDone
	return nil
}

func (r *run) inputOf(t *task) any {
	if t.input != nil {
		return t.input
	}
	return r.view.pointer
}

// runNode tries the node as often as its policy allows.
func (r *run) runNode(ctx context.Context, t *task) (open *attempt, err error) {
	n := t.node
	timed := n.policy.timeout > 0 || n.policy.idleTimeout > 0
	stayOpen := len(n.routers) > 0 && !timed
	for number := 1; ; number++ {
		var a *attempt
		var cmd Command
		if timed {
			a, cmd, err = r.callTimed(ctx, t, number)
		} else {
			a = r.newAttempt(ctx, t, number, "")
			cmd, err = a.call(n.body, r.inputOf(t))
		}
		if t.routes, err = a.accept(cmd, err, n.reach, t.oneRoute[:0], !stayOpen); err == nil {
			if t.writes = a.writes; stayOpen {
				open = a
			}
			return open, nil
		}
		if !r.isFailure(ctx, err) {
			return nil, err
		}
		if err := n.policy.awaitRetry(ctx, number, err); err != nil {
			return nil, err
		}
		r.decided(ctx, "retry", "retried", err)
	}
}

// isFailure tells an error that policies may act on from a pause, a hand-over, a
// cancellation, a failed save or a thread that does not fit the graph.
func (r *run) isFailure(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !errors.Is(err, ErrPaused) && !errors.Is(err, ErrToParent) && r.thread.saveErr() == nil && !r.misfit(err)
}

// misfit reports whether err says that a subgraph cannot open its part of the
// thread, which must then stay as it is.
func (r *run) misfit(err error) bool {
	upgrade, ok := errors.AsType[*UpgradeError](err)
	return ok && upgrade.Thread == r.thread.id
}

// escalate hands the node's error to its handler, or returns it.
func (r *run) escalate(ctx context.Context, t *task, err error) error {
	if t.node.policy.handler == nil || !r.isFailure(ctx, err) {
		return err
	}
	t.phase, t.remember().unhandled = phaseHandle, err
	r.decided(ctx, "on_error", "handled", err)
	if r.log == nil {
		return nil
	}
	if err := r.log.Note(&journal.Note{Kind: journal.Unhandled, Task: t.place, Error: err.Error()}); err != nil {
		return err
	}
	return r.thread.save()
}

func (r *run) runHandler(ctx context.Context, t *task) error {
	handler, input := t.node.policy.handler, r.inputOf(t)
	if handler.inputType == r.program.view.structType {
		input = r.view.pointer
	}
	failure := &NodeError{Node: t.node.name, Err: t.progress.unhandled}
	a := r.newAttempt(ctx, t, 1, handlerPath)
	cmd, err := a.call(func(ctx context.Context, input any) (Command, error) { return handler.body(ctx, input, failure) }, input)
	if t.routes, err = a.accept(cmd, err, nil, nil, true); err != nil {
		return err
	}
	t.writes, t.handled, t.phase = a.writes, true, phaseDone
	return nil
}

// runRouters adds the routers' choices to the node's result, which stays as it is
// if one of them fails.
func (r *run) runRouters(ctx context.Context, t *task, a *attempt, alone bool) error {
	if a == nil {
		a = r.newAttempt(ctx, t, 1, routerPath)
		a.writes = append(a.writes, t.writes...)
	}
	view := r.spareView
	if !alone {
		view = r.program.view.new()
	}
	routes := t.routes
	for i, router := range t.node.routers {
		var cmd Command
		err := a.prepareRouter(view, i == 0)
		if err == nil {
			cmd, err = a.call(router.body, view.pointer)
		} else {
			// A reducer refused the node's result, so there is nothing to route.
			t.phase = phaseRun
		}
		if routes, err = a.accept(cmd, err, router.reach, routes, i == len(t.node.routers)-1); err != nil {
			return err
		}
	}
	t.writes, t.routes = a.writes, routes
	return nil
}

// prepareRouter fills view with the state as the task has left it.
func (a *attempt) prepareRouter(view view, first bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if first {
		s := &a.root
		s.path, s.interrupts, s.calls, s.held = routerPath, 0, 0, nil
	}
	a.run.program.view.copy(view.pointer, a.run.view.pointer)
	fields := a.run.program.view.fields
	for i := range fields {
		cell, err := a.cell(fields[i].channel)
		if err != nil {
			return err
		}
		if cell != a.run.cells[fields[i].channel] {
			fields[i].def.Show(view.fields[i], cell)
		}
	}
	return nil
}

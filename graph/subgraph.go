package graph

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// invokeChild runs the graph as a subgraph of the task that s belongs to.
func (p *program) invokeChild(ctx context.Context, c *call, s *scope) (outcome, error) {
	if c.at != (state.Ref{}) || c.durability != "" {
		return outcome{}, mistake("graph.At and graph.Durability do not apply to a subgraph: pass them to the root's call")
	}
	above := s.attempt.run
	r, err := p.newRun(above.thread, c)
	if err != nil {
		return outcome{}, err
	}
	r.parent, r.metadata = s, maps.Collect(maps.All(above.metadata))
	if maps.Copy(r.metadata, c.metadata); len(r.metadata) == 0 {
		r.metadata = nil
	}
	r.limit, r.concurrency = cmp.Or(r.limit, above.limit), cmp.Or(r.concurrency, above.concurrency)
	shared, err := r.share(c)
	if err != nil {
		return outcome{}, err
	}
	defer r.endChild()
	if err := r.beginChild(ctx, c, shared); err != nil {
		return outcome{}, err
	}

	out, err := r.loop(ctx)
	if h, ok := errors.AsType[*handoff](err); ok {
		return outcome{}, s.receive(h.command)
	}
	switch {
	case err != nil:
		return outcome{}, err
	case out.paused:
		return outcome{}, s.pause(out.interrupts...)
	}
	return out, r.payParent(shared)
}

// beginChild finds the call's namespace, and starts the call there or continues it.
func (r *run) beginChild(ctx context.Context, c *call, shared []sharedChannel) error {
	a := r.caller()
	if err := a.lock(); err != nil {
		return err
	}
	defer a.mu.Unlock()
	if err := r.place(); err != nil {
		return err
	}
	r.inheritAudience()
	inherit := func() error { return r.inherit(shared) }
	if a.run.log == nil || r.config.AsSubgraph == Unsaved {
		return r.beginInput(c.input, inherit)
	}
	if r.unstorable != nil {
		return mistake("the subgraph cannot be saved with its parent:\n%w", r.unstorable)
	}
	if err := a.run.noteKept(a.task); err != nil {
		return err
	}

	// Only a task that has run before can have left its namespace behind.
	var position *journal.Position
	if firstStep := a.run.resumed && a.run.taken <= 1; firstStep || a.number > 1 || r.config.AsSubgraph == PerThread {
		var err error
		if position, err = r.thread.session.Head(ctx, r.path); err != nil {
			return Permanent(err)
		}
	}
	if err := r.checkOrder(ctx, c.input, position); err != nil {
		return err
	}
	switch {
	case r.continues(position):
		if err := r.reopen(position); err != nil {
			return err
		}
		if err := r.checkPending(); err != nil {
			return err
		}
		return r.inherit(slices.DeleteFunc(slices.Clone(shared), func(s sharedChannel) bool {
			return s.def.Lifetime != channel.Untracked
		}))
	case position != nil && r.config.AsSubgraph != PerThread:
		r.log = r.thread.session.Write(r.path, position)
		r.log.Restart()
	default:
		if err := r.openKept(ctx, position); err != nil {
			return err
		}
	}
	return r.beginInput(c.input, inherit)
}

// checkOrder refuses a call that has taken the place of another one of its task. An
// input that merely differs from the saved one is no fault: it may hold the time.
func (r *run) checkOrder(ctx context.Context, input Command, position *journal.Position) error {
	digest := []byte(r.config.Name)
	for _, w := range input.writes {
		// One that cannot be encoded is untracked, or is about to be refused.
		data, _ := marshal(channel.Write(w).Payload())
		digest = append(append(digest, w.Channel()...), data...)
	}
	r.frame.Input = ids.Derived(string(digest))
	// The first call in a named scope has a fixed place.
	if position == nil || r.caller().number > 1 || (r.parent.parent != nil && r.parent.calls == 1) {
		return nil
	}
	if saved := position.State.Frame; saved.Call != r.frame.Call || saved.Input == r.frame.Input {
		return nil
	}
	reader := &r.thread.session.Reader
	namespaces, err := reader.Saver.Namespaces(ctx, reader.Thread)
	for i := 0; err == nil && i < len(namespaces); i++ {
		if journal.CallerOf(namespaces[i]) != journal.CallerOf(r.path) {
			continue
		}
		var other *journal.Position
		if other, err = reader.Head(ctx, namespaces[i]); other == nil {
			continue
		}
		if frame := other.State.Frame; frame.Input == r.frame.Input && frame.Call != "" {
			return mistake("the node calls its subgraphs in another order than before, so their saved results would be mixed up: " +
				"call them in a fixed order, or each inside a graph.Effect or graph.Go of its own name")
		}
	}
	return Permanent(err)
}

// continues reports whether position belongs to this call, and dates the call.
func (r *run) continues(position *journal.Position) bool {
	held := r.parent.contents()
	// A call that began before the one ahead of it is left from a failed attempt.
	same := position != nil && position.State.Frame.Call == r.frame.Call && position.State.Frame.Began > held.lastCall &&
		r.caller().number == 1 && !lostInput(position)
	if same {
		held.lastCall = position.State.Frame.Began
	} else {
		held.lastCall = max(time.Now().UnixNano(), held.lastCall+1)
	}
	r.frame.Began = held.lastCall
	return same
}

// lostInput reports a call that must begin again: a sibling's commit fell between
// its first checkpoint and the note that holds its input, and no other followed.
func lostInput(position *journal.Position) bool {
	return position.Source == stream.SourceInput && len(position.Notes) == 0
}

func (r *run) endChild() {
	if r.log != nil {
		r.log.Close()
	}
}

// receive makes cmd the task's result, whatever its function returns.
func (s *scope) receive(cmd Command) error {
	if err := s.attempt.lock(); err != nil {
		return err
	}
	defer s.attempt.mu.Unlock()
	signals := s.halt()
	if signals.handed != nil {
		cmd = signals.handed.And(cmd)
	}
	signals.handed = &cmd
	return &handoff{command: cmd, delivered: true}
}

package graph

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// sharedChannel is a channel that a subgraph has in common with its parent.
type sharedChannel struct {
	def           *channel.Def
	child, parent int
	// initial is the child's cell at the start of the call, if known is set.
	initial any
	known   bool
}

// invokeChild runs the graph as a subgraph of the task that s belongs to.
func (p *program) invokeChild(ctx context.Context, c *call, s *scope) (outcome, error) {
	if c.at != (state.Ref{}) || c.durability != "" {
		return outcome{}, mistake("graph.At and graph.Save do not apply to a subgraph: pass them to the root's call")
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

// share finds the channels that the call shares with the parent.
func (r *run) share(c *call) (shared []sharedChannel, _ error) {
	if !c.share {
		return nil, nil
	}
	above := r.caller().run
	r.owes = make([]bool, len(r.defs))
	for i, def := range r.defs {
		j, ok := above.indexByName[def.Name]
		if !ok || slices.ContainsFunc(c.unshared, func(c state.Channel) bool { return channel.DefOf(c) == def }) {
			continue
		}
		if above.defs[j] != def {
			return nil, twoDefinitions(def.Name)
		}
		shared, r.owes[i] = append(shared, sharedChannel{def: def, child: i, parent: j}), !def.NoOutput
	}
	return shared, nil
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

// place gives the call its namespace and frame. The caller holds the parent's lock.
func (r *run) place() error {
	s, a := r.parent, r.caller()
	above, taskID := a.run, a.run.taskID(a.identity)
	if r.depth = above.depth + 1; r.depth > journal.MaxDepth {
		return mistake("subgraphs nest more than %d deep: check for a graph that calls itself without end", journal.MaxDepth)
	}
	r.namespace = append(slices.Clip(above.namespace), a.node.name+":"+taskID)
	qualifier := s.qualifier()
	if qualifier != "" {
		r.namespace = append(r.namespace, qualifier)
	}
	r.namespace, r.seed = slices.Clip(r.namespace), taskID+qualifier
	if r.config.AsSubgraph == PerThread {
		r.namespace = withoutTaskIDs(r.namespace)
	}
	r.path = r.namespace.String()

	if above.log != nil {
		r.frame = &journal.Frame{Graph: r.config.Name, Call: r.seed, Metadata: r.metadata}
		r.lineage = append(slices.Clip(above.lineage), journal.Link{
			Namespace: above.path, Seq: above.origin.Seq, Graph: above.config.Name, Node: a.node.name, Task: taskID,
		})
		r.frame.Parents = r.lineage
		for i, owed := range r.owes {
			if owed {
				r.frame.Owes = append(r.frame.Owes, r.defs[i].Name)
			}
		}
	}
	if r.config.AsSubgraph == PerThread {
		return r.claim()
	}
	return nil
}

// claim is a call of a PerThread subgraph: the calling task and those above it.
type claim []claimant

type claimant struct {
	run         *run
	step, place int
}

// claim refuses a call that runs beside another of the same PerThread subgraph:
// one made under a sibling of any task above it.
func (r *run) claim() error {
	var mine claim
	for a := r.caller(); a != nil; a = a.run.caller() {
		mine = append(mine, claimant{run: a.run, step: a.step, place: a.place})
	}
	t := r.thread
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier := t.claims[r.path]
	for i, c := range mine[:min(len(mine), len(earlier))] {
		if other := earlier[i]; other.run == c.run && other.step == c.step && other.place != c.place {
			return mistake("two tasks of one step call the PerThread subgraph %q: call it from one, or make it PerCall", r.path)
		}
	}
	if t.claims == nil {
		t.claims = map[string]claim{}
	}
	t.claims[r.path], r.firstClaim = mine, earlier == nil
	return nil
}

func (r *run) endChild() {
	if r.log != nil {
		r.log.Close()
	}
}

// inherit takes the shared values as the calling task sees them. Those that the
// parent has saved are stored as a reference. The caller holds the parent's lock.
func (r *run) inherit(shared []sharedChannel) error {
	a := r.caller()
	var references []journal.Change
	for i := range shared {
		s := &shared[i]
		if !s.def.NoInput {
			cell, err := a.cell(s.parent)
			if err != nil {
				return err
			}
			switch saved := a.run.saved[s.parent]; {
			case cell == nil || r.log == nil || s.def.Lifetime == channel.Untracked:
			case saved != nil:
				references = append(references, journal.Change{Channel: s.def.Name, Op: journal.Inherit})
				r.saved[s.child] = saved
			default:
				r.saved[s.child] = nil
			}
			r.cells[s.child] = cell
		}
		s.initial, s.known = r.cells[s.child], true
	}
	r.extra = slices.Concat(references, slices.DeleteFunc(r.extra, func(c journal.Change) bool {
		return slices.ContainsFunc(references, func(reference journal.Change) bool { return reference.Channel == c.Channel })
	}))
	return nil
}

// owe adds the finished tasks' writes to those that the parent will get.
func (r *run) owe(finished []task) {
	for i := 0; r.owes != nil && i < len(finished); i++ {
		for _, w := range finished[i].writes {
			if r.owes[w.index] {
				r.owed = append(r.owed, write{Write: w.Write, index: w.index})
			}
		}
	}
}

// payParent makes the finished subgraph's writes those of the calling task.
func (r *run) payParent(shared []sharedChannel) error {
	a := r.caller()
	if err := a.lock(); err != nil {
		return err
	}
	defer a.mu.Unlock()
	byChild := make([]*sharedChannel, len(r.defs))
	for i := range shared {
		byChild[shared[i].child] = &shared[i]
	}
	last := make([]int, len(r.defs))
	for i, w := range r.owed {
		last[w.index] = i
	}
	for i, w := range r.owed {
		s := byChild[w.index]
		if s == nil || (s.def.Lifetime == channel.Ephemeral && r.cells[w.index] == nil) {
			continue
		}
		// Where the parent still has the value that the child began with, the
		// child's result is the result of all these writes.
		if s.known && s.def.Reduces {
			w.from, w.to, w.folded = s.initial, s.initial, true
			if last[w.index] == i {
				w.to = r.cells[w.index]
			}
		}
		w.index = s.parent
		r.parent.add(w)
	}
	return nil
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

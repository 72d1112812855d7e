package graph

import (
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
)

// sharedChannel is a channel that a subgraph has in common with its parent.
type sharedChannel struct {
	def           *channel.Def
	child, parent int
	// initial is the child's cell at the start of the call, if known is set.
	initial any
	known   bool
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

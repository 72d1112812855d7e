package journal

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// A pruned log is made of anchors: the checkpoints whose values must stay. The
// records that lead from one anchor to the next are merged into the later one, unless
// they are shorter as they are. So nothing is copied, and no log grows.

// stretch is the way to an anchor, as indexes of entries.
type stretch struct {
	// from is the anchor that the way starts from, or none.
	from int
	// steps starts with the anchor, and goes back to just after from.
	steps []int
}

// compact returns the checkpoints that p's log should hold, indexed like its entries.
func (r *Reader) compact(ctx context.Context, p *pruner) ([]*Checkpoint, error) {
	stretches := p.stretches()
	var wanted []int
	for _, s := range stretches {
		if len(s.steps) > 1 {
			wanted = append(wanted, s.from, s.steps[0])
		}
	}
	slices.Sort(wanted)
	wanted = slices.DeleteFunc(slices.Compact(wanted), func(i int) bool { return i == none })
	positions, err := r.replay(ctx, p.namespace, p.entries, wanted, 0)
	if err != nil {
		return nil, err
	}
	states := map[int]*State{none: newState()}
	for n, i := range wanted {
		states[i] = positions[n].State
	}

	bodies, ancestors := make([]*Checkpoint, len(p.entries)), p.keptAncestors()
	for _, s := range stretches {
		steps := make([]*Checkpoint, len(s.steps))
		for n, i := range s.steps {
			steps[n] = p.body(i, ancestors[i])
		}
		if anchor := s.steps[0]; len(steps) > 1 {
			source, err := r.inherited(ctx, p.namespace, steps[0], 0)
			if err != nil {
				return nil, err
			}
			merged, err := merge(steps, states[s.from], states[anchor], source)
			if err != nil {
				return nil, r.Damaged(p.namespace, err)
			}
			if s.from == none {
				merged.Parent, merged.Base = ancestors[anchor], 0
			} else {
				merged.Parent = p.entries[s.from].seq
			}
			if storedSize(merged) <= min(storedSize(steps...), checkpoint.MaxRecordSize/2) {
				steps = []*Checkpoint{merged}
			}
		}
		for n, c := range steps {
			bodies[s.steps[n]] = c
		}
	}
	return bodies, nil
}

// stretches finds the anchors, and the way to each. Besides what is kept or is a
// source, they are where branches part, and where values were last inherited.
func (p *pruner) stretches() (all []stretch) {
	// above lists, for each checkpoint, the stretches that have come down to it.
	above := make([][]int, len(p.entries))
	for i, e := range slices.Backward(p.entries) {
		anchor := p.kept[i] || p.sources[i] || len(above[i]) > 1
		if !anchor && len(above[i]) == 0 {
			continue
		}
		if _, inherits := e.checkpoint.InheritsFrom(); inherits && !anchor {
			_, again := p.entries[all[above[i][0]].steps[0]].checkpoint.InheritsFrom()
			anchor = !again
		}
		own := len(all)
		if anchor {
			for _, s := range above[i] {
				all[s].from = i
			}
			all = append(all, stretch{from: none})
		} else {
			own = above[i][0]
		}
		all[own].steps = append(all[own].steps, i)
		if under := p.under(i); under != none {
			above[under] = append(above[under], own)
		}
	}
	return all
}

// keptAncestors returns the number of each checkpoint's nearest kept ancestor.
func (p *pruner) keptAncestors() []int64 {
	ancestors := make([]int64, len(p.entries))
	for i, parent := range p.parents {
		switch {
		case parent == none:
		case p.kept[parent]:
			ancestors[i] = p.entries[parent].seq
		default:
			ancestors[i] = ancestors[parent]
		}
	}
	return ancestors
}

// body returns a copy of the checkpoint at i. Unless that is kept, the copy has only
// what it does to the values.
func (p *pruner) body(i int, keptAncestor int64) *Checkpoint {
	c := *p.entries[i].checkpoint
	if c.Base == 0 {
		c.Parent = keptAncestor
	}
	if p.kept[i] {
		return &c
	}
	return &Checkpoint{
		Seq: c.Seq, Parent: c.Parent, Base: c.Base, Frame: c.Frame, Changes: c.Changes,
		Owed: c.Owed, OwedPatched: c.OwedPatched, OwedAnew: c.voidsOwed(), Pruned: true,
	}
}

// merge returns the first of steps, changed so that it leads from one state to the
// other by itself. source is the state that it inherits from.
func merge(steps []*Checkpoint, from, to, source *State) (_ *Checkpoint, err error) {
	c := *steps[0]
	if c.Frame == nil && !reflect.DeepEqual(from.Frame, to.Frame) {
		c.Frame = to.Frame
	}
	c.Changes, from = nil, from.clone()
	for _, change := range steps[0].Changes {
		if change.Op != Inherit {
			break
		}
		if _, err := from.change(&change, source); err != nil {
			return nil, err
		}
		c.Changes = append(c.Changes, change)
	}
	for _, name := range from.Channels() {
		if _, ok := to.lookup(name); !ok {
			c.Changes = append(c.Changes, Change{Channel: name, Op: Clear})
		}
	}
	for _, name := range to.Channels() {
		if data := to.Value(name); !bytes.Equal(data, from.Value(name)) {
			c.Changes = append(c.Changes, Change{Channel: name, Data: data})
		}
	}

	owed := to.owed
	if slices.ContainsFunc(steps, (*Checkpoint).voidsOwed) {
		c.OwedAnew = len(from.owed) > 0
	} else {
		owed = owed[len(from.owed):]
	}
	if c.Owed, err = joinOwed(owed); err != nil {
		return nil, err
	}
	c.OwedPatched = false
	c.patchOwed()

	for i, change := range c.Changes {
		if patch := patchFor(from.Value(change.Channel), change.Data); patch != nil {
			c.Changes[i].Op, c.Changes[i].Data = Patch, patch
		}
	}
	return &c, nil
}

// storedSize returns the least that records of the given checkpoints take.
func storedSize(checkpoints ...*Checkpoint) (size int) {
	for _, c := range checkpoints {
		body, _ := codec.Marshal(c) // a failure recurs when the record is sealed
		size += header.Size + 1 + len(body)
	}
	return size
}

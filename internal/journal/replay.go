package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// rebuild returns the checkpoint that ends entries.
func (r *Reader) rebuild(ctx context.Context, namespace string, entries []entry, depth int) (*Position, error) {
	positions, err := r.replay(ctx, namespace, entries, []int{len(entries) - 1}, depth)
	if err != nil {
		return nil, err
	}
	return positions[0], nil
}

// replay rebuilds the checkpoints at the wanted indexes of entries, which hold
// their ancestors back to their bases. Both lists are in rising order.
func (r *Reader) replay(ctx context.Context, namespace string, entries []entry, wanted []int, depth int) ([]*Position, error) {
	// users counts who needs each state; the last of them may change it in place.
	users, parents := make([]int, len(entries)), make([]int, len(entries))
	for _, i := range wanted {
		users[i]++
	}
	for i, e := range slices.Backward(entries) {
		if users[i] == 0 || e.checkpoint.Base == 0 {
			continue
		}
		var err error
		if parents[i], err = parentIndex(entries[:i], &e); err != nil {
			return nil, r.Damaged(namespace, err)
		}
		users[parents[i]]++
	}

	states, positions := make([]*State, len(entries)), make([]*Position, 0, len(wanted))
	// shown holds each checkpoint's nearest ancestor that is not pruned.
	shown := make([]int64, len(entries))
	for i := range entries {
		if users[i] == 0 {
			continue
		}
		e, parent := &entries[i], parents[i]
		if shown[i] = e.checkpoint.Parent; e.checkpoint.Base != 0 && entries[parent].checkpoint.Pruned {
			shown[i] = shown[parent]
		}
		if e.checkpoint.Base == 0 {
			states[i] = newState()
		} else if users[parent]--; users[parent] == 0 {
			states[i] = states[parent]
		} else {
			states[i] = states[parent].clone()
		}
		inherited, err := r.inherited(ctx, namespace, e.checkpoint, depth)
		if err != nil {
			return nil, err
		}
		if err := states[i].apply(e.checkpoint, inherited); err != nil {
			return nil, r.Damaged(namespace, err)
		}
		states[i].count(e)
		if len(positions) < len(wanted) && wanted[len(positions)] == i {
			c := *e.checkpoint
			c.Parent = shown[i]
			positions = append(positions, &Position{Checkpoint: &c, Namespace: namespace, State: states[i], reader: r, sum: e.sum})
		}
	}
	return positions, nil
}

func parentIndex(earlier []entry, child *entry) (int, error) {
	seq, i := child.checkpoint.Parent, len(earlier)-1
	if i < 0 || earlier[i].seq != seq {
		var found bool
		if i, found = search(earlier, seq); !found {
			return 0, missing(seq)
		}
	}
	if earlier[i].checkpoint == nil || earlier[i].sum != child.parentSum {
		return 0, fmt.Errorf("checkpoint %d does not follow from record %d", child.seq, seq)
	}
	return i, nil
}

func search(entries []entry, seq int64) (index int, found bool) {
	return slices.BinarySearchFunc(entries, seq, func(e entry, seq int64) int { return cmp.Compare(e.seq, seq) })
}

// InheritsFrom returns the ancestor's task from which c inherits values, if it does.
func (c *Checkpoint) InheritsFrom() (Link, bool) {
	if len(c.Changes) == 0 || c.Changes[0].Op != Inherit {
		return Link{}, false
	}
	return c.Frame.caller()
}

func (r *Reader) inherited(ctx context.Context, namespace string, c *Checkpoint, depth int) (*State, error) {
	link, ok := c.InheritsFrom()
	if !ok {
		return nil, nil
	}
	key := source{link.Namespace, link.Seq}
	if state, ok := r.sources.Load(key); ok {
		return state.(*State), nil
	}
	if depth > MaxDepth || link.Seq < 1 || link.Seq > checkpoint.MaxSeq {
		return nil, r.Damaged(namespace, fmt.Errorf("checkpoint %d inherits from an impossible source", c.Seq))
	}
	position, err := r.at(ctx, link.Namespace, link.Seq, depth+1)
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		err = r.Damaged(link.Namespace, missing(link.Seq))
	}
	if err != nil {
		return nil, err
	}
	r.sources.Store(key, position.State)
	return position.State, nil
}

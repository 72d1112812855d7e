package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// MaxDepth is how deeply subgraphs may nest.
const MaxDepth = 100

// ErrNoCheckpoint reports an id that is not a checkpoint of the namespace.
var ErrNoCheckpoint = errors.New("no such checkpoint")

// Position is a rebuilt checkpoint. It is read-only.
type Position struct {
	*Checkpoint
	Namespace string
	State     *State
	// Head is true for the newest checkpoint. Only it has Notes.
	Head  bool
	Notes []Note

	reader *Reader
	sum    uint32
	// last is the number of the last record in the log.
	last int64
}

// Damaged wraps err as damage to the position's thread.
func (p *Position) Damaged(err error) error { return p.reader.Damaged(p.Namespace, err) }

// Reader rebuilds the checkpoints of one thread. It is safe for concurrent use.
type Reader struct {
	Saver  checkpoint.Saver
	Thread string

	// sources caches the states that subgraphs inherit from, by source.
	sources sync.Map
}

type source struct {
	namespace string
	seq       int64
}

// Damaged wraps err as damage to the thread, unless it says what is wrong already.
func (r *Reader) Damaged(namespace string, err error) error {
	if errors.Is(err, ErrNewerFormat) {
		return fmt.Errorf("cannot read thread %q: %w", r.Thread, err)
	}
	return &checkpoint.DamagedError{Thread: r.Thread, Namespace: namespace, Err: err}
}

func (r *Reader) read(ctx context.Context, namespace string, span checkpoint.Span) (checkpoint.Log, []entry, error) {
	log, err := r.Saver.Read(ctx, r.Thread, namespace, span)
	if err != nil {
		return log, nil, err
	}
	entries, err := unsealAll(namespace, log.Records)
	if err != nil {
		return log, nil, r.Damaged(namespace, err)
	}
	return log, entries, nil
}

// Head returns the newest checkpoint of a namespace, or nil if it has none.
func (r *Reader) Head(ctx context.Context, namespace string) (*Position, error) {
	log, entries, err := r.read(ctx, namespace, checkpoint.Span{})
	if err != nil || (log.Last == 0 && len(entries) == 0) {
		return nil, err
	}
	head, err := newest(entries, log.Last)
	if err != nil {
		return nil, r.Damaged(namespace, err)
	}
	position, err := r.rebuild(ctx, namespace, entries[:head+1], 0)
	if err != nil {
		return nil, err
	}
	position.Head, position.last = true, log.Last
	for _, e := range entries[head+1:] {
		position.Notes = append(position.Notes, *e.note)
	}
	return position, nil
}

// newest returns the index of the last checkpoint, checking that nothing after
// it is lost or belongs to another.
func newest(entries []entry, last int64) (int, error) {
	if len(entries) == 0 || entries[len(entries)-1].seq != last {
		return 0, missing(last)
	}
	head := len(entries) - 1
	for entries[head].checkpoint == nil {
		if head--; head < 0 {
			return 0, missing(entries[0].previous)
		}
	}
	for _, e := range entries[head+1:] {
		if e.parentSum != entries[head].sum {
			return 0, fmt.Errorf("record %d does not belong to checkpoint %d", e.seq, entries[head].seq)
		}
	}
	return head, nil
}

// At returns the checkpoint with the given number.
func (r *Reader) At(ctx context.Context, namespace string, seq int64) (*Position, error) {
	position, err := r.at(ctx, namespace, seq, 0)
	if err != nil {
		return nil, err
	}
	if position.last > seq {
		// It is still the head if only its notes follow, up to the end.
		_, tail, err := r.read(ctx, namespace, checkpoint.Span{From: position.last, To: position.last})
		if err != nil {
			return nil, err
		}
		if len(tail) == 1 && tail[0].note != nil && tail[0].parentSum == position.sum {
			if head, err := r.Head(ctx, namespace); err != nil || (head != nil && head.Seq == seq) {
				return head, err
			}
		}
		return position, nil
	}
	position.Head = true
	return position, nil
}

func (r *Reader) at(ctx context.Context, namespace string, seq int64, depth int) (*Position, error) {
	find := func(from int64) (checkpoint.Log, []entry, error) {
		log, entries, err := r.read(ctx, namespace, checkpoint.Span{From: from, To: seq})
		if n := len(entries); err == nil && (n == 0 || entries[n-1].seq != seq || entries[n-1].checkpoint == nil) {
			err = r.noCheckpoint(ID(seq))
		}
		return log, entries, err
	}
	log, entries, err := find(seq)
	if err == nil && entries[0].checkpoint.Base != 0 {
		log, entries, err = find(entries[0].checkpoint.Base)
	}
	if err != nil {
		return nil, err
	}
	position, err := r.rebuild(ctx, namespace, entries, depth)
	if err != nil {
		return nil, err
	}
	position.last = log.Last
	return position, nil
}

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
	for i := range entries {
		if users[i] == 0 {
			continue
		}
		e, parent := &entries[i], parents[i]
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
			positions = append(positions, &Position{Checkpoint: e.checkpoint, Namespace: namespace, State: states[i], reader: r, sum: e.sum})
		}
	}
	return positions, nil
}

func parentIndex(earlier []entry, child *entry) (int, error) {
	seq, i := child.checkpoint.Parent, len(earlier)-1
	if i < 0 || earlier[i].seq != seq {
		var found bool
		if i, found = slices.BinarySearchFunc(earlier, seq, func(e entry, seq int64) int { return cmp.Compare(e.seq, seq) }); !found {
			return 0, missing(seq)
		}
	}
	if earlier[i].checkpoint == nil || earlier[i].sum != child.parentSum {
		return 0, fmt.Errorf("checkpoint %d does not follow from record %d", child.seq, seq)
	}
	return i, nil
}

// InheritsFrom returns the ancestor's task from which c inherits values, if it does.
func (c *Checkpoint) InheritsFrom() (Link, bool) {
	if len(c.Changes) == 0 || c.Changes[0].Op != Inherit || c.Frame == nil || len(c.Frame.Parents) == 0 {
		return Link{}, false
	}
	return c.Frame.Parents[len(c.Frame.Parents)-1], true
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
	if depth > MaxDepth || link.Seq < 1 {
		return nil, r.Damaged(namespace, fmt.Errorf("checkpoint %d inherits from an impossible source", c.Seq))
	}
	position, err := r.at(ctx, link.Namespace, link.Seq, depth+1)
	if errors.Is(err, ErrNoCheckpoint) {
		err = r.Damaged(link.Namespace, missing(link.Seq))
	}
	if err != nil {
		return nil, err
	}
	r.sources.Store(key, position.State)
	return position.State, nil
}

// ParseID returns the number of the checkpoint with the given id.
func (r *Reader) ParseID(id string) (int64, error) {
	seq, err := strconv.ParseInt(id, 10, 64)
	if err != nil || seq < 1 || seq > checkpoint.MaxSeq {
		return 0, r.noCheckpoint(id)
	}
	return seq, nil
}

func (r *Reader) noCheckpoint(id string) error {
	return fmt.Errorf("%w: thread %q has none with the id %q (its history lists those that it has)", ErrNoCheckpoint, r.Thread, id)
}

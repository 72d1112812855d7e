package journal

import (
	"context"
	"fmt"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// tree is the whole log of a namespace, whose records are known to fit together.
type tree struct {
	namespace string
	records   []checkpoint.Record
	entries   []entry
	// head is the index of the newest checkpoint.
	head int
	// parents and frames hold, for each checkpoint, the index of its parent or else
	// none, and the frame in force.
	parents []int
	frames  []*Frame
}

const none = -1

func (r *Reader) tree(ctx context.Context, namespace string) (*tree, error) {
	log, entries, err := r.read(ctx, namespace, checkpoint.Span{From: 1})
	if err != nil {
		return nil, err
	}
	t := &tree{namespace: namespace, records: log.Records, entries: entries}
	if t.head, err = newest(entries, log.Last); err == nil {
		err = t.link()
	}
	if err != nil {
		return nil, r.Damaged(namespace, err)
	}
	return t, nil
}

func (t *tree) link() (err error) {
	if first := t.entries[0]; first.previous != 0 {
		return missing(first.previous)
	}
	t.parents, t.frames = make([]int, len(t.entries)), make([]*Frame, len(t.entries))
	// starts holds the number of the record at which each replay starts.
	starts := make([]int64, len(t.entries))
	for i, e := range t.entries {
		c := e.checkpoint
		if t.parents[i] = none; c == nil {
			continue
		}
		if c.Parent != 0 {
			if t.parents[i], err = parentIndex(t.entries[:i], &e); err != nil {
				return err
			}
		}
		starts[i], t.frames[i] = c.Seq, &Frame{}
		if under := t.under(i); under != none {
			starts[i], t.frames[i] = starts[under], t.frames[under]
		}
		if c.Frame != nil {
			t.frames[i] = c.Frame
		}
		if c.Base > starts[i] || (c.Base == 0 && c.Parent != 0 && !t.shows(t.parents[i])) {
			return fmt.Errorf("checkpoint %d has an impossible ancestor", c.Seq)
		}
	}
	return nil
}

// under returns the index of the checkpoint whose values the one at i changes.
func (t *tree) under(i int) int {
	if t.entries[i].checkpoint.Base == 0 {
		return none
	}
	return t.parents[i]
}

// shows reports whether the record at i is a checkpoint of the history.
func (t *tree) shows(i int) bool {
	c := t.entries[i].checkpoint
	return c != nil && !c.Pruned
}

// Entry is a stored record with what it says, which is a Checkpoint or a Note.
type Entry struct {
	checkpoint.Record
	Checkpoint *Checkpoint
	Note       *Note
}

// Dump returns every record of a namespace, and the log's base. It fails unless
// every checkpoint can be rebuilt.
func (r *Reader) Dump(ctx context.Context, namespace string) (_ []Entry, base int64, _ error) {
	t, err := r.tree(ctx, namespace)
	if err != nil {
		return nil, 0, err
	}
	dump, built := make([]Entry, len(t.entries)), make([]bool, len(t.entries))
	for i, e := range t.entries {
		dump[i] = Entry{Record: t.records[i], Checkpoint: e.checkpoint, Note: e.note}
		if e.checkpoint != nil && t.under(i) != none {
			built[t.under(i)] = true
		}
	}
	var tips []int
	for i, e := range t.entries {
		if e.checkpoint != nil && !built[i] {
			tips = append(tips, i)
		}
	}
	if _, err := r.replay(ctx, namespace, t.entries, tips, 0); err != nil {
		return nil, 0, err
	}
	return dump, t.entries[t.head].checkpoint.base(), nil
}

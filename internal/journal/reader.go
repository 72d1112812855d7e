package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// MaxDepth is how deeply subgraphs may nest.
const MaxDepth = 100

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
	if errors.Is(err, ErrNewerFormat) || errors.Is(err, checkpoint.ErrMissingKey) {
		return fmt.Errorf("cannot read thread %q: %w", r.Thread, err)
	}
	return &checkpoint.DamagedError{Thread: r.Thread, Namespace: namespace, Err: err}
}

func (r *Reader) read(ctx context.Context, namespace string, span checkpoint.Span) (checkpoint.Log, []entry, error) {
	log, err := r.Saver.Read(ctx, r.Thread, namespace, span)
	if err != nil {
		return log, nil, err
	}
	entries, err := unsealAll(header.For(r.Thread, namespace), log.Records)
	if err != nil {
		return log, nil, r.Damaged(namespace, err)
	}
	return log, entries, nil
}

// confirmed repeats a series of reads that met damage, since a prune that fell
// between two of them looks the same.
func confirmed[T any](read func() (T, error)) (T, error) {
	result, err := read()
	if _, damaged := errors.AsType[*checkpoint.DamagedError](err); damaged {
		return read()
	}
	return result, err
}

// Head returns the newest checkpoint of a namespace, or nil if it has none.
func (r *Reader) Head(ctx context.Context, namespace string) (*Position, error) {
	return confirmed(func() (*Position, error) { return r.head(ctx, namespace) })
}

func (r *Reader) head(ctx context.Context, namespace string) (*Position, error) {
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
	if entries[head].checkpoint.Pruned {
		return 0, fmt.Errorf("the newest checkpoint, %d, is marked as pruned", entries[head].seq)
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
	position, err := confirmed(func() (*Position, error) { return r.at(ctx, namespace, seq, 0) })
	if err != nil {
		return nil, err
	}
	if position.Pruned {
		return nil, r.noCheckpoint(ID(seq))
	}
	// It is the head if the log ends with it, or with one of its notes.
	log, tail, err := r.read(ctx, namespace, checkpoint.Span{From: max(position.last, seq)})
	if err != nil {
		return nil, err
	}
	if n := len(tail); n > 0 && tail[n-1].seq == log.Last {
		switch last := tail[n-1]; {
		case last.seq == seq:
			position.Head, position.last = true, seq
			return position, nil
		case last.note == nil || last.parentSum != position.sum:
			return position, nil
		}
	}
	if head, err := r.Head(ctx, namespace); err != nil || (head != nil && head.Seq == seq) {
		return head, err
	}
	return position, nil
}

// at rebuilds a checkpoint, even a pruned one that is still stored.
func (r *Reader) at(ctx context.Context, namespace string, seq int64, depth int) (*Position, error) {
	find := func(from int64) (checkpoint.Log, []entry, error) {
		log, entries, err := r.read(ctx, namespace, checkpoint.Span{From: from, To: seq})
		if n := len(entries); err == nil && (n == 0 || entries[n-1].seq != seq || entries[n-1].checkpoint == nil) {
			if _, err = r.preceding(ctx, namespace, seq); err == nil {
				err = r.noCheckpoint(ID(seq))
			}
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

// preceding returns the number of the last record below seq, or zero for none. It
// asks the first record from seq on, and so tells a gap there from a lost record.
func (r *Reader) preceding(ctx context.Context, namespace string, seq int64) (int64, error) {
	for from, to := seq, seq; ; from, to = to+1, to+2*(to-seq+1) {
		log, entries, err := r.read(ctx, namespace, checkpoint.Span{From: from, To: to})
		previous := log.Last
		switch {
		case err != nil:
			return 0, err
		case len(entries) > 0:
			previous = entries[0].previous
		case to < min(log.Last, checkpoint.MaxSeq):
			continue
		}
		if previous >= seq {
			return 0, r.Damaged(namespace, missing(previous))
		}
		return previous, nil
	}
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
	return fmt.Errorf("%w: thread %q has none with the id %q (it may be pruned; its history lists those that it has)", checkpoint.ErrNoCheckpoint, r.Thread, id)
}

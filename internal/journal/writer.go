package journal

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// Writer queues the records of one namespace. Note is safe for concurrent use.
type Writer struct {
	session   *Session
	namespace string
	log       header.Log

	mu    sync.Mutex
	state *State
	// current is the checkpoint that the next one will follow, if any.
	current *Checkpoint
	sum     uint32
	// head says whether current is the log's newest checkpoint.
	head bool
	last int64
	// queuedIn and queuedAt locate this writer's edit: in which batch, and where.
	queuedIn, queuedAt int
}

var errReplaced = errors.New("a later attempt has taken over this subgraph")

// Write returns the writer of a namespace, which continues from the given
// position. That is nil for a namespace without checkpoints. An earlier writer
// of the namespace can write no more.
func (s *Session) Write(namespace string, from *Position) *Writer {
	w := &Writer{session: s, namespace: namespace, log: header.For(s.Thread, namespace), state: newState(), queuedIn: -1}
	if from != nil {
		w.state, w.current, w.sum, w.head, w.last = from.State.clone(), from.Checkpoint, from.sum, from.Head, from.last
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[namespace] = w
	return w
}

// Close ends the writer. What it has queued is still committed.
func (w *Writer) Close() {
	w.session.mu.Lock()
	defer w.session.mu.Unlock()
	if w.session.writers[w.namespace] == w {
		delete(w.session.writers, w.namespace)
	}
}

// Restart makes the next checkpoint a first one, with no parent and no values.
func (w *Writer) Restart() {
	w.state, w.current, w.sum, w.head = newState(), nil, 0, false
}

// Current returns the latest checkpoint, or nil.
func (w *Writer) Current() *Checkpoint { return w.current }

// Frame returns the frame of the latest checkpoint.
func (w *Writer) Frame() *Frame { return w.state.Frame }

// Save queues c as the child of the current checkpoint, whose notes it drops. It
// fills in c's number, ancestors and time, and shortens its changes, which must
// hold no patch. If c inherits, parent is the writer of the graph above.
func (w *Writer) Save(c *Checkpoint, parent *Writer) error {
	var inherited *State
	if _, ok := c.InheritsFrom(); ok {
		parent.mu.Lock()
		inherited = parent.state.clone()
		parent.mu.Unlock()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Seq, c.Time = w.last+1, time.Now().UnixNano()
	if w.current != nil {
		c.Parent, c.Base = w.current.Seq, w.current.base()
	}
	if w.head {
		c.Seq = w.current.Seq + 1
	}
	if err := w.state.advance(c, inherited); err != nil {
		return w.session.Damaged(w.namespace, err)
	}
	e := entry{seq: c.Seq, previous: c.Seq - 1, parentSum: w.sum, checkpoint: c}
	if err := w.queue(&e, c.base()); err != nil {
		return err
	}
	w.state.count(&e)
	w.current, w.sum, w.head = c, e.sum, true
	return nil
}

// Note queues a note on the current checkpoint, which must be the newest.
func (w *Writer) Note(n *Note) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queue(&entry{seq: w.last + 1, previous: w.last, parentSum: w.sum, note: n}, w.current.base())
}

// queue replaces the log's records from e's number on with e.
func (w *Writer) queue(e *entry, base int64) error {
	record, err := seal(w.log, e)
	if err != nil {
		return fmt.Errorf("save thread %q: %w", w.session.Thread, err)
	}
	s := w.session
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err != nil:
		return s.err
	case s.writers[w.namespace] != w:
		return errReplaced
	}
	if w.queuedIn != s.batches {
		w.queuedIn, w.queuedAt = s.batches, len(s.batch.Edits)
		s.batch.Edits = append(s.batch.Edits, checkpoint.Edit{Namespace: w.namespace, From: e.seq})
	}
	edit := &s.batch.Edits[w.queuedAt]
	for n := len(edit.Records); n > 0 && edit.Records[n-1].Seq >= e.seq; n-- {
		edit.Records = edit.Records[:n-1]
	}
	edit.From, edit.Base, edit.Records = min(edit.From, e.seq), base, append(edit.Records, record)
	w.last = e.seq
	return nil
}

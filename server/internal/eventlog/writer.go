package eventlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

const (
	// firmDelay lets the events of one step share a commit, and softDelay many tokens.
	firmDelay = time.Millisecond
	softDelay = time.Second
	// maxUnstored is how many bytes of events a run may be ahead of the tables.
	maxUnstored = 64 << 10
	// keptStored is the most bytes that stay in memory once stored, for readers just behind.
	keptStored = 16 << 10
)

// Writer logs one attempt. It is safe for concurrent use, and never waits for a reader.
type Writer struct {
	log   *Log
	claim queue.Claim
	// ctx is never cancelled: what a cancelled run did is logged too.
	ctx context.Context

	// storing is held for the length of a commit.
	storing sync.Mutex

	mu sync.Mutex
	// tail holds the events after base. Those up to stored are in the tables.
	tail         []Event
	base, stored int64
	// shown is how far readers may go, and owed how far Sync must.
	shown, owed int64
	// read is how far the foremost reader has got.
	read     int64
	unstored int
	timer    *time.Timer
	due      time.Time
	// committing holds the timer back, or a slow disk would gather goroutines that wait.
	committing bool
	err        error
}

// Write returns the writer of an attempt, which must be closed.
func (l *Log) Write(ctx context.Context, claim queue.Claim) *Writer {
	base := Before(claim.Run.Body.Attempt)
	w := &Writer{log: l, claim: claim, ctx: context.WithoutCancel(ctx), base: base, stored: base, shown: base}
	l.live.Store(claim.Run.Parent, w)
	return w
}

func (e *Event) size() int {
	size := 160 + len(e.Data)
	for i := range e.Changes {
		size += 64 + len(e.Changes[i].Data)
	}
	return size
}

func (w *Writer) last() int64 { return w.base + int64(len(w.tail)) }

// Append numbers an event and logs it. After a failure, it and Sync always fail.
func (w *Writer) Append(e Event) error {
	w.mu.Lock()
	if e.Seq, e.Time = w.last()+1, time.Now().UnixMilli(); Attempt(e.Seq) != w.claim.Run.Body.Attempt && w.err == nil {
		w.err = errors.New("the attempt has used up its event numbers")
	}
	if err := w.err; err != nil {
		w.mu.Unlock()
		return err
	}
	w.tail, w.unstored = append(w.tail, e), w.unstored+e.size()
	delay := softDelay
	if e.Kind.firm() {
		delay = firmDelay
	}
	if e.Kind != TaskStart {
		w.owed = e.Seq
	}
	if due := time.Now().Add(delay); w.due.IsZero() || due.Before(w.due) {
		if w.due = due; w.timer == nil {
			w.timer = time.AfterFunc(delay, func() { _ = w.store(0) }) // the error stays in w.err
		} else if !w.committing {
			w.timer.Reset(delay)
		}
	}
	moved, full := w.show(), w.unstored > maxUnstored
	w.mu.Unlock()
	if moved {
		w.log.Queue.Notify(w.claim.Run.Parent)
	}
	if full {
		return w.store(e.Seq)
	}
	return nil
}

// show moves shown up to the first firm event that is not stored.
func (w *Writer) show() (moved bool) {
	was := w.shown
	for w.shown = max(w.shown, w.stored); w.shown < w.last() && !w.tail[w.shown-w.base].Kind.firm(); {
		w.shown++
	}
	return w.shown > was
}

// Sync returns once the events that a checkpoint must not overtake are stored.
func (w *Writer) Sync() error {
	w.mu.Lock()
	owed, done, err := w.owed, w.stored >= w.owed, w.err
	w.mu.Unlock()
	if done || err != nil {
		return err
	}
	return w.store(owed)
}

// store commits what is pending, unless upTo is set and another call has got that far.
func (w *Writer) store(upTo int64) error {
	w.storing.Lock()
	defer w.storing.Unlock()
	w.mu.Lock()
	pending, err := w.tail[w.stored-w.base:], w.err
	if err != nil || len(pending) == 0 || (upTo != 0 && w.stored >= upTo) {
		w.mu.Unlock()
		return err
	}
	w.unstored, w.due, w.committing = 0, time.Time{}, true
	w.timer.Stop()
	// Other readers have the length of the commit to get as far.
	read := w.read
	w.mu.Unlock()

	batch, err := encode(pending)
	if err == nil {
		err = w.log.Queue.Append(w.ctx, w.claim, batch)
	}
	defer w.log.Queue.Notify(w.claim.Run.Parent)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.err = err
		return err
	}
	w.stored, w.committing = batch.Last, false
	if w.show(); !w.due.IsZero() {
		w.timer.Reset(time.Until(w.due))
	}
	keep := int(w.stored - w.base)
	for size := 0; keep > 0 && w.tail[keep-1].Seq > read && size+w.tail[keep-1].size() <= keptStored; keep-- {
		size += w.tail[keep-1].size()
	}
	if keep > 0 {
		w.tail, w.base = slices.Clone(w.tail[keep:]), w.base+int64(keep)
	}
	return nil
}

func encode(events []Event) (batch tables.Batch, err error) {
	if len(events) > 0 {
		list := make([]stored, len(events))
		for i, e := range events {
			list[i] = stored{Event: e, Path: e.Namespace}
		}
		batch.Last = events[len(events)-1].Seq
		batch.Data, err = codec.Marshal(&list)
	}
	return batch, err
}

var errClosed = errors.New("the attempt has ended")

// Finish hands commit the events that are not stored yet, and then last, for it to
// store as it ends the attempt. If commit fails, the writer is as it was.
func (w *Writer) Finish(commit func(tables.Batch) error, last ...Event) error {
	w.storing.Lock()
	defer w.storing.Unlock()
	w.mu.Lock()
	pending, seq, err := slices.Clone(w.tail[w.stored-w.base:]), w.last(), w.err
	// An abandoned task may still append, and its event would take the number of the end.
	w.err = cmp.Or(err, errClosed)
	w.mu.Unlock()
	if err != nil {
		return err
	}
	for _, e := range last {
		seq++
		e.Seq, e.Time = seq, time.Now().UnixMilli()
		pending = append(pending, e)
	}
	batch, err := encode(pending)
	if err == nil {
		err = commit(batch)
	}
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = nil
		return err
	}
	w.stop()
	return nil
}

func (w *Writer) stop() {
	w.mu.Lock()
	if w.err = errClosed; w.timer != nil {
		w.timer.Stop()
	}
	w.mu.Unlock()
	w.log.live.CompareAndDelete(w.claim.Run.Parent, w)
	w.log.Queue.Notify(w.claim.Run.Parent)
}

// Close waits for any commit under way, and drops what is not stored.
func (w *Writer) Close() {
	w.storing.Lock()
	defer w.storing.Unlock()
	w.stop()
}

// after returns the events that follow seq, and false if the tables must be asked.
func (w *Writer) after(seq int64) ([]Event, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || seq < w.base || Attempt(seq) != w.claim.Run.Body.Attempt {
		return nil, false
	}
	w.read = max(w.read, seq)
	return w.tail[min(seq, w.shown)-w.base : w.shown-w.base], true
}

package graph

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// barrier gathers the tasks of one step that hold answers, until the gate decides.
type barrier struct {
	run     *run
	holders []*task
	absent  atomic.Int64
	slots   slots
	// settled is closed once the gate has decided, or the step is postponed.
	settled chan struct{}
	// postponed means that the step must pause without a trace, because a task
	// above it is rehearsing.
	postponed bool
}

// holder is a task's place at a barrier.
//
// A task with several answers cannot wait at the first, or it might never reach
// the others. So it rehearses: each Interrupt checks its answer and pauses as it
// did before, and the task runs again once the gate has opened.
type holder struct {
	barrier *barrier
	// answered lists the task's interrupts that have an offer.
	answered []string
	// rehearsing is guarded by the gate's lock.
	rehearsing bool
	once       sync.Once
	arrived    atomic.Bool
}

// newBarrier returns nil unless tasks of this step hold answers.
func (r *run) newBarrier() *barrier {
	g := r.thread.gate
	if r.log == nil || !g.undecided() {
		return nil
	}
	b := &barrier{run: r, settled: make(chan struct{})}
	for i := range r.tasks {
		t := &r.tasks[i]
		var answered []string
		for _, open := range t.openInterrupts() {
			if g.offers[open.ID] != nil {
				answered = append(answered, open.ID)
			}
		}
		if answered != nil {
			t.holder, b.holders = &holder{barrier: b, answered: answered}, append(b.holders, t)
		}
	}
	if b.absent.Store(int64(len(b.holders))); len(b.holders) == 0 {
		return nil
	}
	return b
}

// passed waits until the barrier is settled, and reports whether the step may go on.
func (b *barrier) passed() bool {
	<-b.settled
	return !b.postponed && b.run.thread.gate.verdict() == nil
}

// arrive waits for the gate's decision. It reports false at once if there can be
// none until the task has paused.
func (h *holder) arrive() bool {
	if h.mustRehearse() {
		return false
	}
	h.wait()
	return !h.barrier.postponed
}

func (h *holder) mustRehearse() bool {
	g := h.barrier.run.thread.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.decided {
		return false
	}
	h.rehearsing = h.rehearsing || slices.ContainsFunc(h.answered, func(id string) bool { return !g.checked[id] })
	return h.rehearsing
}

// wait counts the holder in. The last one of a step arrives on behalf of the task
// above, or at the root, has the gate decide.
func (h *holder) wait() {
	h.once.Do(func() {
		h.arrived.Store(true)
		b := h.barrier
		b.slots.release()
		defer b.slots.acquire()
		if b.absent.Add(-1) == 0 {
			if caller := b.run.caller(); caller == nil {
				b.run.thread.gate.decide(b.run.thread)
			} else if caller.holder != nil {
				b.postponed = !caller.holder.arrive()
			}
			close(b.settled)
		}
		<-b.settled
	})
}

// leave counts in a task that has ended, and reports whether that was a rehearsal
// to be followed by the real run. If the task failed or finished before it could check
// its answers, the resume is refused.
func (h *holder) leave(t *task) (again bool) {
	g, paused := h.barrier.run.thread.gate, errors.Is(t.err, ErrPaused)
	switch {
	case h.arrived.Load() || paused:
	case t.err == nil || errors.Is(t.err, ErrToParent):
		// The answer may be a veto of what the next step would do.
		g.refuse(&AnswerError{Interrupt: h.answered[0], Err: fmt.Errorf("node %q no longer asks this question; resume without an answer to go on regardless", t.node.name)})
	default:
		g.refuse(&NodeError{Node: t.node.name, Err: t.err})
	}
	g.check(h.answered...)
	h.wait()
	passed := h.barrier.passed()
	g.mu.Lock()
	defer g.mu.Unlock()
	return passed && paused && h.rehearsing
}

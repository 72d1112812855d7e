package graph

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/stream"
)

// offer is an answer that has yet to be checked. Without an id, it is for the only
// pending interrupt.
type offer struct {
	id    string
	value []byte
}

// matchOffers returns the offered answers by the id of their interrupt.
func matchOffers(offers []offer, pending []stream.Interrupt) (map[string][]byte, error) {
	open := make(map[string]bool, len(pending))
	for _, interrupt := range pending {
		open[interrupt.ID] = true
	}
	matched := make(map[string][]byte, len(offers))
	for _, o := range offers {
		if o.id == "" && len(pending) == 1 {
			o.id = pending[0].ID
		}
		var reason error
		switch {
		case len(pending) == 0:
			reason = errors.New("no interrupt is pending; resume without an answer, or give the thread new input")
		case o.id == "":
			reason = fmt.Errorf("%d interrupts are pending; answer each by its id, with graph.AnswerTo", len(pending))
		case !open[o.id]:
			reason = errors.New("it is not pending; the thread's state lists those that are")
		case matched[o.id] != nil:
			reason = errors.New("it is answered twice; answer it once")
		}
		if reason != nil {
			return nil, &AnswerError{Interrupt: o.id, Err: reason}
		}
		matched[o.id] = o.value
	}
	return matched, nil
}

// gate makes the answers of one resume stand or fall together.
//
// Only the code that asked can check an answer. So the tasks that hold answers run
// first, as far as their Interrupt calls, and wait there. When all have arrived,
// the gate opens and saves the answers, or refuses and saves nothing.
type gate struct {
	mu     sync.Mutex
	offers map[string][]byte
	// staged saves what has been accepted so far.
	staged          []func() error
	decided, opened bool
	err             error
}

func (g *gate) take(id string) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	answer := g.offers[id]
	delete(g.offers, id)
	return answer
}

func (g *gate) refuse(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err == nil {
		g.err = err
	}
}

func (g *gate) verdict() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// refusedAll reports whether the resume must leave no trace.
func (g *gate) refusedAll() bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err != nil && !g.opened
}

// stage runs save when the gate opens. A task that holds several answers reaches
// the later ones after that, and those are saved one by one.
func (g *gate) stage(t *thread, save func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.staged = append(g.staged, save); g.opened {
		g.commit(t)
	}
}

func (g *gate) decide(t *thread) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.decided, g.opened = true, g.err == nil
	g.commit(t)
}

func (g *gate) commit(t *thread) {
	for _, save := range g.staged {
		if g.err == nil {
			g.err = save()
		}
	}
	if g.staged = nil; g.err == nil {
		g.err = t.session.Flush()
	}
}

// barrier gathers the tasks of one step that hold answers.
type barrier struct {
	run     *run
	holders []*task
	absent  atomic.Int64
	decided chan struct{}
	slots   slots
}

// holder is a task's place at a barrier.
type holder struct {
	barrier *barrier
	once    sync.Once
	arrived atomic.Bool
}

// newBarrier returns nil unless tasks of this step hold answers.
func (r *run) newBarrier() *barrier {
	g := r.thread.gate
	if g == nil || r.log == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.decided {
		return nil
	}
	b := &barrier{run: r, decided: make(chan struct{})}
	for i := range r.tasks {
		t := &r.tasks[i]
		if slices.ContainsFunc(t.openInterrupts(), func(i stream.Interrupt) bool { return g.offers[i.ID] != nil }) {
			t.holder, b.holders = &holder{barrier: b}, append(b.holders, t)
		}
	}
	if b.absent.Store(int64(len(b.holders))); len(b.holders) == 0 {
		return nil
	}
	return b
}

func (b *barrier) wait() error {
	<-b.decided
	return b.run.thread.gate.verdict()
}

// arrive waits for the gate's decision. The last holder of a step to arrive does
// so on behalf of the task above, or at the root, has the gate decide.
func (h *holder) arrive() {
	h.once.Do(func() {
		h.arrived.Store(true)
		b := h.barrier
		b.slots.release()
		defer b.slots.acquire()
		if b.absent.Add(-1) == 0 {
			if caller := b.run.caller(); caller == nil {
				b.run.thread.gate.decide(b.run.thread)
			} else if caller.task.holder != nil {
				caller.task.holder.arrive()
			}
			close(b.decided)
		}
		<-b.decided
	})
}

// leave arrives for a task that has ended. If it failed before it could check its
// answer, the resume is refused.
func (h *holder) leave(t *task) {
	if t.err != nil && !h.arrived.Load() && !errors.Is(t.err, ErrPaused) && !errors.Is(t.err, ErrToParent) {
		h.barrier.run.thread.gate.refuse(&NodeError{Node: t.node.name, Err: t.err})
	}
	h.arrive()
}

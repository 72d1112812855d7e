package graph

import (
	"errors"
	"fmt"
	"sync"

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
	mu sync.Mutex
	// offers never changes; checked holds the ids of those that need no more checking.
	offers  map[string][]byte
	checked map[string]bool
	// staged saves what has been accepted so far.
	staged          []func() error
	decided, opened bool
	err             error
}

func (g *gate) check(ids ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, id := range ids {
		g.checked[id] = true
	}
}

// undecided reports whether answers are still being checked.
func (g *gate) undecided() bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.decided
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

// stage runs save when the gate opens, or now if it is open.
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

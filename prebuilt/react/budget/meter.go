package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/internal/observe"
)

// saveInterval is the most time that a kill leaves uncharged.
const saveInterval = time.Second

// meter counts for one call of the outermost graph.
type meter struct {
	// outer is the meter of a run that started this one on a thread of its own.
	outer    *meter
	declared Limits
	resumed  bool
	cancel   context.CancelCauseFunc
	// ran is true once a task has begun.
	ran atomic.Bool

	mu sync.Mutex
	// account holds the time that was spent before began.
	account
	began time.Time
	// thread is nil if nothing is saved, or no longer.
	thread observe.Metadata
	// clock is nil unless a time limit is running.
	clock *time.Timer
}

func (m *meter) limits() Limits { return m.declared.merge(m.Raised, raised) }

func (m *meter) now() account {
	a := m.account
	a.Spent.Time += time.Since(m.began)
	return a
}

func (m *meter) halt(err error) { m.cancel(&observe.Halt{Policy: policy, Err: err}) }

// open takes up the thread's account, or starts a new one with the run's first commit.
// thread is nil for a run that saves nothing.
func (m *meter) open(ctx context.Context, thread observe.Metadata) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resumed && thread != nil {
		var saved account
		stored, err := thread.Annotation(ctx, metadataKey)
		if err == nil {
			saved, err = decode(stored)
		}
		if err != nil {
			m.halt(err)
			return
		}
		m.Spent, m.Raised = saved.Spent, m.Raised.merge(saved.Raised, higher)
	}
	m.thread, m.began = thread, time.Now()
	m.queue()
	m.watchTime()
}

// watchTime ends the run if its time is up, and else looks again before long.
func (m *meter) watchTime() {
	limits, spent := m.limits(), m.now().Spent
	switch left := limits.Time - spent.Time; {
	case limits.Time == 0:
	case left <= 0:
		m.halt(&ExceededError{Resource: Time, Limits: limits, Spent: spent})
	default:
		m.clock = time.AfterFunc(min(left, saveInterval), m.tick)
	}
}

func (m *meter) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clock == nil {
		return
	}
	if m.watchTime(); m.ran.Load() {
		_ = m.save() // the session keeps the error, and ends the run with it
	}
}

// close stops the clock, and saves the account if the run was not refused.
func (m *meter) close(accepted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clock != nil {
		m.clock.Stop()
	}
	if accepted {
		_ = m.save() // as in tick
	}
	m.thread, m.clock = nil, nil
}

func (m *meter) save() error {
	if m.thread == nil {
		return nil
	}
	return m.thread.AnnotateNow(metadataKey, m.now().encode())
}

// queue has the run's next commit save the account.
func (m *meter) queue() {
	if m.thread != nil {
		m.thread.Annotate(metadataKey, m.now().encode())
	}
}

// admit charges for a call that is about to start, if every budget around it has room.
// A charge that counts against a limit is saved first, so no kill can undo it.
func (m *meter) admit(cost Amount) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	limits, limited := m.limits(), false
	for _, r := range []struct {
		Resource
		limit, spent, cost int
	}{
		{ModelCalls, limits.ModelCalls, m.Spent.ModelCalls, cost.ModelCalls},
		{ToolCalls, limits.ToolCalls, m.Spent.ToolCalls, cost.ToolCalls},
		{Tokens, limits.Tokens, m.Spent.Tokens, cost.Tokens},
	} {
		if r.limit == 0 || r.cost == 0 {
			continue
		}
		if limited = true; r.spent+r.cost > r.limit {
			return &ExceededError{Resource: r.Resource, Limits: limits, Spent: m.now().Spent}
		}
	}
	if err := m.outer.admit(cost); err != nil {
		return err
	}
	if m.add(cost); limited {
		return m.save()
	}
	return nil
}

// adjust corrects the charge for a call that has ended.
func (m *meter) adjust(by Amount) {
	for ; m != nil; m = m.outer {
		m.mu.Lock()
		m.add(by)
		m.mu.Unlock()
	}
}

func (m *meter) add(cost Amount) {
	m.Spent.Tokens += cost.Tokens
	m.Spent.ModelCalls += cost.ModelCalls
	m.Spent.ToolCalls += cost.ToolCalls
	m.queue()
}

package graph

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// crew runs the tasks of one step in parallel.
//
// A worker makes sure that another is on its way before it starts a task, so tasks
// that block all run at once. Quick ones share a few goroutines, which spares each
// the growing of a new stack.
type crew struct {
	run    *run
	ctx    context.Context
	cancel context.CancelFunc
	slots  slots

	queue []*task
	taken atomic.Int64
	// mayDrop means that tasks not yet taken are left out once ctx is done.
	mayDrop bool
	// hiring is true while a new worker has yet to take its first task.
	hiring atomic.Bool
	// concluding counts the workers that are saving or reporting a task's outcome.
	concluding atomic.Int64
	workers    sync.WaitGroup

	unfinished atomic.Int64
	last       *task
}

// executeParallel is execute for several tasks.
func (r *run) executeParallel(ctx context.Context, todo int, barrier *barrier) (last *task) {
	c := &crew{run: r, slots: newSlots(r.concurrency), queue: make([]*task, 0, todo), mayDrop: r.concurrency > 0 || barrier != nil}
	c.ctx, c.cancel = context.WithCancel(ctx)
	defer c.cancel()
	c.unfinished.Store(int64(todo))
	for i := range r.tasks {
		if t := &r.tasks[i]; t.holder == nil && t.phase != phaseDone {
			c.queue = append(c.queue, t)
		}
	}

	// Tasks that hold answers go first; the others wait until those are accepted.
	if barrier != nil {
		barrier.slots = c.slots
		for _, t := range barrier.holders {
			c.slots.acquire()
			c.workers.Go(func() {
				defer c.slots.release()
				c.do(t)
			})
		}
		if !barrier.passed() {
			c.cancel()
		}
	}
	c.hire()
	c.workers.Wait()
	return c.last
}

// maxConcluding is how many workers may wait for the disk or the consumer before the
// next task is left to one of them, rather than to a new worker who would wait too.
const maxConcluding = 256

func (c *crew) hire() {
	if c.concluding.Load() < maxConcluding && int(c.taken.Load()) < len(c.queue) && !c.hiring.Load() && c.hiring.CompareAndSwap(false, true) {
		c.workers.Go(c.work)
	}
}

func (c *crew) work() {
	c.slots.acquire()
	defer c.slots.release()
	c.hiring.Store(false)
	for !c.mayDrop || c.ctx.Err() == nil {
		next := int(c.taken.Add(1)) - 1
		if next >= len(c.queue) {
			return
		}
		c.hire()
		c.do(c.queue[next])
	}
}

func (c *crew) do(t *task) {
	defer c.finish(t) // also if the task ends the goroutine
	if c.run.observer == nil {
		c.run.work(c.ctx, t, false)
	} else {
		c.run.workObserved(c.ctx, t, false)
	}
}

func (c *crew) finish(t *task) {
	c.stopIfFailed(t)
	if c.unfinished.Add(-1) == 0 {
		c.last = t
		return
	}
	c.concluding.Add(1)
	c.run.conclude(t)
	c.concluding.Add(-1)
	c.stopIfFailed(t) // its result may have been impossible to save
}

func (c *crew) stopIfFailed(t *task) {
	if t.err != nil && !errors.Is(t.err, ErrPaused) {
		c.cancel()
	}
}

// slots caps the tasks that run at once. Nil means no cap.
type slots chan struct{}

func newSlots(n int) slots {
	if n == 0 {
		return nil
	}
	return make(slots, n)
}

func (s slots) acquire() {
	if s != nil {
		s <- struct{}{}
	}
}

func (s slots) release() {
	if s != nil {
		<-s
	}
}

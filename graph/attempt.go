package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// attempt is one try at a task. User code may outlive it, so whatever that code
// can reach checks closed first, under mu. It is most of what a superstep
// allocates, so it is kept small.
type attempt struct {
	root scope
	run  *run
	// The task's own facts are copied, since task and its draft are for use only
	// while the attempt is open.
	task *task
	*draft
	node *node
	identity
	holder    *holder
	remaining int
	// beat, if not nil, tells the idle timer about progress.
	beat chan struct{}
	// delivering counts the events from inside the attempt that wait for a consumer.
	delivering atomic.Int32
	hasFutures atomic.Bool

	mu     sync.Mutex
	closed bool
	number int32
}

// draft is what a task's current attempt has done so far.
type draft struct {
	writes []write
	// readings holds the last read of each channel, once there are many writes.
	readings map[int]reading
	// signals is nil until the attempt has any.
	signals *signals
}

// signals are what holds for an attempt whatever its function returns.
type signals struct {
	paused     bool
	interrupts []stream.Interrupt
	// handed is the command that a subgraph handed up.
	handed  *Command
	partial []write
}

// lock locks the attempt, unless it is closed.
func (a *attempt) lock() error {
	a.mu.Lock()
	if a.closed {
		a.mu.Unlock()
		return errNoTask
	}
	return nil
}

func (r *run) newAttempt(ctx context.Context, t *task, number int, path string) *attempt {
	a := new(attempt)
	a.run, a.task, a.node, a.identity, a.holder = r, t, t.node, t.identity, t.holder
	t.draft = draft{writes: t.oneWrite[:0]}
	a.draft, a.number, a.remaining = &t.draft, int32(number), r.limit-r.taken
	a.root.Context, a.root.attempt, a.root.path = ctx, a, path
	return a
}

// signal returns the attempt's signals. The caller holds the lock.
func (a *attempt) signal() *signals {
	if a.signals == nil {
		a.signals = &signals{}
	}
	return a.signals
}

// ReadChannel implements channel.Reader.
func (s *scope) ReadChannel(def *channel.Def) (any, error) {
	a := s.attempt
	i, err := a.run.channelIndex(def)
	if err != nil {
		return nil, err
	}
	if err := a.lock(); err != nil {
		return nil, err
	}
	defer a.mu.Unlock()
	cell, err := a.cell(i)
	if err != nil {
		return nil, err
	}
	return def.Kind.Value(cell), nil
}

// reading is a channel's cell after an attempt's first writes.
type reading struct {
	cell   any
	writes int
}

// fewWrites is how many an attempt can go over again faster than remember.
const fewWrites = 16

// cell returns a channel with the attempt's writes applied. The caller holds the lock.
func (a *attempt) cell(index int) (cell any, err error) {
	last, ok := a.readings[index]
	if cell = last.cell; !ok {
		cell = a.run.cells[index]
	}
	for i := last.writes; i < len(a.writes); i++ {
		if w := &a.writes[i]; w.index == index {
			if cell, err = w.apply(cell); err != nil {
				return nil, err
			}
		}
	}
	if len(a.writes) > fewWrites {
		if a.readings == nil {
			a.readings = map[int]reading{}
		}
		a.readings[index] = reading{cell: cell, writes: len(a.writes)}
	}
	return cell, nil
}

// note queues a note on the attempt's task. The caller holds the lock.
func (a *attempt) note(n *journal.Note) error {
	if a.run.log == nil {
		return nil
	}
	n.Task = a.place
	return Permanent(a.run.log.Note(n))
}

// call runs user code in the attempt, and waits for the effects that it started.
func (a *attempt) call(fn body, input any) (cmd Command, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError(value)
		}
		if a.hasFutures.Load() {
			err = cmp.Or(err, a.root.awaitFutures())
		}
	}()
	return fn(&a.root, input)
}

// accept adds the result of a call to the attempt, and returns routes with the
// result's. It closes the attempt if it fails or last is set.
func (a *attempt) accept(cmd Command, err error, within reach, routes []route, last bool) ([]route, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.signals != nil || err != nil {
		cmd, err = a.overrule(cmd, err)
	}
	if err == nil {
		a.writes, err = a.run.appendWrites(a.writes, cmd.writes)
	}
	if err == nil {
		routes, err = a.run.appendRoutes(routes, cmd, within)
	}
	a.closed = last || err != nil
	return routes, err
}

// overrule applies the attempt's signals to what its function returned.
func (a *attempt) overrule(cmd Command, err error) (Command, error) {
	signals, progress := a.signal(), a.task.remember()
	if signals.partial != nil {
		progress.partial = signals.partial
	}
	_, panicked := errors.AsType[*PanicError](err)
	switch {
	case panicked:
	case signals.paused:
		progress.repeated = progress.paused && slices.EqualFunc(progress.interrupts(), signals.interrupts,
			func(old, asked stream.Interrupt) bool { return old.ID == asked.ID })
		progress.ask(signals.interrupts)
		return cmd, ErrPaused
	case signals.handed != nil:
		cmd, signals.handed = *signals.handed, nil
		return cmd, nil
	case errors.Is(err, ErrPaused):
		return cmd, mistake("it returned graph.ErrPaused, but nothing in this task paused: call graph.Interrupt with the node's context")
	}
	return cmd, err
}

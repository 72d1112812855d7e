package graph

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// attempt is one try at a task. User code may outlive it, so whatever that code
// can reach checks closed first, under mu.
type attempt struct {
	root      scope
	run       *run
	task      *task
	number    int
	remaining int
	// beat, if not nil, tells the idle timer about progress.
	beat chan struct{}

	mu       sync.Mutex
	closed   bool
	writes   []write
	oneWrite [1]write
	// dropped counts the writes that were taken back.
	dropped int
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
	futures []*futureState
}

// scope is the context of a task, or of a Keep or an Effect inside it. It numbers
// its own interrupts and subgraph calls, which keeps their addresses stable when
// other scopes are skipped or run concurrently.
type scope struct {
	context.Context
	attempt *attempt
	parent  *scope
	// path is empty for a node's own scope.
	path              string
	interrupts, calls int
	// firstWrite is how many writes the attempt had made when the scope began.
	firstWrite int
	// names counts the inner scopes by name.
	names map[string]int
	// halted means that a pause or a hand-over happened inside.
	halted bool
}

// The paths of the scopes that follow the node's. Those of Keep and Effect cannot
// equal them, since their names are escaped.
const (
	routerPath  = "/$router"
	handlerPath = "/$handler"
)

func (s *scope) Value(key any) any {
	if _, ok := key.(channel.TaskKey); ok {
		return s
	}
	return s.Context.Value(key)
}

func scopeOf(ctx context.Context) *scope {
	s, _ := ctx.Value(channel.TaskKey{}).(*scope)
	return s
}

// lockScope returns ctx's scope with its attempt open and locked.
func lockScope(ctx context.Context) (*scope, error) {
	s := scopeOf(ctx)
	if s == nil {
		return nil, Permanent(errNoTask)
	}
	return s, s.attempt.lock()
}

// lock locks the attempt, unless it is closed.
func (a *attempt) lock() error {
	a.mu.Lock()
	if a.closed {
		a.mu.Unlock()
		return Permanent(errNoTask)
	}
	return nil
}

func (r *run) newAttempt(ctx context.Context, t *task, number int, path string) *attempt {
	a := &t.first
	if a.run != nil {
		a = new(attempt)
	}
	a.run, a.task, a.number, a.remaining = r, t, number, r.limit-r.taken
	a.root = scope{Context: ctx, attempt: a, path: path}
	a.writes = a.oneWrite[:0]
	return a
}

// signal returns the attempt's signals. The caller holds the lock.
func (a *attempt) signal() *signals {
	if a.signals == nil {
		a.signals = &signals{}
	}
	return a.signals
}

// halt keeps s and the scopes around it from counting as finished.
func (s *scope) halt() *signals {
	for outer := s; outer != nil; outer = outer.parent {
		outer.halted = true
	}
	return s.attempt.signal()
}

// pause makes the task pause, whatever its function returns.
func (s *scope) pause(interrupts ...stream.Interrupt) error {
	if err := s.attempt.lock(); err != nil {
		return err
	}
	defer s.attempt.mu.Unlock()
	signals := s.halt()
	signals.paused, signals.interrupts = true, append(signals.interrupts, interrupts...)
	return ErrPaused
}

func (s *scope) within(outer *scope) bool {
	for ; s != nil; s = s.parent {
		if s == outer {
			return true
		}
	}
	return false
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

// cell returns a channel with the attempt's writes applied, folding only those
// that are new since the last read. The caller holds the lock.
func (a *attempt) cell(index int) (cell any, err error) {
	cell, next := a.run.cells[index], 0
	for i := len(a.writes) - 1; i >= 0; i-- {
		if w := &a.writes[i]; w.index == index && w.seen {
			cell, next = w.to, i+1
			break
		}
	}
	for i := next; i < len(a.writes); i++ {
		if w := &a.writes[i]; w.index == index {
			if cell, err = w.apply(cell); err != nil {
				return nil, err
			}
			w.seen = true
		}
	}
	return cell, nil
}

// dropWrites takes back what was written inside s. The caller holds the lock.
func (a *attempt) dropWrites(s *scope) {
	from := max(s.firstWrite-a.dropped, 0)
	rest := slices.DeleteFunc(a.writes[from:], func(w write) bool { return w.scope.within(s) })
	a.dropped += len(a.writes) - from - len(rest)
	a.writes = a.writes[:from+len(rest)]
	for i := range rest {
		rest[i].seen = false
	}
}

func (a *attempt) heartbeat() {
	for ; a != nil; a = a.run.caller() {
		if a.beat != nil {
			select {
			case a.beat <- struct{}{}:
			default:
			}
		}
	}
}

// note queues a note on the attempt's task. The caller holds the lock.
func (a *attempt) note(n *journal.Note) error {
	if a.run.log == nil {
		return nil
	}
	n.Task = a.task.place
	return Permanent(a.run.log.Note(n))
}

// protect calls fn, and turns a panic into an error.
func protect[T any](fn func() (T, error)) (result T, err error) {
	defer catch(&err)
	return fn()
}

func catch(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{Value: value, Stack: debug.Stack()}
	}
}

// call runs user code in the attempt, and waits for the effects that it started.
func (a *attempt) call(fn body, input any) (Command, error) {
	cmd, err := protect(func() (Command, error) { return fn(&a.root, input) })
	if lost := a.awaitFutures(); err == nil {
		err = lost
	}
	return cmd, err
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
		a.writes, err = a.run.appendWrites(a.writes, cmd.writes, nil)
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
		progress.interrupts = signals.interrupts
		return cmd, ErrPaused
	case signals.handed != nil:
		cmd, signals.handed = *signals.handed, nil
		return cmd, nil
	case errors.Is(err, ErrPaused):
		return cmd, mistake("it returned graph.ErrPaused, but nothing in this task paused: call graph.Interrupt with the node's context")
	}
	return cmd, err
}

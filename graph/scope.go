package graph

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/stream"
)

// scope is the context of a task, or of a Keep or an Effect inside it. It numbers
// its own interrupts and subgraph calls, which keeps their addresses stable when
// other scopes are skipped or run concurrently.
type scope struct {
	context.Context
	attempt *attempt
	parent  *scope
	// path is empty for a node's own scope.
	path              string
	interrupts, calls int32
	// held is nil until the scope has contents.
	held *contents
	// halted means that a pause or a hand-over happened inside.
	halted bool
	// ended means that the scope no longer waits for futures.
	ended bool
}

// contents is what has been done inside a scope.
type contents struct {
	// names counts the inner scopes by name.
	names map[string]int
	// failed holds the names under which one has failed.
	failed map[string]bool
	// writes include those of inner scopes. A task's own scope lists none.
	writes  []write
	futures []*futureState
	// lastCall is when the latest saved subgraph call began.
	lastCall int64
}

// contents returns the scope's contents. The caller holds the lock.
func (s *scope) contents() *contents {
	if s.held == nil {
		s.held = &contents{}
	}
	return s.held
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
		return nil, errNoTask
	}
	return s, s.attempt.lock()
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

// add appends a write made in s to the attempt's. The caller holds the lock.
func (s *scope) add(w write) {
	w.scope = s
	s.attempt.writes = append(s.attempt.writes, w)
	for ; s.parent != nil; s = s.parent {
		s.contents().writes = append(s.contents().writes, w)
	}
}

// dropWrites takes back what was written inside s. The caller holds the lock.
func (s *scope) dropWrites() {
	if len(s.contents().writes) == 0 {
		return
	}
	a := s.attempt
	inside := func(w write) bool { return w.scope.within(s) }
	a.writes, a.readings = slices.DeleteFunc(a.writes, inside), nil
	for outer := s; outer.parent != nil; outer = outer.parent {
		outer.held.writes = slices.DeleteFunc(outer.held.writes, inside)
	}
}

package graph

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
)

// Attempt tells an effect's function which try this is.
type Attempt struct {
	// Key is the same on every try of this effect, and differs from that of any
	// other. Give it to a service that accepts an idempotency key.
	Key string
	// Uncertain is true if an earlier try began and left no result: it failed, was
	// cancelled or died with its process. Its work may or may not have happened.
	Uncertain bool
}

// Effect runs fn as a durable step inside a task. Its start is saved before it
// runs, and its result and writes as soon as it returns. When the task runs again
// after a pause, a failure or a crash, Effect returns that result and skips fn.
// An error is not saved, so fn is tried again then. Until then the name cannot be
// used again: retry inside fn, or with Retry.
//
// Calls are matched by name, and those of one name by their order. So goroutines
// that call Effect concurrently need distinct names, or can use Go. Without a
// checkpointer, results last only from one retry to the next.
func Effect[T any](ctx context.Context, name string, fn func(context.Context, Attempt) (T, error)) (result T, err error) {
	s, done, err := enter(ctx, name)
	if err != nil {
		return result, err
	}
	result, err = runEffect(s, done, name, fn)
	return result, s.report(name, err)
}

func runEffect[T any](s *scope, done *kept, name string, fn func(context.Context, Attempt) (T, error)) (result T, err error) {
	if done != nil {
		if value, ok := done.value.(*T); ok {
			return *value, nil
		}
		if err := unmarshal(done.stored, &result); err != nil {
			return result, mistake("the saved result of effect %q is no %v: restore its type, or rename the effect: %w", name, reflect.TypeFor[T](), err)
		}
		return result, nil
	}
	if err := s.Err(); err != nil {
		return result, err
	}
	a := s.attempt
	saves := a.run.log != nil
	if saves {
		if err := codec.Check(reflect.TypeFor[T]()); err != nil {
			return result, mistake("the result of effect %q cannot be saved: %w", name, err)
		}
	}
	attempt := Attempt{Key: ids.Derived(a.run.thread.id + "\x00" + a.run.taskID(a.identity) + s.path)}
	if err := a.saveProgress(func(p *progress) error {
		if attempt.Uncertain = p.start(s.path); attempt.Uncertain {
			return nil // its start is saved already
		}
		return a.note(&journal.Note{Kind: journal.Started, Path: s.path})
	}); err != nil {
		return result, err
	}

	var value T
	k := &kept{value: &value}
	err = s.guard(func() (err error) {
		if value, err = fn(s, attempt); err == nil && saves {
			if k.stored, err = marshal(&value); err != nil {
				err = mistake("the result of effect %q cannot be saved: %w", name, err)
			}
		}
		return err
	})
	if err = s.finish(k, err); err == nil {
		err = a.saveProgress(nil)
	}
	if err != nil {
		return result, err
	}
	return value, nil
}

// start marks an effect as begun, and reports whether it had begun before.
func (p *progress) start(path string) (before bool) {
	if p.started == nil {
		p.started = map[string]bool{}
	}
	before, p.started[path] = p.started[path], true
	return before
}

// saveProgress commits the task's finished scopes, and whatever change notes.
func (a *attempt) saveProgress(change func(*progress) error) error {
	if err := a.lock(); err != nil {
		return err
	}
	a.heartbeat()
	err := a.run.noteKept(a.task)
	if err == nil && change != nil {
		err = change(a.task.remember())
	}
	a.mu.Unlock()
	if err != nil || a.run.log == nil {
		return err
	}
	return Permanent(a.run.thread.session.Flush())
}

// Future is the result of an effect that Go has started.
type Future[T any] struct {
	futureState
	// scope is nil if the effect could not start.
	scope  *scope
	result T
}

type futureState struct {
	name    string
	done    chan struct{}
	err     error
	awaited atomic.Bool
}

// Go starts an Effect on a goroutine of its own. Calls of one name are matched by
// the order in which Go is called. The task, or the Keep or Effect that ctx belongs
// to, does not end before its effects have, and fails with the error of one that
// nobody waited for.
func Go[T any](ctx context.Context, name string, fn func(context.Context, Attempt) (T, error)) *Future[T] {
	f := &Future[T]{futureState: futureState{name: name, done: make(chan struct{}), err: errExited}}
	s, done, err := enter(ctx, name)
	if err == nil {
		err = s.attempt.lock()
	}
	if err != nil {
		f.err = err
		close(f.done)
		return f
	}
	f.scope = s
	s.attempt.hasFutures.Store(true)
	owner := s.parent
	for owner.ended && owner.parent != nil {
		owner = owner.parent
	}
	owner.contents().futures = append(owner.contents().futures, &f.futureState)
	s.attempt.mu.Unlock()
	go func() {
		defer close(f.done)
		f.result, f.err = protect(func() (T, error) { return runEffect(s, done, name, fn) })
	}()
	return f
}

// Wait returns the effect's result once it has one.
func (f *Future[T]) Wait() (T, error) {
	f.awaited.Store(true)
	<-f.done
	if f.scope == nil {
		return f.result, f.err
	}
	return f.result, f.scope.report(f.name, f.err)
}

// awaitFutures waits for the effects started in s, and returns the errors that
// nobody has seen.
func (s *scope) awaitFutures() error {
	var unseen []error
	for {
		s.attempt.mu.Lock()
		var futures []*futureState
		if s.held != nil {
			futures, s.held.futures = s.held.futures, nil
		}
		s.ended = len(futures) == 0
		s.attempt.mu.Unlock()
		if len(futures) == 0 {
			return errors.Join(unseen...)
		}
		for _, f := range futures {
			<-f.done
		}
		for _, f := range futures {
			if f.err != nil && !f.awaited.Load() {
				unseen = append(unseen, fmt.Errorf("effect %q: %w", f.name, f.err))
			}
		}
	}
}

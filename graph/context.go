package graph

import (
	"context"
	"reflect"

	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/stream"
)

type runContextKey[T any] struct{}

// RunContext hands value to every task of the call, subgraphs included, which get
// it with RunContextOf. It is never saved, so it suits credentials and connections,
// and must be passed again on resume. A call holds one value of each type.
func RunContext[T any](value T) Option {
	return setting("RunContext", methodRun|methodUpdate, func(c *call) {
		c.contexts = append(c.contexts, func(ctx context.Context) context.Context {
			return context.WithValue(ctx, runContextKey[T]{}, &value)
		})
	})
}

func (c *call) withContexts(ctx context.Context) context.Context {
	for _, wrap := range c.contexts {
		ctx = wrap(ctx)
	}
	return ctx
}

// RunContextOf returns the value of type T that was given to RunContext.
func RunContextOf[T any](ctx context.Context) (value T, err error) {
	given, ok := ctx.Value(runContextKey[T]{}).(*T)
	if !ok {
		return value, mistake("the run has no context of type %v: pass graph.RunContext to the call, also when resuming", reflect.TypeFor[T]())
	}
	return *given, nil
}

// Store returns the long-term store of the running graph.
func Store(ctx context.Context) (*store.Store, error) {
	s := scopeOf(ctx)
	if s == nil {
		return nil, errNoTask
	}
	for a := s.attempt; a != nil; a = a.run.caller() {
		if found := a.run.config.Store; found != nil {
			return found, nil
		}
	}
	return nil, mistake("the graph has no store: set Config.Store")
}

// TaskInfo describes a running task.
type TaskInfo struct {
	// Thread is empty when the run has no checkpointer.
	Thread    string
	Namespace stream.Namespace
	Node      string
	// ID is the same each time that the task runs at its checkpoint.
	ID string
	// Step is the number of the checkpoint that the task's step will save.
	Step int
	// RemainingSteps is how many more the call may take. It is 0 in the last one
	// that the recursion limit allows.
	RemainingSteps int
	// Attempt counts the tries in this call, from 1.
	Attempt int
}

// Info describes the task that ctx belongs to. It reports false outside a run.
func Info(ctx context.Context) (TaskInfo, bool) {
	s := scopeOf(ctx)
	if s == nil {
		return TaskInfo{}, false
	}
	a, r := s.attempt, s.attempt.run
	return TaskInfo{
		Thread:         r.thread.id,
		Namespace:      r.namespace,
		Node:           a.node.name,
		ID:             r.taskID(a.identity),
		Step:           a.step,
		RemainingSteps: a.remaining,
		Attempt:        int(a.number),
	}, true
}

// Write adds writes to the running task, ahead of those that it returns. The task
// sees them at once through Handle.Read; others see them after the step. They are
// dropped if the task fails or pauses, unless they were made inside Keep or Effect.
func Write(ctx context.Context, writes ...state.Write) error {
	s, err := lockScope(ctx)
	if err != nil {
		return err
	}
	defer s.attempt.mu.Unlock()
	checked, err := s.attempt.run.appendWrites(make([]write, 0, 2), writes)
	for _, w := range checked {
		s.add(w)
	}
	s.attempt.heartbeat()
	return err
}

// Heartbeat tells IdleTimeout that the task is making progress. So do its writes,
// its events, its effects and the steps of its subgraphs.
func Heartbeat(ctx context.Context) {
	if s := scopeOf(ctx); s != nil {
		s.attempt.heartbeat()
	}
}

// Package observe lets a tracer watch a run from its context, so that the engine
// need not import one.
//
// An Observer may also have the methods that model.Chat and packages tool and react look for,
// whose types this package must not know.
package observe

import (
	"context"

	"github.com/deepstep-go/deepstep/state"
)

// Observer hears of work as it begins, and returns the context to do it in. Its
// methods are called concurrently, and each end exactly once.
type Observer interface {
	BeginRun(ctx context.Context, run Run) (_ context.Context, end func(Outcome))
	BeginTask(ctx context.Context, task Task) (_ context.Context, end func(Outcome))
	// Note hears each event of the custom stream, and the events of this package.
	Note(ctx context.Context, event any)
}

// Run is one call of a graph.
type Run struct {
	Graph string
	// Thread is empty if the run saves nothing.
	Thread  string
	Resumed bool
	// Subgraph is true for a run that is part of another.
	Subgraph bool
	// Has reports whether the graph has the channel of that name.
	Has func(channel string) bool
}

// Task is one run of a node, with its retries, error handler and routers.
type Task struct {
	Node, ID, Namespace string
	Step                int
}

// Outcome is how a run or a task ended.
type Outcome struct {
	// Err is graph.ErrPaused after any pause.
	Err error
	// Values is the state of a run that returned one.
	Values state.Values
}

// Decision is the event for what a policy did.
type Decision struct {
	// Policy and Verdict are fixed words, such as "approval" and "reject".
	Policy, Verdict string
	// Tool and CallID name the call that it was about, if any.
	Tool, CallID string
	// Cause is the error that it answered or raised, if any.
	Cause error
}

// Halt is the cause with which an observer cancels the context that it gave a run. The
// run then fails with it, in place of context.Canceled.
type Halt struct {
	Policy string
	Err    error
}

func (h *Halt) Error() string { return h.Err.Error() }
func (h *Halt) Unwrap() error { return h.Err }

type (
	observerKey struct{}
	purposeKey  struct{}
)

// Without returns a context whose work nobody observes.
func Without(ctx context.Context) context.Context { return context.WithValue(ctx, observerKey{}, nil) }

// From returns ctx's observer, or nil.
func From(ctx context.Context) Observer {
	o, _ := ctx.Value(observerKey{}).(Observer)
	return o
}

// Note passes event to ctx's observer, if it has one.
func Note[T any](ctx context.Context, event T) {
	if o := From(ctx); o != nil {
		o.Note(ctx, event)
	}
}

// WithPurpose says what the model calls in ctx are for, when that is not a turn.
func WithPurpose(ctx context.Context, purpose string) context.Context {
	return context.WithValue(ctx, purposeKey{}, purpose)
}

// Purpose returns what WithPurpose was given, or "".
func Purpose(ctx context.Context) string {
	purpose, _ := ctx.Value(purposeKey{}).(string)
	return purpose
}

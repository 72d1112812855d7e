package observe

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/state"
)

// Verification is the Policy of a Decision by a tool's postcondition.
const Verification = "verification"

// Opened is the event for a run that has taken its thread.
type Opened struct {
	Input state.Writes
	// Keep saves a line with the thread's next commit; see journal.Session.Record.
	Keep     func(line []byte)
	Metadata Metadata
}

// Metadata is that of a thread whose lease is held; see journal.Session.
type Metadata interface {
	Annotation(ctx context.Context, key string) (any, error)
	Annotate(key string, value any)
	AnnotateNow(key string, value any) error
}

// Closing is the event for such a run just before its last commit.
type Closing struct {
	// Status is the checkpoint.Status that it leaves.
	Status string
	Err    error
}

// Stopped is the event for an agent whose loop is ended by a middleware, named By,
// or by a person's refusals if By is empty.
type Stopped struct{ By string }

// Question is the event, as a pointer, for a call of graph.Interrupt. Answer is nil
// if it has none, and a replay may then set it.
type Question struct {
	ID      string
	Payload any
	Answer  []byte
}

// Drawn is the event for a value that would differ if the run were made again.
type Drawn struct {
	Name string
	// Value points to it. A replay sets it.
	Value any
}

// Pin returns value, or in a replay what the recorded run had under that name. The
// value must not be content.
func Pin[T any](ctx context.Context, name string, value T) T {
	Note(ctx, Drawn{Name: name, Value: &value})
	return value
}

// Replayer is an observer that stands in for the world.
type Replayer interface {
	Observer
	// Saver returns the checkpoint.Saver that takes the place of every checkpointer.
	Saver() any
	// Input returns more input for a root run, whose channels are given.
	Input(channels []*channel.Def) ([]state.Write, error)
}

// Replay returns a context that has no observer but r.
func Replay(ctx context.Context, r Replayer) context.Context {
	return context.WithValue(ctx, observerKey{}, r)
}

// ErrReplaying refuses, in a replay, work that cannot just be left out.
var ErrReplaying = errors.New("a replay runs no command and calls no model")

// Replaying reports whether ctx belongs to a replay, in which nothing outside the
// run's state may change.
func Replaying(ctx context.Context) bool {
	_, ok := From(ctx).(Replayer)
	return ok
}

package graph

import (
	"context"
	"errors"
	"iter"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// App is a compiled graph. It is safe for concurrent use.
type App[S any] struct{ program *program }

func (a *App[S]) untyped() *program {
	if a == nil {
		return nil
	}
	return a.program
}

// Name returns the graph's Config.Name.
func (a *App[S]) Name() string { return a.program.config.Name }

// Result is the state in which a call left the graph. It is read-only.
type Result[S any] struct {
	// State and Values leave out channels that are hidden from output. After a
	// pause they include the writes of the tasks that finished, and kept writes.
	State  S            `json:"state"`
	Values state.Values `json:"values"`
	// Paused is true if the run waits for Resume.
	Paused bool `json:"paused"`
	// Interrupts are the open questions. A static pause has none.
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
}

// outcome is a Result without its type.
type outcome struct {
	values     channel.Values
	paused     bool
	interrupts []stream.Interrupt
}

// Invoke applies input and runs the graph from Start until it ends or pauses. On
// an existing thread it starts from the saved state, and drops any work pending.
//
// A pause is no error, except in a subgraph, where it is ErrPaused.
func (a *App[S]) Invoke(ctx context.Context, input Command, opts ...Option) (Result[S], error) {
	c, err := newCall("Invoke", methodInvoke, opts)
	if err != nil {
		return Result[S]{}, err
	}
	c.input = input
	return a.result(a.program.invoke(ctx, c))
}

// Resume continues a thread that paused, failed, was cancelled or crashed. Only
// unfinished tasks run. A task whose interrupt gets no answer asks again. On a
// finished thread, Resume runs nothing and returns the state.
//
// If a state update has changed what a task asks, an answer to its old question is
// not used, and the result has the new one.
func (a *App[S]) Resume(ctx context.Context, thread string, opts ...Option) (Result[S], error) {
	c, err := newCall("Resume", methodResume, opts)
	if err != nil {
		return Result[S]{}, err
	}
	c.thread = thread
	return a.result(a.program.invoke(ctx, c))
}

func (a *App[S]) result(out outcome, err error) (Result[S], error) {
	if err != nil {
		return Result[S]{}, err
	}
	return Result[S]{
		State:      viewOf[S](a.program, out.values),
		Values:     state.Values(out.values),
		Paused:     out.paused,
		Interrupts: out.interrupts,
	}, nil
}

// Stream is Invoke that yields events as they happen; see Modes and Subgraphs. A
// failure is the last thing yielded. Each loop over the iterator is a new call.
//
// The run waits while the loop's body runs. Leaving the loop cancels the run and
// waits for it to stop; its thread can then be resumed.
func (a *App[S]) Stream(ctx context.Context, input Command, opts ...Option) iter.Seq2[stream.Event, error] {
	return func(yield func(stream.Event, error) bool) {
		c, err := newCall("Stream", methodInvoke|methodStream, opts)
		if err != nil {
			yield(stream.Event{}, err)
			return
		}
		c.input = input
		a.program.stream(ctx, c, yield)
	}
}

// StreamResume is Resume that yields events, as Stream does.
func (a *App[S]) StreamResume(ctx context.Context, thread string, opts ...Option) iter.Seq2[stream.Event, error] {
	return func(yield func(stream.Event, error) bool) {
		c, err := newCall("StreamResume", methodResume|methodStream, opts)
		if err != nil {
			yield(stream.Event{}, err)
			return
		}
		c.thread = thread
		a.program.stream(ctx, c, yield)
	}
}

var errExited = errors.New("the goroutine exited without returning (runtime.Goexit)")

// stream runs the call on a goroutine of its own, so that the loop's body stays
// on the caller's, where its panics and defers belong.
func (p *program) stream(ctx context.Context, c *call, yield func(stream.Event, error) bool) {
	ctx, cancel := context.WithCancel(ctx)
	c.sink = newSink(c)
	err := errExited
	go func() {
		defer c.sink.end()
		_, err = p.invoke(ctx, c)
	}()
	defer func() {
		cancel()
		close(c.sink.handled)
		for range c.sink.events { //nolint:revive // waits for the run to stop
		}
	}()
	for event := range c.sink.events {
		if !yield(event, nil) {
			return
		}
		c.sink.handled <- struct{}{}
	}
	if err != nil {
		yield(stream.Event{}, err)
	}
}

// Package runner executes queued runs. A Runner does the work, on any machine that has
// the graphs and the database; an Executor decides where and when.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/outage"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Executor sees to it that Runner.Execute is called for each run that Runner.Next
// names, and again after an error. The tables hold the queue, so an Executor is told ids
// only, and may be told anything twice.
type Executor interface {
	// Wake says that the thread has runs queued.
	Wake(ctx context.Context, thread string) error
	// Cancel ends the context of the run's Execute, if one is under way.
	Cancel(ctx context.Context, thread, run string) error
	// Drain starts no more work in this process, and waits for what is running. When
	// ctx ends it cancels that instead, to be continued later.
	Drain(ctx context.Context) error
}

// Runner executes runs. It is safe for concurrent use.
type Runner struct {
	Graphs map[string]graph.Untyped
	Saver  checkpoint.Saver
	Queue  *queue.Queue
	Log    *eventlog.Log
	// Options returns more options for a run, or refuses it.
	Options func(Info) ([]graph.Option, error)
	Logger  *slog.Logger
}

// maxCrashes keeps a run that kills its process from doing so for ever.
const maxCrashes = 10

// Next returns the run that is next on a thread, or "" if there is none, and how long
// it must wait before it is executed.
func (r *Runner) Next(ctx context.Context, id string) (run string, wait time.Duration, _ error) {
	thread, err := r.Queue.Thread(ctx, "", id)
	if queue.Missing(err) {
		return "", 0, nil
	} else if err != nil || len(thread.Body.Queue) == 0 {
		return "", 0, err
	}
	next, err := r.Queue.Run(ctx, "", "", thread.Body.Queue[0])
	return next.ID, max(time.Until(next.Body.NotBefore), 0), err
}

// Execute makes one attempt at the run that is next on its thread. It returns nil if
// the run has ended, however badly. If ctx ends, the run is cancelled if the tables ask
// for that, and is otherwise left to be continued.
//
// It holds the thread's lease throughout, so two attempts never overlap: the later one
// fails with a *checkpoint.BusyError.
func (r *Runner) Execute(ctx context.Context, thread, run string) error {
	lease, err := r.Saver.Acquire(ctx, thread)
	if err != nil {
		return err
	}
	a := &attempt{Runner: r, saver: &heldSaver{Saver: r.Saver, lease: lease, run: run, undo: undoLog{}}}
	defer a.saver.release(ctx) //nolint:errcheck // it has been released already, unless another error is being returned
	if err := a.claim(ctx, thread, run); err != nil {
		return err
	}
	defer a.events.Close()
	return a.execute(ctx)
}

// Base returns the values of a checkpoint, for the event log.
func (r *Runner) Base(ctx context.Context, graphID string, ref state.Ref) (state.Values, error) {
	g, ok := r.Graphs[graphID]
	if !ok {
		return state.Values{}, eventlog.ErrExpired
	}
	snapshot, err := g.State(ctx, ref.Thread, graph.At(ref))
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		err = eventlog.ErrExpired
	}
	return snapshot.Values, err
}

type attempt struct {
	*Runner
	queue.Claim
	saver    *heldSaver
	events   *eventlog.Writer
	recorder *recorder
	// applied is true if an earlier attempt has committed the run's input.
	applied bool
}

func (a *attempt) again() bool { return a.Run.Body.First != a.Run.Body.Attempt }

func (a *attempt) claim(ctx context.Context, thread, run string) (err error) {
	if a.Claim, err = a.Queue.Claim(ctx, thread, run); err == nil {
		a.events = a.Log.Write(ctx, a.Claim)
		a.saver.thread, a.saver.events, a.recorder = thread, a.events, newRecorder(a.events)
	}
	return err
}

// execute and work are on the stack for as long as the run lasts, so whatever needs a
// large frame is in a function that returns.
func (a *attempt) execute(ctx context.Context) error {
	// Bookkeeping goes on when the work is cancelled.
	lasting := context.WithoutCancel(ctx)
	failure := a.open(lasting)
	switch {
	case failure != nil && a.Run.Body.Crashes < maxCrashes:
		return failure
	case failure != nil:
		failure = fmt.Errorf("the run could not be continued in %d attempts (%w): resume the thread", maxCrashes, failure)
	case a.Run.Body.Cancel != "":
		return a.finish(lasting, a.cancelled())
	case a.Run.Body.Crashes >= maxCrashes:
		failure = fmt.Errorf("the run was cut off %d times, and may be the cause: see the server's log, then resume the thread", maxCrashes)
	default:
		failure = a.work(ctx)
	}
	return a.settle(ctx, failure)
}

// settle ends the run, or leaves it for a later attempt.
func (a *attempt) settle(ctx context.Context, failure error) error {
	lasting := context.WithoutCancel(ctx)
	// None of these is the run's fault.
	if _, lost := errors.AsType[*checkpoint.LeaseLostError](failure); lost || errors.Is(failure, queue.ErrSuperseded) || errors.Is(failure, outage.Err) {
		return failure
	}
	if failure == nil || ctx.Err() == nil {
		return a.finish(lasting, a.outcome(failure))
	}
	run, err := a.Queue.Run(lasting, "", "", a.Run.ID)
	if err != nil {
		return err
	} else if run.Body.Cancel != "" {
		return a.finish(lasting, a.cancelled())
	}
	return cmp.Or(a.events.Finish(func(b tables.Batch) error { return a.Queue.Suspend(lasting, a.Claim, b) }), ctx.Err())
}

// open logs the start of the attempt, and finds out what earlier ones did.
func (a *attempt) open(ctx context.Context) error {
	body := a.Run.Body
	start := eventlog.Start{Run: a.Run.ID, Assistant: body.Assistant, GraphID: body.Graph, Again: a.again(), Answers: body.Answers}
	var base state.Values
	if g, ok := a.Graphs[body.Graph]; ok {
		if start.Name = g.Name(); !a.again() {
			// Without a base the log only grows more, and the run itself reports what is wrong.
			for head, err := range g.History(ctx, a.Run.Parent, graph.Limit(1)) {
				if err == nil {
					start.Base, base = head.Ref, head.Values
				}
			}
		}
	}
	if a.again() {
		if err := a.recall(ctx); err != nil {
			return err
		}
	}
	return a.recorder.start(start, base)
}

var allModes = graph.Modes(stream.Values, stream.Updates, stream.Messages, stream.Custom, stream.Tasks, stream.Checkpoints)

// work runs the graph, and returns why it failed.
func (a *attempt) work(ctx context.Context) (err error) {
	// The engine guards its nodes, but a marshaler or the Options hook runs out here.
	defer func() {
		if value := recover(); value != nil {
			err = &graph.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	events, err := a.stream(ctx)
	if events == nil {
		return err
	}
	for event, err := range events {
		if err == nil {
			err = a.recorder.record(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stream returns the call of the graph, or nil if none is left to make.
func (a *attempt) stream(ctx context.Context) (iter.Seq2[stream.Event, error], error) {
	var req Request
	if err := json.Unmarshal(a.Request, &req); err != nil {
		return nil, err
	}
	c, err := a.prepare(a.Run, req)
	if err != nil {
		return nil, err
	}
	g, err := c.graph.SavingTo(a.saver)
	if err != nil {
		return nil, err
	}
	continues := a.applied
	if a.applied {
		var held bool
		if continues, held, err = a.catchUp(ctx, g, req); err != nil || held {
			return nil, err
		}
	}
	options := append(c.always, allModes, graph.Subgraphs()) //nolint:gocritic // c is not used again
	if !continues {
		options = append(options, c.once...)
	}
	ctx = a.recorder.observing(ctx, a.Run.Parent)
	if continues || c.resumes {
		return g.StreamResume(ctx, a.Run.Parent, options...), nil
	}
	return g.Stream(ctx, c.input, append(options, graph.Thread(a.Run.Parent))...), nil
}

// changed returns status if the run has changed its thread, and otherwise nothing.
func (a *attempt) changed(status string) string {
	if a.applied || a.saver.committed {
		return status
	}
	return ""
}

func (a *attempt) cancelled() queue.Outcome {
	return queue.Outcome{Status: queue.Interrupted, Rest: a.changed(queue.Idle)}
}

func (a *attempt) outcome(err error) queue.Outcome {
	if err == nil && a.recorder.paused {
		return queue.Outcome{Status: queue.Success, Rest: queue.Interrupted}
	} else if err == nil {
		return queue.Outcome{Status: queue.Success, Rest: queue.Idle}
	}
	a.Logger.Warn("a run failed", "thread", a.Run.Parent, "run", a.Run.ID, "error", err)
	failure := &queue.Failure{Error: "RunError", Message: wire.Failure(err.Error())}
	if _, is := errors.AsType[*graph.AnswerError](err); is {
		failure.Error = "AnswerError"
	} else if _, is := errors.AsType[*graph.RecursionError](err); is {
		failure.Error = "GraphRecursionError"
	} else if _, is := errors.AsType[*graph.NodeError](err); is {
		failure.Error = "NodeError"
	}
	return queue.Outcome{Status: queue.Failed, Error: failure, Rest: a.changed(queue.Failed)}
}

// finish frees the thread before it ends the run, so that a client who has seen the
// end never finds the thread busy.
func (a *attempt) finish(ctx context.Context, outcome queue.Outcome) error {
	if err := a.recorder.close(); err != nil {
		return err
	}
	end := func(outcome queue.Outcome) error {
		data, err := json.Marshal(outcome)
		if err = cmp.Or(err, a.saver.release(ctx)); err != nil {
			return err
		}
		commit := func(b tables.Batch) error { return a.Queue.Finish(ctx, a.Claim, outcome, b) }
		return a.events.Finish(commit, eventlog.Event{Kind: eventlog.RunEnd, Data: data})
	}
	if err := end(outcome); !errors.Is(err, queue.ErrRollback) {
		return err
	}
	err := a.saver.rollBack(ctx, a.Rest, func() error { return a.Queue.Append(ctx, a.Claim, tables.Batch{}) })
	if _, damaged := errors.AsType[*checkpoint.DamagedError](err); damaged {
		a.Logger.Error("a run could not be rolled back", "thread", a.Run.Parent, "run", a.Run.ID, "error", err)
		return end(queue.Outcome{Status: queue.Failed, Error: queue.RollbackFailed, Rest: queue.Failed})
	} else if err != nil {
		return err
	}
	return end(queue.Outcome{Status: queue.RolledBack})
}

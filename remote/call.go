package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/stream"
)

// grace is how long a cancelled call may take to stop its remote run.
const grace = 5 * time.Second

// Call runs g as a part of the task that ctx belongs to, on a remote thread of the call's
// own, and returns the final state as [State.Decode] reads it. Return its error from the
// node.
//
// The remote graph's messages and custom events become the task's, and each of its updates
// is a custom event that holds a stream.Event. Its questions pause the task, and it goes on
// once all are answered. Cancelling ctx cancels it.
//
// When the task runs again, after a pause, a failure or a crash, Call joins or continues
// the same remote thread. Calls are matched as those of graph.Effect are, so goroutines
// that call one graph at once each need a graph.Go.
func Call[Out any](ctx context.Context, g *Graph, input graph.Command) (out Out, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("remote graph %q: %w", g.id, err)
		}
	}()
	if len(input.Writes()) == 0 {
		return out, graph.Permanent(errors.New("the input is empty: write to one of its channels"))
	}
	// A name derived from the task's would be the same for namesakes in two databases.
	thread, err := graph.Effect(ctx, "remote "+g.id, func(context.Context, graph.Attempt) (string, error) { return rand.Text(), nil })
	if err != nil {
		return out, err
	}
	final, err := g.finish(ctx, thread, input)
	if err != nil {
		return out, err
	}
	return out, graph.Permanent(final.Decode(&out))
}

// finish takes the thread to its end. It goes by what the server says, since a crash may
// have come between any request and its answer.
func (g *Graph) finish(ctx context.Context, thread string, input graph.Command) (s State, _ error) {
	// A request that ctx cut short might start a run that nobody would then cancel.
	lingering, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()

	run, err := g.Latest(ctx, thread)
	for err == nil {
		if !run.Status.Ended() && run.ID != "" {
			if err = g.relay(ctx, run); err != nil && ctx.Err() != nil {
				return s, errors.Join(ctx.Err(), g.Cancel(lingering, run))
			} else if err != nil {
				return s, err
			}
			run.Status = Succeeded
		}
		if run.ID != "" {
			if s, err = g.State(ctx, thread); err != nil {
				return s, err
			}
		}
		next := Request{Thread: thread, Key: "after " + run.ID, Modes: []stream.Mode{stream.Messages, stream.Custom, stream.Updates}, Subgraphs: true}
		switch {
		case s.Ref.Checkpoint == "":
			next.Input = input
		case len(s.Interrupts) > 0:
			next.Answers, err = ask(ctx, run, s.Interrupts...)
		case run.Status != Succeeded: // it failed or was cancelled in an earlier try
		case len(s.Next) > 0:
			before, _ := json.Marshal(map[string]any{"next": s.Next}) // strings always encode
			_, err = ask(ctx, run, stream.Interrupt{Value: before})
		default:
			return s, nil
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			run, err = g.Start(lingering, next)
			run.Status = Pending // if it has ended already, its stream says how
		}
	}
	return s, err
}

// ask puts the questions that a run has left to the local caller. They are asked anew
// after each run, so an answer that the remote graph refuses can be given again.
func ask(ctx context.Context, run Run, questions ...stream.Interrupt) (answers map[string]any, err error) {
	answers = map[string]any{}
	for _, q := range questions {
		answer, unanswered := graph.Effect(ctx, "remote "+run.ID+" "+q.ID, func(ctx context.Context, _ graph.Attempt) (json.RawMessage, error) {
			return graph.Interrupt[json.RawMessage](ctx, q.Value)
		})
		answers[q.ID], err = answer, cmp.Or(err, unanswered)
	}
	return answers, err
}

// relay passes a run's events to whoever streams the task.
func (g *Graph) relay(ctx context.Context, run Run) error {
	piece := func(e stream.Event, id string) {
		// A sub-agent's tokens would be taken for the graph's own. Its updates have the text.
		if send := stream.Pieces(ctx, id); send != nil && len(e.Namespace) == 0 {
			send(e.Data)
		}
	}
	for e, err := range g.Stream(ctx, run) {
		if err != nil {
			return err
		}
		graph.Heartbeat(ctx)
		switch data := e.Data.(type) {
		case model.Chunk:
			piece(e, data.ID)
		case model.Message:
			piece(e, data.ID)
		default:
			if e.Mode == stream.Custom {
				stream.Emit(ctx, data)
			} else {
				stream.Emit(ctx, e)
			}
		}
	}
	return nil
}

package graph

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/state"
)

// invokeObserved is invoke for a call that has an observer.
func (p *program) invokeObserved(ctx context.Context, c *call) (outcome, error) {
	run := observe.Run{Graph: p.config.Name, Thread: c.thread, Resumed: c.resume, Has: func(channel string) bool {
		_, ok := p.indexByName[channel]
		return ok
	}}
	if parent := c.caller(ctx); parent != nil {
		run.Thread, run.Subgraph = parent.attempt.run.thread.id, true
	} else if replayer, ok := c.observer.(observe.Replayer); ok {
		writes, err := replayer.Input(p.defs)
		if err != nil {
			return outcome{}, err
		}
		p, c.input = new(*p), c.input.And(Update(writes...))
		p.config.Checkpointer = replayer.Saver().(checkpoint.Saver)
	}
	ctx, end := c.observer.BeginRun(ctx, run)
	ended := observe.Outcome{Err: errExited}
	defer func() { end(ended) }()

	out, err := p.invokeGraph(ctx, c)
	_, err = halted(ctx, err)
	if ended = (observe.Outcome{Err: err, Values: state.Values(out.values)}); out.paused && err == nil {
		ended.Err = ErrPaused
	}
	return out, err
}

// holdObserved is hold for a run, to whose commits an observer may add its own record.
func (p *program) holdObserved(ctx context.Context, c *call, fn func(*thread) (checkpoint.Status, error)) error {
	return p.hold(ctx, c, func(t *thread) (checkpoint.Status, error) {
		if c.observer == nil {
			return fn(t)
		}
		if t.session != nil {
			c.observer.Note(ctx, observe.Opened{Input: c.input.writes, Keep: t.session.Record, Metadata: t.session})
		}
		status, err := fn(t)
		halt, err := halted(ctx, err)
		if halt != nil {
			c.observer.Note(ctx, observe.Decision{Policy: halt.Policy, Verdict: "stop", Cause: halt.Err})
		}
		if t.session != nil {
			c.observer.Note(ctx, observe.Closing{Status: string(status), Err: err})
		}
		return status, err
	})
}

// halted gives the error of a run its cause, if that is an observer's.
func halted(ctx context.Context, err error) (*observe.Halt, error) {
	switch halt, ok := errors.AsType[*observe.Halt](context.Cause(ctx)); {
	case !ok || err == nil:
		return nil, err
	case errors.Is(err, halt):
		return halt, err
	case errors.Is(err, context.Canceled):
		return halt, halt
	default:
		return halt, errors.Join(halt, err)
	}
}

// questioned shows the observer, if there is one, an interrupt with its answer or nil.
// It returns that answer, or the one that a replay gives.
func (r *run) questioned(ctx context.Context, id string, payload any, answer []byte) []byte {
	if r.observer == nil {
		return answer
	}
	question := &observe.Question{ID: id, Payload: payload, Answer: answer}
	r.observer.Note(ctx, question)
	return question.Answer
}

// workObserved is work for a run that has an observer.
func (r *run) workObserved(ctx context.Context, t *task, alone bool) {
	if t.node == r.start {
		r.work(ctx, t, alone)
		return
	}
	ctx, end := r.observer.BeginTask(ctx, observe.Task{Node: t.node.name, ID: r.taskID(t.identity), Namespace: r.path, Step: t.step})
	defer func() { end(observe.Outcome{Err: t.err}) }()
	if r.work(ctx, t, alone); t.cached {
		r.decided(ctx, "cache", "hit", nil)
	}
}

// decided tells the observer, if there is one, what a node's policy did.
func (r *run) decided(ctx context.Context, policy, verdict string, cause error) {
	if r.observer != nil {
		r.observer.Note(ctx, observe.Decision{Policy: policy, Verdict: verdict, Cause: cause})
	}
}

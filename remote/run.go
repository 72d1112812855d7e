package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/stream"
)

// Request asks for a run. Without Input, it resumes its thread.
type Request struct {
	// Thread is created if need be. The default is a new one.
	Thread string
	// Input holds writes, made with channels that have the names of the remote graph's.
	Input graph.Command
	// Answers are by the id of their interrupt.
	Answers map[string]any
	// Key makes Start safe to repeat: a Thread has one run for each key.
	Key string
	// Interrupt cancels the thread's unfinished runs, which this one would otherwise wait for.
	Interrupt bool
	// Modes and Subgraphs say what Stream yields. The default is the root's updates.
	Modes     []stream.Mode
	Subgraphs bool
}

// Run is a run as it was when the server was asked. Thread and ID are enough to find it
// again, from any process.
type Run struct {
	Thread string `json:"thread_id"`
	ID     string `json:"run_id"`
	Status Status `json:"status"`
	// Failure is set if the Status is Failed.
	Failure *RunError `json:"error"`
}

// Status says how far a run has got.
type Status string

// The statuses. A run that pauses its thread has Succeeded.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "success"
	Failed    Status = "error"
	Cancelled Status = "interrupted"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Pending && s != Running }

func (r Run) path() string { return threadPath(r.Thread) + "/runs/" + url.PathEscape(r.ID) }

func (r Run) err() error {
	switch {
	case r.Failure != nil:
		return r.Failure
	case r.Status != Succeeded:
		return cancelledError()
	}
	return nil
}

// Start returns once the server has accepted the run, which then goes on without the
// caller. However often the request has to be sent, there is one run.
func (g *Graph) Start(ctx context.Context, req Request) (run Run, _ error) {
	input, err := encodeInput(req.Input)
	if err != nil {
		return run, err
	}
	modes := make([]string, len(req.Modes))
	for i, mode := range req.Modes {
		if modes[i] = string(mode); mode == stream.Messages {
			modes[i] = "messages-tuple"
		}
	}
	if len(modes) == 0 {
		modes = []string{string(stream.Updates)}
	}
	body := map[string]any{
		"assistant_id": g.id, "if_not_exists": "create", "idempotency_key": cmp.Or(req.Key, rand.Text()),
		"stream_mode": modes, "stream_subgraphs": req.Subgraphs,
	}
	switch {
	case req.Thread == "" && (req.Key != "" || len(req.Answers) > 0):
		return run, errors.New("a Key and Answers belong to a thread: set Request.Thread")
	case len(req.Answers) > 0:
		body["command"] = map[string]any{"resume": req.Answers, "update": input}
	default:
		body["input"] = input
	}
	if req.Interrupt {
		body["multitask_strategy"] = "interrupt"
	}
	err = g.do(ctx, http.MethodPost, threadPath(cmp.Or(req.Thread, rand.Text()))+"/runs", body, &run)
	return g.redacted(run), err
}

func (g *Graph) redacted(run Run) Run {
	if run.Failure != nil {
		run.Failure.Message = g.redact(run.Failure.Message)
	}
	return run
}

// Latest returns a thread's newest run. Its ID is empty if the thread has none, or does
// not exist.
func (g *Graph) Latest(ctx context.Context, thread string) (Run, error) {
	var runs []Run
	err := g.do(ctx, http.MethodGet, threadPath(thread)+"/runs?limit=1", nil, &runs)
	if refusal, ok := errors.AsType[*RefusedError](err); ok && refusal.Status == http.StatusNotFound {
		err = nil
	}
	if len(runs) == 0 {
		return Run{Thread: thread}, err
	}
	return g.redacted(runs[0]), err
}

// Wait returns the thread's state once the run has ended. If the run failed or was
// cancelled, the error is a *RunError.
func (g *Graph) Wait(ctx context.Context, run Run) (State, error) {
	var now Run
	if err := g.do(ctx, http.MethodGet, run.path(), nil, &now); err != nil {
		return State{}, err
	}
	// One that has ended may have no events left.
	err := g.redacted(now).err()
	if !now.Status.Ended() {
		err = g.follow(ctx, run, func(string, json.RawMessage) error { return nil })
	}
	if err != nil {
		return State{}, err
	}
	return g.State(ctx, run.Thread)
}

// Cancel stops a run, and returns once it has ended. What it saved stays.
func (g *Graph) Cancel(ctx context.Context, run Run) error {
	return g.do(ctx, http.MethodPost, run.path()+"/cancel?wait=1", nil, nil)
}

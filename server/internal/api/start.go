package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/runstream"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// RunRequest is the body that asks for a run.
type RunRequest struct {
	AssistantID  string          `json:"assistant_id"`
	Input        json.RawMessage `json:"input,omitempty"`
	Command      *runner.Command `json:"command,omitempty"`
	Config       json.RawMessage `json:"config,omitempty"`
	Context      json.RawMessage `json:"context,omitempty"`
	Metadata     web.Metadata    `json:"metadata,omitempty"`
	Checkpoint   Address         `json:"checkpoint,omitzero"`
	CheckpointID string          `json:"checkpoint_id,omitempty"`

	InterruptBefore  web.Strings    `json:"interrupt_before,omitempty"`
	InterruptAfter   web.Strings    `json:"interrupt_after,omitempty"`
	Durability       graph.SaveMode `json:"durability,omitempty"`
	CheckpointDuring *bool          `json:"checkpoint_during,omitempty"`

	MultitaskStrategy string  `json:"multitask_strategy,omitempty"`
	IfNotExists       string  `json:"if_not_exists,omitempty"`
	OnCompletion      string  `json:"on_completion,omitempty"`
	OnDisconnect      string  `json:"on_disconnect,omitempty"`
	AfterSeconds      float64 `json:"after_seconds,omitempty"`
	// IdempotencyKey is ours. A request that repeats one on its thread gets the first run.
	IdempotencyKey string `json:"idempotency_key,omitempty"`

	StreamMode      web.Strings `json:"stream_mode,omitempty"`
	StreamSubgraphs bool        `json:"stream_subgraphs,omitempty"`
	// These two ask for what always holds.
	StreamResumable bool `json:"stream_resumable,omitempty"`
	StrictResume    bool `json:"strict_resume,omitempty"`
}

// Caller is who asks for a run. If Owner is empty, the run may be on anybody's thread.
type Caller struct{ User, Owner string }

// maxDelay is the most that after_seconds may ask for.
const maxDelay = 30 * 24 * time.Hour

func checkModes(modes []string) error {
	for _, mode := range modes {
		if err := web.OneOf("stream_mode", cmp.Or(mode, " "), runstream.Modes...); err != nil {
			return err
		}
	}
	return checkLength("stream_mode", modes)
}

func (b RunRequest) check() error {
	switch {
	case b.AssistantID == "":
		return web.Invalid("assistant_id is missing: give an assistant's id, or a graph's")
	case b.Command != nil && web.Given(b.Input):
		return web.Invalid("a run takes an input or a command, not both: put the input in the command's update")
	case b.AfterSeconds < 0 || b.AfterSeconds > maxDelay.Seconds():
		return web.Invalid("after_seconds is %v: use 0 to %.0f", b.AfterSeconds, maxDelay.Seconds())
	case web.Given(b.Context) && b.Context[0] != '{':
		return web.Invalid("context is not a JSON object: give one")
	}
	return cmp.Or(
		checkModes(b.StreamMode),
		web.OneOf("multitask_strategy", b.MultitaskStrategy, queue.Enqueue, queue.Reject, queue.Interrupt, queue.Rollback),
		web.OneOf("if_not_exists", b.IfNotExists, "create", "reject"),
		web.OneOf("on_completion", b.OnCompletion, "delete", "keep"),
		web.OneOf("on_disconnect", b.OnDisconnect, "cancel", "continue"),
	)
}

// request returns the part of b that the runner needs.
func (b RunRequest) request(user, thread string) (req runner.Request, err error) {
	var config struct {
		RecursionLimit int `json:"recursion_limit"`
		MaxConcurrency int `json:"max_concurrency"`
		// The rest is the graph's to read.
		Configurable, Metadata map[string]json.RawMessage
		Tags                   []string
		RunName                string `json:"run_name"`
	}
	if web.Given(b.Config) {
		if err := web.Unmarshal(b.Config, &config); err != nil {
			return req, err
		}
	}
	for name, into := range map[string]*string{"checkpoint_id": &b.Checkpoint.Checkpoint, "checkpoint_ns": &b.Checkpoint.Namespace} {
		if given := config.Configurable[name]; given != nil && *into == "" {
			if err := web.Unmarshal(given, into); err != nil {
				return req, err
			}
		}
	}
	req = runner.Request{
		User: user, Input: b.Input, Context: b.Context, Config: b.Config, Durability: b.Durability,
		RecursionLimit: config.RecursionLimit, MaxConcurrency: config.MaxConcurrency, PauseBefore: b.InterruptBefore, PauseAfter: b.InterruptAfter,
	}
	if b.Command != nil {
		req.Command = *b.Command
	}
	if b.CheckpointDuring != nil && !*b.CheckpointDuring {
		req.Durability = cmp.Or(req.Durability, graph.Exit)
	}
	req.At, err = b.Checkpoint.In(thread, b.CheckpointID)
	return req, err
}

// PrepareRun checks a run and changes nothing. An empty thread makes it stateless.
func (s *Service) PrepareRun(ctx context.Context, caller Caller, thread string, body RunRequest) (sub queue.Submission, _ error) {
	if err := body.check(); err != nil {
		return sub, err
	}
	assistant, err := s.Assistant(ctx, caller.Owner, body.AssistantID)
	if err != nil {
		return sub, err
	}
	assistant.Body.apply(&body)
	sub.Owner = caller.Owner
	sub.Run.ID, sub.Run.Parent, sub.Run.Owner, sub.Run.Metadata = NewID(), cmp.Or(thread, NewID()), caller.Owner, body.Metadata
	if body.IdempotencyKey != "" {
		sub.Run.ID = uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "%+q%+q%+q", caller.Owner, thread, body.IdempotencyKey)).String()
	}
	if thread == "" || body.IfNotExists == "create" {
		sub.Create = new(queue.NewThread(sub.Run.Parent, caller.Owner, nil))
		sub.Create.Hidden = thread == "" && body.OnCompletion != "keep"
	}
	if thread != "" {
		if body.OnCompletion == "delete" {
			return sub, web.Invalid("on_completion cannot delete a thread that the run did not make: leave it out, or use a stateless run")
		}
		if err := checkThreadID(thread); err != nil {
			return sub, err
		}
		if err := s.adopt(ctx, thread); err != nil {
			return sub, err
		}
	}
	sub.Run.Body = queue.RunBody{
		Assistant: assistant.ID, Graph: assistant.Body.Graph, Strategy: cmp.Or(body.MultitaskStrategy, queue.Enqueue),
		Modes: body.StreamMode, Subgraphs: body.StreamSubgraphs,
	}
	if body.AfterSeconds > 0 {
		sub.Run.Body.NotBefore = time.Now().Add(time.Duration(body.AfterSeconds * float64(time.Second)))
	}
	req, err := body.request(caller.User, sub.Run.Parent)
	if err == nil {
		err = s.Runner.Check(sub.Run, req)
	}
	if err == nil {
		sub.Request, err = json.Marshal(req)
	}
	return sub, err
}

// admit refuses so many more runs if the server cannot take them.
func (s *Service) admit(ctx context.Context, runs int) error {
	if s.Draining.Load() {
		return web.ErrStopped
	}
	pending, err := s.Queue.Tables.Count(ctx, tables.Query{Kind: queue.KindRun, Statuses: []string{queue.Pending}, Hidden: true})
	if err == nil && pending+runs > s.MaxPending {
		return web.Overloaded("%d runs are waiting, and the limit is %d: try again soon", pending, s.MaxPending)
	}
	return err
}

// StartRun accepts a run. From then on it survives the process.
func (s *Service) StartRun(ctx context.Context, caller Caller, thread string, body RunRequest) (queue.Run, error) {
	sub, err := s.PrepareRun(ctx, caller, thread, body)
	if err == nil {
		err = s.admit(ctx, 1)
	}
	if err != nil {
		return queue.Run{}, err
	}
	return s.submit(ctx, sub)
}

func (s *Service) submit(ctx context.Context, sub queue.Submission) (queue.Run, error) {
	run, earlier, err := s.Queue.Submit(ctx, sub)
	if errors.Is(err, queue.ErrSubmitted) {
		// Whoever stored it may have died before telling the executor.
		run, err = s.Queue.Run(ctx, sub.Owner, "", sub.Run.ID)
	}
	if err == nil {
		s.dispatch(ctx, run.Parent, earlier...)
	}
	return run, err
}

// dispatch tells the executor what the tables now say. If that fails, a sweep will.
func (s *Service) dispatch(ctx context.Context, thread string, stop ...queue.Run) {
	ctx = context.WithoutCancel(ctx)
	err := s.Executor.Wake(ctx, thread)
	for _, run := range stop {
		err = cmp.Or(s.Executor.Cancel(ctx, thread, run.ID), err)
	}
	if err != nil {
		s.Logger.Error("the executor missed a change", "thread", thread, "error", err)
	}
}

// CancelRun interrupts a run or rolls it back, without waiting for it to stop. One that
// has ended is returned as it is.
func (s *Service) CancelRun(ctx context.Context, run queue.Run, action string) (queue.Run, error) {
	run, err := s.Queue.Cancel(ctx, run, action)
	if err == nil {
		s.dispatch(ctx, run.Parent, run)
	}
	return run, err
}

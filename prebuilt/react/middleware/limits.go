package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// Exit says what happens at a limit.
type Exit string

// The ways to meet a limit.
const (
	// ExitEnd ends the run with a notice as the agent's reply.
	ExitEnd Exit = "end"
	// ExitError fails the run with a *LimitError.
	ExitError Exit = "error"
	// ExitContinue gives each excess tool call an error result, and goes on.
	ExitContinue Exit = "continue"
)

// LimitError means that a call would have been one too many.
type LimitError struct {
	// Calls says what was counted, such as "model calls".
	Calls string
	// Scope is "thread" or "run".
	Scope string
	Limit int
}

func (e *LimitError) Error() string {
	remedy := "send new input"
	if e.Scope == "thread" {
		remedy = "start a new thread"
	}
	return fmt.Sprintf("%s: raise the limit or %s", e.reached(), remedy)
}

// Retryable tells retry policies that the limit will still hold.
func (*LimitError) Retryable() bool { return false }

func (e *LimitError) reached() string {
	return fmt.Sprintf("this %s has reached its limit of %d on %s", e.Scope, e.Limit, e.Calls)
}

func (e *LimitError) notice() model.Message {
	return model.Assistant("I have stopped, because " + e.reached() + ".")
}

// callCount is a number of calls, made or allowed.
type callCount struct {
	Thread int `json:"thread"`
	Run    int `json:"run"`
}

func (c callCount) plusOne() callCount { return callCount{c.Thread + 1, c.Run + 1} }

// callLimit is what the two limits share. Only the model's node counts, so parallel
// tool calls cannot race.
type callLimit struct {
	calls   string
	allowed callCount
	exit    Exit
	made    state.Handle[callCount, callCount]
}

func (l callLimit) Channels() []state.Channel { return []state.Channel{l.made} }
func (callLimit) Jumps() []string             { return []string{graph.End} }

func (l callLimit) BeforeAgent(ctx context.Context, _ react.State) (graph.Command, error) {
	made, err := l.made.Read(ctx)
	return graph.Update(l.made.Write(callCount{Thread: made.Thread})), err
}

func (l callLimit) check(exits ...Exit) error {
	switch thread, run := l.allowed.Thread, l.allowed.Run; {
	case thread < 0 || run < 0 || thread+run == 0:
		return errors.New("set PerThread, PerRun or both to a positive number")
	case thread > 0 && run > thread:
		return fmt.Errorf("PerRun is %d, which PerThread of %d never allows: lower it", run, thread)
	case !slices.Contains(exits, l.exit):
		return fmt.Errorf("the Exit is %q: choose from %q", l.exit, exits)
	}
	return nil
}

// refusal returns nil if one more call is allowed.
func (l callLimit) refusal(made callCount) *LimitError {
	switch {
	case l.allowed.Thread > 0 && made.Thread >= l.allowed.Thread:
		return &LimitError{l.calls, "thread", l.allowed.Thread}
	case l.allowed.Run > 0 && made.Run >= l.allowed.Run:
		return &LimitError{l.calls, "run", l.allowed.Run}
	}
	return nil
}

// ModelCallLimitConfig configures ModelCallLimit.
type ModelCallLimitConfig struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// PerThread and PerRun are the limits; zero means none, but one must be set. A
	// run lasts from one input to the next, through any resumes.
	PerThread, PerRun int
	// Exit is ExitEnd, the default, or ExitError.
	Exit Exit
}

type modelCallLimit struct{ callLimit }

var modelCalls = state.Value[callCount]("model_call_count", state.Private)

// ModelCallLimit limits how many replies the model may give.
func ModelCallLimit(config ModelCallLimitConfig) react.Middleware {
	return modelCallLimit{callLimit{"model calls", callCount{config.PerThread, config.PerRun}, cmp.Or(config.Exit, ExitEnd), modelCalls}}
}

func (modelCallLimit) Name() string                      { return "ModelCallLimitMiddleware" }
func (l modelCallLimit) Validate([]model.ToolSpec) error { return l.check(ExitEnd, ExitError) }

func (l modelCallLimit) BeforeModel(ctx context.Context, _ react.State) (graph.Command, error) {
	made, err := l.made.Read(ctx)
	refusal := l.refusal(made)
	switch {
	case err != nil || refusal == nil:
		return graph.Command{}, err
	case l.exit == ExitError:
		return graph.Command{}, refusal
	}
	return graph.Update(react.Messages.Write([]model.Message{refusal.notice()})).Goto(graph.End), nil
}

// WrapModelCall counts here, where no hook's jump can skip it and the count is
// saved with the reply.
func (l modelCallLimit) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	result, err := next(ctx, call)
	if err != nil {
		return result, err
	}
	made, err := l.made.Read(ctx)
	result.Writes = append(result.Writes, l.made.Write(made.plusOne()))
	return result, err
}

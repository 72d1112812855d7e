// Package budget limits the tokens, time and calls of a run, with everything that
// it starts: sub-agents, subgraphs, summaries, graders and tool selectors.
//
// What a run has spent is saved in its thread's metadata, so it outlasts a pause, a
// failure and a kill. New input starts again from nothing.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// Amount is what a run spends.
type Amount struct {
	// Tokens counts prompts and replies, estimated where the provider reports none.
	Tokens int `json:"tokens"`
	// ModelCalls counts requests, failed ones too.
	ModelCalls int `json:"model_calls"`
	ToolCalls  int `json:"tool_calls"`
	// Time is how long the run has been running. Pauses do not count.
	Time time.Duration `json:"nanoseconds"`
}

// Limits is the most that one run may spend. A zero field is no limit.
//
// List it in the Middleware of the outermost agent. For a graph of your own, set
// graph.Config.Context to its Context method.
type Limits Amount

// Resource names a field of Limits.
type Resource string

// What a run can run out of.
const (
	Tokens     Resource = "tokens"
	ModelCalls Resource = "model calls"
	ToolCalls  Resource = "tool calls"
	Time       Resource = "time"
)

// ExceededError stops a run that has reached a limit. Its finished work is saved.
type ExceededError struct {
	Resource Resource
	Limits   Limits
	Spent    Amount
}

// Error names the limit, and the way to go on.
func (e *ExceededError) Error() string {
	limit := map[Resource]string{
		Tokens:     fmt.Sprintf("%d, with %d spent and too few left for the next prompt", e.Limits.Tokens, e.Spent.Tokens),
		ModelCalls: fmt.Sprint(e.Limits.ModelCalls),
		ToolCalls:  fmt.Sprint(e.Limits.ToolCalls),
		Time:       e.Limits.Time.String(),
	}[e.Resource]
	return fmt.Sprintf("the run has reached its budget for %s (%s); to go on, resume it with a higher limit (budget.Raise)", e.Resource, limit)
}

// Name implements react.Middleware.
func (Limits) Name() string { return "BudgetMiddleware" }

// Validate implements react.Validator.
func (l Limits) Validate([]model.ToolSpec) error {
	switch {
	case l.Tokens < 0 || l.ModelCalls < 0 || l.ToolCalls < 0 || l.Time < 0:
		return fmt.Errorf("a limit in %+v is negative: use a positive one, or zero for none", l)
	case l == Limits{}:
		return errors.New("the budget limits nothing: set Tokens, ModelCalls, ToolCalls or Time")
	}
	return nil
}

// Declare implements react.Declarer.
func (l Limits) Declare() react.Declaration {
	return react.Declaration{Settings: map[string]any{
		"tokens": l.Tokens, "model_calls": l.ModelCalls, "tool_calls": l.ToolCalls, "time": l.Time.String(),
	}}
}

// Context returns a context under which each run has these limits. Of several
// limits on one run, the lowest holds.
func (l Limits) Context(ctx context.Context) context.Context {
	t := termsOf(ctx)
	t.limits = append(slices.Clip(t.limits), l)
	return observe.With(context.WithValue(ctx, termsKey{}, t), watcher{})
}

// Raise returns a context under which a run has at least the given limits, in place
// of lower ones of its own. They are totals for the run, and hold until new input.
func Raise(ctx context.Context, to Limits) context.Context {
	t := termsOf(ctx)
	t.raised = t.raised.merge(to, higher)
	return context.WithValue(ctx, termsKey{}, t)
}

// Spent returns what the latest run of a thread has spent under a budget.
func Spent(ctx context.Context, saver checkpoint.Saver, thread string) (Amount, error) {
	described, err := saver.Thread(ctx, thread)
	if err != nil {
		return Amount{}, err
	}
	saved, err := decode(described.Metadata[metadataKey])
	return saved.Spent, err
}

package react

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
)

// toolObserver is an observe.Observer that watches tool calls.
type toolObserver interface {
	ObserveTool(ctx context.Context, call ToolCall, next ToolHandler) (model.Message, error)
}

// observed calls next, through ctx's observers.
func observed(ctx context.Context, call ToolCall, next ToolHandler) (model.Message, error) {
	for _, o := range slices.Backward(observe.All[toolObserver](ctx)) {
		inner := next
		next = func(ctx context.Context, call ToolCall) (model.Message, error) {
			return o.ObserveTool(ctx, call, inner)
		}
	}
	return next(ctx, call)
}

// observing also shows an observer the calls that wrappers make of their own.
func observing(next ToolHandler) ToolHandler {
	return func(ctx context.Context, call ToolCall) (model.Message, error) { return observed(ctx, call, next) }
}

func noteApproval(ctx context.Context, call model.ToolCall, verdict DecisionType) {
	observe.Note(ctx, observe.Decision{Policy: "approval", Verdict: string(verdict), Tool: call.Name, CallID: call.ID})
}

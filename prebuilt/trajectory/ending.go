package trajectory

import (
	"context"
	"errors"
	"io/fs"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/tool"
)

// errorPrefix is what an agent puts before a tool's error for the model.
const errorPrefix = "Error: "

// classes names errors without quoting them. The first that matches applies.
var classes = []struct {
	name    string
	matches func(error) bool
}{
	{"outcome_unknown", is(tool.ErrOutcomeUnknown)},
	{"postcondition", as[*tool.PostconditionError]},
	{"invalid_arguments", as[*tool.ArgumentError]},
	{"permission", is(fs.ErrPermission)},
	{"panic", as[*graph.PanicError]},
	{"recursion_limit", as[*graph.RecursionError]},
	{"budget", as[*budget.ExceededError]},
	{"escalation_declined", is(routing.ErrDeclined)},
	{"outside_definition", is(deepagent.ErrOutsideDefinition)},
	{"definition_changed", as[*deepagent.ChangedError]},
	{"loop", as[*repair.LoopError]},
	{"overflow", as[*model.OverflowError]},
	{"empty_reply", is(repair.ErrEmptyReply)},
	{"bad_tool_call", is(model.ErrBadToolCall)},
	{"model_refused", is(model.ErrRefused)},
	{"model_unreachable", is(model.ErrUnreachable)},
	{"model_busy", is(model.ErrBusy)},
	{"model_out_of_memory", is(model.ErrOutOfMemory)},
	{"timeout", is(context.DeadlineExceeded)},
	{"cancelled", is(context.Canceled)},
}

func is(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}

func as[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func classOf(err error) string {
	if err == nil || errors.Is(err, graph.ErrPaused) {
		return ""
	}
	for _, class := range classes {
		if class.matches(err) {
			return class.name
		}
	}
	return "error"
}

func statusOf(ctx context.Context, err error) Status {
	switch {
	case err == nil:
		return Finished
	case errors.Is(err, graph.ErrPaused):
		return Paused
	case ctx.Err() != nil:
		return Cancelled
	case errors.Is(err, model.ErrRefused), errors.Is(err, routing.ErrDeclined):
		return Refused
	}
	return Failed
}

// resultOf describes the end of a tool call as the model is going to read it.
func resultOf(ctx context.Context, content model.Content, err error) Result {
	status := Finished
	if react.Halts(ctx, err) {
		return Result{Status: statusOf(ctx, err), Cause: classOf(err)}
	} else if err != nil {
		status, content = Errored, model.Text(errorPrefix+err.Error())
	}
	return Result{Status: status, Cause: classOf(err), Curable: curable(ctx, err), Hash: hashContent(content), Content: content}
}

func curable(ctx context.Context, err error) bool {
	return err != nil && !react.Halts(ctx, err) && middleware.Curable(err)
}

func resultOfMessage(ctx context.Context, message model.Message, err error) Result {
	result := resultOf(ctx, message.Content, err)
	if err == nil && message.Status == model.StatusError {
		result.Status = Errored
	}
	return result
}

// answered reports whether a call gave the model a result.
func (r Result) answered() bool { return r.Status == Finished || r.Status == Errored }

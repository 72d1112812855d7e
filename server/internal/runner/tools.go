package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

// toolWatcher logs tool calls, of which the engine's streams say nothing. It passes all
// on to the tracer that it stands in for, if there is one.
type toolWatcher struct {
	observe.Observer
	recorder *recorder
	thread   string
}

type untraced struct{}

func (untraced) Note(context.Context, any) {}
func (untraced) BeginRun(ctx context.Context, _ observe.Run) (context.Context, func(observe.Outcome)) {
	return ctx, func(observe.Outcome) {}
}
func (untraced) BeginTask(ctx context.Context, _ observe.Task) (context.Context, func(observe.Outcome)) {
	return ctx, func(observe.Outcome) {}
}

func (r *recorder) observing(ctx context.Context, thread string) context.Context {
	w := &toolWatcher{Observer: observe.From(ctx), recorder: r, thread: thread}
	if w.Observer == nil {
		w.Observer = untraced{}
	}
	return observe.With(ctx, w)
}

type chatFunc = func(context.Context, model.Model, model.Request) (model.Message, error)

func (w *toolWatcher) ObserveChat(ctx context.Context, m model.Model, req model.Request, next chatFunc) (model.Message, error) {
	if tracer, ok := w.Observer.(interface {
		ObserveChat(context.Context, model.Model, model.Request, chatFunc) (model.Message, error)
	}); ok {
		return tracer.ObserveChat(ctx, m, req, next)
	}
	return next(ctx, m, req)
}

// callerKey holds the id of the task whose tool call is under way.
type callerKey struct{}

func (w *toolWatcher) ObserveTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	run := next
	if tracer, ok := w.Observer.(interface {
		ObserveTool(context.Context, react.ToolCall, react.ToolHandler) (model.Message, error)
	}); ok {
		run = func(ctx context.Context, call react.ToolCall) (model.Message, error) {
			return tracer.ObserveTool(ctx, call, next)
		}
	}
	// A call that a wrapper makes of its own has not been through the wrappers outside
	// that one, which may redact it.
	task, _ := graph.Info(ctx)
	if task.Thread != w.thread || ctx.Value(callerKey{}) == task.ID {
		return run(ctx, call)
	}
	w.recorder.tool(task, eventlog.ToolStart, eventlog.Tool{CallID: call.ID, Name: call.Name, Input: call.Args})
	result, err := run(context.WithValue(ctx, callerKey{}, task.ID), call)
	end := eventlog.Tool{CallID: call.ID, Name: call.Name}
	switch {
	case ctx.Err() != nil || errors.Is(err, graph.ErrPaused):
		return result, err
	case err != nil:
		end.Error = wire.Failure(err.Error())
	case result.Status == model.StatusError:
		end.Error = "Error: the tool failed"
		if text := result.Text(); text != "" {
			end.Error = text
		}
	default:
		output := result
		output.Role, output.Name, output.ToolCallID = model.RoleTool, call.Name, call.ID
		end.Output, _ = json.Marshal(langchain.MessageOf(output)) // a result holds no raw JSON
	}
	w.recorder.tool(task, eventlog.ToolEnd, end)
	return result, err
}

func (r *recorder) tool(task graph.TaskInfo, kind eventlog.Kind, tool eventlog.Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tool.Task = task.ID; r.graphs[task.Namespace.String()] != nil {
		// A failure of the log stops the run at its next event.
		_ = r.log(stream.Event{Namespace: task.Namespace, Node: task.Node, Step: task.Step}, kind, tool, nil)
	}
}

package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
)

// Call runs the tool as its Contract asks, and returns its result or its function's
// error. The function does not run if the arguments are wrong, which gives an
// *ArgumentError, or if the tool has an Err, which is returned as fatal.
func (t *Tool) Call(ctx context.Context, call model.ToolCall) (model.Content, error) {
	if call.MalformedArgs != "" && t.Err() == nil {
		return nil, t.refuse(schema.Malformed(call.MalformedArgs))
	}
	checked, in, err := t.parse(call.Args)
	if err != nil {
		return nil, err
	}
	r := &running{Context: ctx, tool: t, call: model.ToolCall{ID: call.ID, Name: t.name, Args: checked}, in: in}
	// Only a recorder or a replay watches here, and a replay stands alone.
	if found := observe.All[callObserver](ctx); found != nil {
		return found[0].ObserveFunction(r, t, r.call, r.perform)
	}
	return r.perform(r)
}

// callObserver is an observe.Observer that watches what tools' functions return.
type callObserver interface {
	ObserveFunction(ctx context.Context, t *Tool, call model.ToolCall, next func(context.Context) (model.Content, error)) (model.Content, error)
}

// running is a call under way, and the context of its function.
type running struct {
	context.Context
	tool *Tool
	call model.ToolCall
	in   any
}

type runningKey struct{}

func (r *running) Value(key any) any {
	if key == (runningKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// CallID returns the ID of the call that a tool's function is answering, or ""
// outside one.
func CallID(ctx context.Context) string {
	if r, ok := ctx.Value(runningKey{}).(*running); ok {
		return r.call.ID
	}
	return ""
}

// IdempotencyKey returns a key for the call that a tool's function is answering, or ""
// outside one. It is the same on every retry and after a crash, and differs from that
// of any other call, even one with the same ID and arguments in another turn. Outside
// a run it depends on the tool, the ID and the arguments alone.
func IdempotencyKey(ctx context.Context) string {
	if r, ok := ctx.Value(runningKey{}).(*running); ok {
		return r.key()
	}
	return ""
}

func (r *running) key() string {
	task, _ := graph.Info(r)
	return ids.Derived(fmt.Sprintf("%+q%+q%+q%+q%s", task.Thread, task.ID, r.call.ID, r.call.Name, r.call.Args))
}

// Check returns args repaired, as the tool's function would get them, or else the
// error with which Call would refuse them.
func (t *Tool) Check(args json.RawMessage) (json.RawMessage, error) {
	repaired, _, err := t.parse(args)
	return repaired, err
}

// parse returns args repaired, both as JSON and as the input of t.run.
func (t *Tool) parse(args json.RawMessage) (checked json.RawMessage, in any, err error) {
	if err := t.Err(); err != nil {
		return nil, nil, Fatal(err)
	}
	if checked, err = t.schema.Check(args); err == nil && t.exact {
		err = t.schema.Extra(args)
	}
	if err != nil {
		return nil, nil, t.refuse(err)
	}
	if in, err = t.decode(checked); err != nil {
		return nil, nil, t.refuse(err)
	}
	return checked, in, nil
}

func (t *Tool) refuse(problem error) error {
	return &ArgumentError{Tool: t.name, Problem: problem.Error(), expected: t.schema.Outline()}
}

func toContent(out any) (model.Content, error) {
	switch out := out.(type) {
	case string:
		return model.Text(out), nil
	case model.Content:
		return out, nil
	}
	data, err := jsonio.Marshal(out)
	if err != nil {
		return nil, fmt.Errorf("the tool ran, but its result cannot be written as JSON: %w", err)
	}
	return model.Text(string(data)), nil
}

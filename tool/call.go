package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
)

// Call runs the tool and returns its result, or its function's error unchanged.
// The function does not run if the arguments are wrong, which gives an
// *ArgumentError, or if the tool has an Err, which is returned as fatal.
func (t *Tool) Call(ctx context.Context, call model.ToolCall) (model.Content, error) {
	if call.MalformedArgs != "" && t.Err() == nil {
		return nil, t.refuse(schema.Malformed(call.MalformedArgs))
	}
	_, in, err := t.parse(call.Args)
	if err != nil {
		return nil, err
	}
	return t.run(context.WithValue(ctx, callIDKey{}, call.ID), in)
}

// Check returns args repaired, as the tool's function would get them, or else the
// error with which Call would refuse them.
func (t *Tool) Check(args json.RawMessage) (json.RawMessage, error) {
	repaired, _, err := t.parse(args)
	return repaired, err
}

type callIDKey struct{}

// CallID returns the ID of the call that a tool's function is answering, or ""
// outside one.
func CallID(ctx context.Context) string {
	id, _ := ctx.Value(callIDKey{}).(string)
	return id
}

// parse returns args repaired, both as JSON and as the input of t.run.
func (t *Tool) parse(args json.RawMessage) (checked json.RawMessage, in any, err error) {
	if err := t.Err(); err != nil {
		return nil, nil, Fatal(err)
	}
	if checked, err = t.schema.Check(args); err != nil {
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
	data, err := schema.Marshal(out)
	if err != nil {
		return nil, fmt.Errorf("the tool ran, but its result cannot be written as JSON: %w", err)
	}
	return model.Text(string(data)), nil
}

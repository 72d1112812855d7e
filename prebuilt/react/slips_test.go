package react_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// halfRight has one method that works, which must not hide the others.
type halfRight struct{}

func (halfRight) Name() string              { return "audit" }
func (halfRight) Channels() []state.Channel { return nil }
func (halfRight) Validate() error           { return nil }

func (halfRight) BeforeTurn(context.Context, react.State) (graph.Command, error) {
	return graph.Command{}, nil
}

func (halfRight) WrapTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return next(ctx, call)
}

func TestAHookThatWouldNeverRunIsRefused(t *testing.T) {
	_, err := react.New(react.Config{Model: modeltest.Script(), Middleware: []react.Middleware{halfRight{}}})
	assert.ErrorContains(t, err, `WrapTool that looks like a hook and is none: name it one of ["WrapToolCall" "GuardToolCall"]`)
	assert.ErrorContains(t, err, "BeforeTurn that looks like a hook")
	assert.ErrorContains(t, err, "Validate that does not fit react.Validator")
}

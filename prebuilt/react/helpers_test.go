package react_test

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func tools(list ...*tool.Tool) []*tool.Tool { return list }

func stack(list ...react.Middleware) []react.Middleware { return list }

// plain returns a tool that takes no arguments.
func plain(name string, fn func(context.Context) (string, error), opts ...tool.Option) *tool.Tool {
	return tool.New(name, "A tool.", func(ctx context.Context, _ struct{}) (string, error) { return fn(ctx) }, opts...)
}

// Each of these types makes a middleware of one function.
type (
	hookFunc    func(context.Context, react.State) (graph.Command, error)
	beforeAgent hookFunc
	beforeModel hookFunc
	afterModel  hookFunc
	afterAgent  hookFunc
	wrapModel   func(context.Context, react.ModelCall, react.ModelHandler) (react.ModelResult, error)
	wrapTool    func(context.Context, react.ToolCall, react.ToolHandler) (model.Message, error)
)

var anywhere = []string{react.NodeModel, react.NodeTools, graph.End}

func (beforeAgent) Name() string { return "beforeAgent" }
func (beforeModel) Name() string { return "beforeModel" }
func (afterModel) Name() string  { return "afterModel" }
func (afterAgent) Name() string  { return "afterAgent" }
func (wrapModel) Name() string   { return "wrapModel" }
func (wrapTool) Name() string    { return "wrapTool" }

func (beforeAgent) Jumps() []string { return anywhere }
func (beforeModel) Jumps() []string { return anywhere }
func (afterModel) Jumps() []string  { return anywhere }
func (afterAgent) Jumps() []string  { return anywhere }

func (f beforeAgent) BeforeAgent(ctx context.Context, s react.State) (graph.Command, error) {
	return f(ctx, s)
}

func (f beforeModel) BeforeModel(ctx context.Context, s react.State) (graph.Command, error) {
	return f(ctx, s)
}

func (f afterModel) AfterModel(ctx context.Context, s react.State) (graph.Command, error) {
	return f(ctx, s)
}

func (f afterAgent) AfterAgent(ctx context.Context, s react.State) (graph.Command, error) {
	return f(ctx, s)
}

func (f wrapModel) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	return f(ctx, call, next)
}

func (f wrapTool) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return f(ctx, call, next)
}

// rewrite returns a wrapper that changes each tool call.
func rewrite(change func(*react.ToolCall)) wrapTool {
	return func(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
		change(&call)
		return next(ctx, call)
	}
}

// once returns a hook that gives cmd the first time only.
func once(cmd graph.Command) hookFunc {
	return func(context.Context, react.State) (first graph.Command, _ error) {
		first, cmd = cmd, graph.Command{}
		return first, nil
	}
}

package react

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Middleware extends an agent. It has a name that is unique in the agent, and any of
// the optional interfaces below. One value serves all runs at once, so whatever
// belongs to a run goes in a channel.
//
// For the list [X, Y], before hooks run X then Y, after hooks Y then X, and X's
// wrappers are outermost. Each hook sees the writes of those that ran before it.
//
// A before or after hook returns writes, and at most one goto: a jump to NodeModel,
// NodeTools or graph.End, which skips the rest of its phase. See Jumper.
type Middleware interface{ Name() string }

// BeforeAgent runs once at the start of a run, and not on resume.
type BeforeAgent interface {
	BeforeAgent(ctx context.Context, s State) (graph.Command, error)
}

// BeforeModel runs before each model call.
type BeforeModel interface {
	BeforeModel(ctx context.Context, s State) (graph.Command, error)
}

// AfterModel runs after each reply, which is by then in the state. If it pauses, the
// reply is kept and the model is not called again.
type AfterModel interface {
	AfterModel(ctx context.Context, s State) (graph.Command, error)
}

// AfterAgent runs at the end of a run.
type AfterAgent interface {
	AfterAgent(ctx context.Context, s State) (graph.Command, error)
}

// ModelWrapper stands around each model call. It may change the call, for this once,
// and may call next any number of times.
type ModelWrapper interface {
	WrapModelCall(ctx context.Context, call ModelCall, next ModelHandler) (ModelResult, error)
}

// ModelHandler makes a model call.
type ModelHandler func(context.Context, ModelCall) (ModelResult, error)

// ModelCall is a request, with the model that it goes to.
type ModelCall struct {
	Model model.Model
	model.Request
}

// ModelResult is a reply. A wrapper may append Writes, which apply after the reply.
type ModelResult struct {
	Message model.Message
	Writes  []state.Write
}

// ToolWrapper stands around each tool call. It may change the call, and may call
// next any number of times. It must pass on an error for which Halts is true.
type ToolWrapper interface {
	WrapToolCall(ctx context.Context, call ToolCall, next ToolHandler) (model.Message, error)
}

// ToolHandler runs a tool and returns its result. An error that reaches the outside
// goes to the model as an error result, unless Halts is true for it.
type ToolHandler func(context.Context, ToolCall) (model.Message, error)

// ToolCall is a model's call, with the tool that is to answer it.
type ToolCall struct {
	model.ToolCall
	// Tool is nil for a name that the agent does not know. A wrapper may set it.
	// If a wrapper changes Name only, the agent's tool of that name runs.
	Tool *tool.Tool
	// named is the tool that the model named, which shows whether Tool was changed.
	named *tool.Tool
}

// ModelGuard has the last word on a model call. It stands inside every wrapper,
// wherever it is listed, so it sees the request as it will be sent.
type ModelGuard interface {
	GuardModelCall(ctx context.Context, call ModelCall, next ModelHandler) (ModelResult, error)
}

// ToolGuard has the last word on a tool call. It stands inside every wrapper and
// after any approval, wherever it is listed, so it sees the call as it will run,
// with Tool set. It may refuse the call, but must not change it.
type ToolGuard interface {
	GuardToolCall(ctx context.Context, call ToolCall, next ToolHandler) (model.Message, error)
}

// Halts reports whether err must stop the task rather than be retried or shown to the
// model: it is a pause, a command for a parent graph, a misuse of the graph or fatal,
// or ctx is done.
func Halts(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, graph.ErrPaused) || errors.Is(err, graph.ErrToParent) ||
		errors.Is(err, graph.ErrMisuse) || tool.IsFatal(err))
}

// Jumper declares where a middleware's hooks may jump: NodeModel, NodeTools or graph.End.
type Jumper interface{ Jumps() []string }

// ToolProvider adds tools to the agent.
type ToolProvider interface{ Tools() []*tool.Tool }

// ChannelProvider adds channels to the agent's state.
type ChannelProvider interface{ Channels() []state.Channel }

// ApprovalProvider adds to Config.InterruptOn. An entry there for the same tool wins.
type ApprovalProvider interface{ Approvals() map[string]Approval }

// ToolScreen sees a gated call, with Tool set, before a person is asked about it.
// An error becomes the call's result, and nobody is asked. A ToolGuard adds this for
// the calls that it is going to refuse. It may be called more than once for a call.
type ToolScreen interface {
	ScreenToolCall(ctx context.Context, call ToolCall) error
}

// SubgraphProvider declares the graphs that its tools run; see graph.Calls.
type SubgraphProvider interface{ Subgraphs() []graph.Runnable }

// ContextProvider adds to the context of each run, as graph.Config.Context does.
type ContextProvider interface {
	Context(ctx context.Context) context.Context
}

// Validator checks a middleware's settings, and the names in them against the agent's
// tools, when the agent is built.
type Validator interface {
	Validate(tools []model.ToolSpec) error
}

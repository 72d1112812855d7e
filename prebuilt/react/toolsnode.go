package react

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/model"
)

// toolsNode answers the calls of one job.
func (r *router) toolsNode(ctx context.Context, job toolJob) (graph.Command, error) {
	messages, err := Messages.Read(ctx)
	if err != nil {
		return graph.Command{}, err
	}
	if len(r.gates) > 0 {
		ctx = context.WithValue(ctx, sealsKey{r.agent}, job.Approved)
	}
	t, anyFailed := lastTurn(messages), false
	for _, id := range job.Calls {
		var failed bool
		if len(job.Calls) == 1 {
			failed, err = r.answer(ctx, t, id)
		} else {
			failed, err = r.answerOnce(ctx, t, id)
		}
		if err != nil {
			return graph.Command{}, err
		}
		anyFailed = anyFailed || failed
	}
	switch {
	case !r.anyDirect:
		return graph.Command{}, nil
	case !anyFailed && r.returnsDirect(t):
		return graph.Goto(r.end), nil
	}
	return graph.Goto(NodeModel), nil
}

// answerOnce saves the call's work, so that it does not run twice if a later call
// stops the task. Even a call that has its result comes here, to get back its other
// writes.
func (a *agent) answerOnce(ctx context.Context, t turn, id string) (failed bool, _ error) {
	return graph.Effect(ctx, id, func(ctx context.Context, _ graph.Attempt) (bool, error) { return a.answer(ctx, t, id) })
}

// answer runs a call through the wrappers, and writes its result. It reports whether
// a known tool failed.
func (a *agent) answer(ctx context.Context, t turn, id string) (failed bool, _ error) {
	i := indexOfCall(t.reply.ToolCalls, id)
	if i < 0 || t.result(t.reply.ToolCalls[i]) != nil {
		return false, nil // a state update has withdrawn or answered the call
	}
	call := t.reply.ToolCalls[i]
	known := a.tools[call.Name]
	result, err := observed(ctx, ToolCall{ToolCall: call, Tool: known, named: known}, a.callTool)
	if Halts(ctx, err) {
		return false, fmt.Errorf("tool %q: %w", call.Name, err)
	} else if err != nil {
		result = model.ToolError(call, "Error: "+err.Error())
	}
	// Whatever a wrapper did, this must be a new message that answers the model's call.
	result.ID, result.Role, result.ToolCallID, result.Name = ids.Message(), model.RoleTool, call.ID, call.Name
	if result.Status == "" {
		result.Status = model.StatusSuccess
	}
	return known != nil && result.Status != model.StatusSuccess, graph.Write(ctx, add(result))
}

// runTool is the ToolHandler inside all wrappers.
func (a *agent) runTool(ctx context.Context, call ToolCall) (model.Message, error) {
	if call.Tool == nil || call.Tool == call.named {
		if call.Tool = a.tools[call.Name]; call.Tool == nil {
			return model.Message{}, a.unknownTool(call.Name)
		}
	}
	if len(a.gates) > 0 {
		if result, decided, err := a.enforce(ctx, call); decided || err != nil {
			return result, err
		}
	}
	return a.callGuarded(ctx, call)
}

// invoke is the ToolHandler inside all guards.
func invoke(ctx context.Context, call ToolCall) (model.Message, error) {
	content, err := call.Tool.Call(ctx, call.ToolCall)
	if err != nil && call.Tool.Contract().AskIfUnknown {
		return settle(ctx, call, err)
	}
	return model.ToolResult(call.ToolCall, content), err
}

func (a *agent) unknownTool(name string) error {
	names := make([]string, len(a.specs))
	for i, spec := range a.specs {
		names[i] = spec.Name
	}
	return unknownName{name, names}
}

// unknownName lets a middleware that hides tools give advice that does not list them.
type unknownName struct {
	name  string
	known []string
}

func (u unknownName) Error() string {
	if len(u.known) == 0 {
		return "there are no tools, so answer in words"
	}
	return fmt.Sprintf("there is no tool named %.64q; use one of: %s", u.name, strings.Join(u.known, ", "))
}

func (unknownName) UnknownTool() {}

func (u unknownName) WithoutTools(hidden []string) error {
	u.known = slices.DeleteFunc(slices.Clone(u.known), func(name string) bool { return slices.Contains(hidden, name) })
	return u
}

// returnsDirect reports whether the turn's calls of known tools, of which there are
// some, all return directly, and none was refused before it could run.
func (a *agent) returnsDirect(t turn) (direct bool) {
	for _, call := range t.reply.ToolCalls {
		known := a.tools[call.Name]
		if known == nil {
			continue
		}
		if earlier := t.result(call); !known.ReturnsDirect() || (earlier != nil && earlier.Status == model.StatusError) {
			return false
		}
		direct = true
	}
	return direct
}

package react

import (
	"context"
	"errors"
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
	if job.Approved != nil {
		ctx = context.WithValue(ctx, sealsKey{r.agent}, job.Approved)
	}
	t, allWorked := lastTurn(messages), true
	for _, id := range job.Calls {
		i := slices.IndexFunc(t.reply.ToolCalls, func(call model.ToolCall) bool { return call.ID == id })
		if i < 0 || t.result(t.reply.ToolCalls[i]) != nil {
			continue // a state update has withdrawn or answered the call
		}
		call, worked := t.reply.ToolCalls[i], false
		if len(job.Calls) == 1 {
			worked, err = r.answer(ctx, call)
		} else {
			// Saved one by one, so that none runs twice if a later one stops the task.
			worked, err = graph.Effect(ctx, id, func(ctx context.Context, _ graph.Attempt) (bool, error) { return r.answer(ctx, call) })
		}
		if err != nil {
			return graph.Command{}, err
		}
		allWorked = allWorked && (worked || r.tools[call.Name] == nil)
	}
	switch {
	case !r.anyDirect:
		return graph.Command{}, nil
	case allWorked && r.returnsDirect(t):
		return graph.Goto(r.end), nil
	}
	return graph.Goto(NodeModel), nil
}

// answer runs a call through the wrappers, and writes its result.
func (a *agent) answer(ctx context.Context, call model.ToolCall) (worked bool, _ error) {
	result, err := a.callTool(ctx, ToolCall{ToolCall: call, Tool: a.tools[call.Name]})
	if Halts(ctx, err) {
		return false, fmt.Errorf("tool %q: %w", call.Name, err)
	} else if err != nil {
		result = model.ToolError(call, "Error: "+err.Error())
	}
	// Whatever a wrapper did, this must answer the call that the model made.
	result.Role, result.ToolCallID, result.Name = model.RoleTool, call.ID, call.Name
	if result.Status == "" {
		result.Status = model.StatusSuccess
	}
	if result.ID == "" {
		result.ID = ids.Random("msg_")
	}
	return result.Status == model.StatusSuccess, graph.Write(ctx, add(result))
}

// runTool is the innermost ToolHandler.
func (a *agent) runTool(ctx context.Context, call ToolCall) (model.Message, error) {
	if call.Tool == nil || (call.Tool.Name() != call.Name && call.Tool == a.tools[call.Tool.Name()]) {
		if call.Tool = a.tools[call.Name]; call.Tool == nil {
			return model.Message{}, a.unknownTool(call.Name)
		}
	}
	if len(a.gates) > 0 {
		if result, decided, err := a.enforce(ctx, call); decided || err != nil {
			return result, err
		}
	}
	content, err := call.Tool.Call(ctx, call.ToolCall)
	return model.ToolResult(call.ToolCall, content), err
}

func (a *agent) unknownTool(name string) error {
	if len(a.specs) == 0 {
		return errors.New("there are no tools, so answer in words")
	}
	names := make([]string, len(a.specs))
	for i, spec := range a.specs {
		names[i] = spec.Name
	}
	return fmt.Errorf("there is no tool named %.64q; use one of: %s", name, strings.Join(names, ", "))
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

package react

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

// Approval says how the calls of one tool are reviewed. The zero value reviews every
// call and allows all four decisions.
//
// One interrupt covers the gated calls of a turn, and no call of that turn runs
// before it is answered. An approval holds for a call's id, name and arguments: if
// middleware then changes any of them, the call pauses again just before it runs.
type Approval struct {
	// Decisions limits what may be decided. Nil allows all four.
	Decisions []DecisionType
	// When, unless nil, selects the calls to review. It sees the arguments as the
	// model wrote them, may be asked more than once, and must then agree with itself.
	When func(ctx context.Context, call model.ToolCall) bool
	// Describe, unless nil, words the request for the reviewer.
	Describe func(call model.ToolCall) string
	// ArgsSchema is passed on to the reviewer's interface.
	ArgsSchema json.RawMessage
	// Unregistered allows a name that is none of the agent's tools, for a tool that
	// a wrapper supplies. Otherwise such a name is taken for a slip.
	Unregistered bool
}

var allDecisions = []DecisionType{DecisionApprove, DecisionEdit, DecisionReject, DecisionRespond}

func (a *agent) gate(gates map[string]Approval) (problems error) {
	a.gates = make(map[string]Approval, len(gates))
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		gate := gates[name]
		if gate.Decisions == nil {
			gate.Decisions = allDecisions
		}
		a.gates[name] = gate
		unknown := func(d DecisionType) bool { return !slices.Contains(allDecisions, d) }
		switch {
		case a.tools[name] == nil && !gate.Unregistered:
			problems = errors.Join(problems, fmt.Errorf("- InterruptOn names %q, which is not a tool: mend the name", name))
		case len(gate.Decisions) == 0 || slices.ContainsFunc(gate.Decisions, unknown):
			problems = errors.Join(problems, fmt.Errorf("- InterruptOn allows the decisions %q for %q: list some of %q", gate.Decisions, name, allDecisions))
		case len(gate.ArgsSchema) > 0 && !json.Valid(gate.ArgsSchema):
			problems = errors.Join(problems, fmt.Errorf("- the ArgsSchema for %q is not JSON: mend it", name))
		}
	}
	return problems
}

// gated reports whether the call needs a decision. One that its tool is going to
// refuse needs none.
func (a *agent) gated(ctx context.Context, call model.ToolCall, t *tool.Tool) bool {
	gate, ok := a.gates[call.Name]
	return ok && call.MalformedArgs == "" && t != nil && t.Validate(call.Args) == nil && (gate.When == nil || gate.When(ctx, call))
}

// seal identifies exactly what was approved.
func seal(call model.ToolCall) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%s", call.ID, call.Name, call.Args))
	return hex.EncodeToString(sum[:16])
}

// sealsKey is the context key of the seals that one agent's tools task holds.
type sealsKey struct{ *agent }

// review has a person decide on the gated calls of the last reply. It returns the
// seals of those that may run.
func (a *agent) review(ctx context.Context) (approved map[string]string, _ error) {
	messages, err := Messages.Read(ctx)
	if err != nil || len(a.gates) == 0 {
		return nil, err
	}
	t := lastTurn(messages)
	var calls []model.ToolCall
	for _, call := range t.unanswered() {
		if a.gated(ctx, call, a.tools[call.Name]) {
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	decisions, err := a.ask(ctx, calls, nil)
	if err != nil {
		return nil, err
	}

	approved = map[string]string{}
	reply, edited := *t.reply, false
	reply.ToolCalls = slices.Clone(reply.ToolCalls)
	var written []model.Message
	for i, call := range calls {
		if result, ok := decisions[i].result(call); ok {
			written = append(written, result)
			continue
		}
		if action := decisions[i].EditedAction; action != nil {
			call.Name, call.Args, edited = action.Name, action.Args, true
			reply.ToolCalls[slices.IndexFunc(reply.ToolCalls, func(c model.ToolCall) bool { return c.ID == call.ID })] = call
		}
		approved[call.ID] = seal(call)
	}
	if edited {
		written = slices.Insert(written, 0, reply)
	}
	if len(written) == 0 {
		return approved, nil
	}
	return approved, graph.Write(ctx, add(written...))
}

// enforce pauses a gated call that is about to run without an approval. It reports
// whether the decision has produced the call's result.
func (a *agent) enforce(ctx context.Context, call ToolCall) (_ model.Message, decided bool, _ error) {
	// The gate is that of the tool that runs, whatever name it was called by.
	running := call.ToolCall
	running.Name = call.Tool.Name()
	if seals, _ := ctx.Value(sealsKey{a}).([]string); !a.gated(ctx, running, call.Tool) || slices.Contains(seals, seal(running)) {
		return model.Message{}, false, nil
	}
	decisions, err := a.ask(ctx, []model.ToolCall{running}, call.Tool)
	if err != nil {
		return model.Message{}, true, err
	}
	if result, ok := decisions[0].result(call.ToolCall); ok {
		return result, true, nil
	}
	action := decisions[0].EditedAction
	if action == nil {
		return model.Message{}, false, nil
	}
	// Parallel tasks cannot all rewrite the reply, so the result tells of the edit.
	running.Name, running.Args = action.Name, action.Args
	content, err := a.toolNamed(action.Name, call.Tool).Call(ctx, running)
	notice := model.Text(fmt.Sprintf("A person changed this call to %s %s.\n", action.Name, action.Args))
	return model.ToolResult(running, append(notice, content...)), true, err
}

func (a *agent) toolNamed(name string, supplied *tool.Tool) *tool.Tool {
	if supplied != nil && supplied.Name() == name {
		return supplied
	}
	return a.tools[name]
}

// ask interrupts for one decision on each call. supplied is a tool from a wrapper.
func (a *agent) ask(ctx context.Context, calls []model.ToolCall, supplied *tool.Tool) ([]Decision, error) {
	if info, _ := graph.Info(ctx); info.Thread == "" {
		return nil, tool.Fatal(graph.Permanent(fmt.Errorf("%s needs approval, but nobody could resume the run: %w", calls[0].Name, graph.ErrNoCheckpointer)))
	}
	var request ApprovalRequest
	var seals []string
	for _, call := range calls {
		gate := a.gates[call.Name]
		description := fmt.Sprintf("The agent wants to call %s.", call.Name)
		if gate.Describe != nil {
			description = gate.Describe(call)
		}
		request.Actions = append(request.Actions, ActionRequest{Action{call.Name, call.Args}, description})
		request.Reviews = append(request.Reviews, ReviewConfig{call.Name, gate.Decisions, gate.ArgsSchema})
		seals = append(seals, seal(call))
	}
	check := func(answer ApprovalAnswer) error {
		if len(answer.Decisions) != len(calls) {
			return fmt.Errorf("%d calls wait for a decision, but %d decisions came: send one for each, in order", len(calls), len(answer.Decisions))
		}
		for i, decision := range answer.Decisions {
			if err := a.checkDecision(decision, calls[i], supplied); err != nil {
				return fmt.Errorf("decision %d, on %s: %w", i+1, calls[i].Name, err)
			}
		}
		return nil
	}
	// The scope gives the question an id that depends on the calls. So if they have
	// changed since it was asked, the old answer does not apply and it is asked anew.
	answer, err := graph.Effect(ctx, "approval "+seal(model.ToolCall{Args: fmt.Append(nil, seals)}),
		func(ctx context.Context, _ graph.Attempt) (ApprovalAnswer, error) {
			return graph.Interrupt(ctx, request, check)
		})
	if err != nil && !errors.Is(err, graph.ErrPaused) {
		err = tool.Fatal(err)
	}
	return answer.Decisions, err
}

func (a *agent) checkDecision(d Decision, call model.ToolCall, supplied *tool.Tool) error {
	allowed := a.gates[call.Name].Decisions
	switch {
	case !slices.Contains(allowed, d.Type):
		return fmt.Errorf("%q is not allowed: choose from %q", d.Type, allowed)
	case (d.Type == DecisionEdit) != (d.EditedAction != nil):
		return errors.New("edited_action goes with edit, and only with edit")
	case d.Type == DecisionRespond && d.Message == "":
		return errors.New("respond needs a message")
	case d.Message != "" && d.Type != DecisionRespond && d.Type != DecisionReject:
		return errors.New("a message goes with reject or respond only")
	case d.Type != DecisionEdit:
		return nil
	}
	t := a.toolNamed(d.EditedAction.Name, supplied)
	if t == nil {
		return a.unknownTool(d.EditedAction.Name)
	}
	if args := d.EditedAction.Args; len(args) == 0 || args[0] != '{' {
		return errors.New("edited_action needs args, as an object")
	}
	return t.Validate(d.EditedAction.Args)
}

// result returns the message that stands in for a call which is not to run.
func (d Decision) result(call model.ToolCall) (_ model.Message, ok bool) {
	switch d.Type {
	case DecisionRespond:
		return model.ToolResult(call, model.Text(d.Message)), true
	case DecisionReject:
		text := "A person refused this call, so it did not run. Do not repeat it."
		if d.Message != "" {
			text += " Their reason: " + d.Message
		}
		return model.ToolError(call, text), true
	default:
		return model.Message{}, false
	}
}

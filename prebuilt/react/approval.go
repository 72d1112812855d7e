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
//
// A call that a person has rejected is refused unasked for the rest of the run. After
// five rounds in a row in which every gated call was refused, a sixth ends the run.
type Approval struct {
	// Decisions limits what may be decided. Nil allows all four.
	Decisions []DecisionType
	// When, unless nil, selects the calls to review. It sees the arguments repaired,
	// as the tool will. It may be asked more than once, and must agree with itself.
	When func(ctx context.Context, call model.ToolCall) bool
	// Describe, unless nil, words the request for the reviewer, from the same arguments.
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
	if !ok || t == nil || call.MalformedArgs != "" {
		return false
	}
	// Unrepaired, "500" would slip past a check on the number 500.
	var err error
	call.Args, err = t.Check(call.Args)
	return err == nil && (gate.When == nil || gate.When(ctx, call))
}

// screen returns the error of a gated call that is not worth a person's time.
func (a *agent) screen(ctx context.Context, call model.ToolCall, t *tool.Tool) error {
	for _, s := range a.screens {
		if err := s.ScreenToolCall(ctx, ToolCall{ToolCall: call, Tool: t}); err != nil {
			return err
		}
	}
	return nil
}

// seal identifies exactly what was approved.
func seal(call model.ToolCall) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q%+q%s", call.ID, call.Name, call.Args))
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
		// A call that is screened out meets the screen again in enforce, and gets its result there.
		if known := a.tools[call.Name]; a.gated(ctx, call, known) && a.screen(ctx, call, known) == nil {
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	decisions, err := a.decide(ctx, calls, nil)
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
			reply.ToolCalls[indexOfCall(reply.ToolCalls, call.ID)] = call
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
	if err := a.screen(ctx, running, call.Tool); err != nil {
		return model.Message{}, true, err
	}
	decisions, err := a.decide(ctx, []model.ToolCall{running}, call.Tool)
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
	result, err := a.callGuarded(ctx, ToolCall{ToolCall: running, Tool: a.toolNamed(action.Name, call.Tool)})
	notice := fmt.Sprintf("A person changed this call to %s %s.\n", action.Name, action.Args)
	if err != nil {
		return model.Message{}, true, fmt.Errorf("%s%w", notice, err)
	}
	result.Content = append(model.Text(notice), result.Content...)
	return result, true, nil
}

func (a *agent) toolNamed(name string, supplied *tool.Tool) *tool.Tool {
	if supplied != nil && supplied.Name() == name {
		return supplied
	}
	return a.tools[name]
}

package react

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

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
			repaired := call
			repaired.Args, _ = a.toolNamed(call.Name, supplied).Check(call.Args) // only valid calls are gated
			description = gate.Describe(repaired)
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
			return decisions(ctx, request, check)
		})
	if err != nil && !errors.Is(err, graph.ErrPaused) {
		err = tool.Fatal(err)
	}
	return answer.Decisions, err
}

// decisions is graph.Interrupt, with a remedy for an answer of another shape.
func decisions(ctx context.Context, request ApprovalRequest, check func(ApprovalAnswer) error) (ApprovalAnswer, error) {
	data, err := graph.Interrupt(ctx, request, func(data json.RawMessage) error {
		answer, err := decodeDecisions(data)
		if err != nil {
			return err
		}
		return check(answer)
	})
	if err != nil {
		return ApprovalAnswer{}, err
	}
	return decodeDecisions(data)
}

func decodeDecisions(data json.RawMessage) (answer ApprovalAnswer, err error) {
	if err := jsonio.DecodeStrict(data, &answer); err != nil {
		return answer, fmt.Errorf(`it must be a list of decisions (%w): make it with react.Decide, or send {"decisions": [...]}`, err)
	}
	return answer, nil
}

func (d Decision) check(allowed []DecisionType) error {
	switch {
	case !slices.Contains(allowed, d.Type):
		return fmt.Errorf("%q is not allowed: choose from %q", d.Type, allowed)
	case (d.Type == DecisionEdit) != (d.EditedAction != nil):
		return errors.New("edited_action goes with edit, and only with edit")
	case d.Type == DecisionRespond && d.Message == "":
		return errors.New("respond needs a message")
	case d.Message != "" && d.Type != DecisionRespond && d.Type != DecisionReject:
		return errors.New("a message goes with reject or respond only")
	}
	return nil
}

func (a *agent) checkDecision(d Decision, call model.ToolCall, supplied *tool.Tool) error {
	if err := d.check(a.gates[call.Name].Decisions); err != nil || d.Type != DecisionEdit {
		return err
	}
	t := a.toolNamed(d.EditedAction.Name, supplied)
	if t == nil {
		return a.unknownTool(d.EditedAction.Name)
	}
	if args := d.EditedAction.Args; len(args) == 0 || args[0] != '{' {
		return errors.New("edited_action needs args, as an object")
	}
	_, err := t.Check(d.EditedAction.Args)
	return err
}

// result returns the message that stands in for a call which is not to run.
func (d Decision) result(call model.ToolCall) (_ model.Message, ok bool) {
	var text string
	switch d.Type {
	case DecisionRespond:
		return model.ToolResult(call, model.Text(d.Message)), true
	case DecisionReject:
		text = "A person refused this call, so it did not run. Do not repeat it."
	case decisionRepeated:
		text = "A person refused this same call earlier, so it did not run and they were not asked again. Do something else, or answer in words."
	case decisionExhausted:
		text = "A person refused your last calls, so this one did not run and they were not asked again."
	default:
		return model.Message{}, false
	}
	if d.Message != "" {
		text += " Their reason: " + d.Message
	}
	return model.ToolError(call, text), true
}

package react

import (
	"context"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

// settle has a person decide on a call that failed with err, for as long as its
// outcome is unknown. The question is an approval's, so every client can answer it.
func settle(ctx context.Context, call ToolCall, err error) (model.Message, error) {
	var content model.Content
	info, _ := graph.Info(ctx)
	for round := 1; info.Thread != "" && errors.Is(err, tool.ErrOutcomeUnknown) && !Halts(ctx, err); round++ {
		name := fmt.Sprintf("unknown %s %d", seal(call.ToolCall), round)
		decision, unanswered := askAboutOutcome(ctx, name, call)
		if unanswered != nil {
			return model.Message{}, unanswered
		}
		observe.Note(ctx, observe.Decision{Policy: "recovery", Verdict: string(decision.Type), Tool: call.Name, CallID: call.ID})
		switch {
		case decision.Type == DecisionRespond:
			return model.ToolResult(call.ToolCall, model.Text(decision.Message)), nil
		case decision.Type == DecisionReject && decision.Message != "":
			return model.Message{}, graph.Permanent(fmt.Errorf("%w. A person chose not to repeat it: %s", err, decision.Message))
		case decision.Type == DecisionReject:
			return model.Message{}, graph.Permanent(fmt.Errorf("%w. A person chose not to repeat it", err))
		}
		// In a scope of its own the call starts afresh, with the same idempotency key.
		content, err = graph.Effect(ctx, name+" again", func(ctx context.Context, _ graph.Attempt) (model.Content, error) {
			return call.Tool.Call(ctx, call.ToolCall)
		})
	}
	return model.ToolResult(call.ToolCall, content), err
}

func askAboutOutcome(ctx context.Context, name string, call ToolCall) (Decision, error) {
	allowed := []DecisionType{DecisionApprove, DecisionReject, DecisionRespond}
	request := ApprovalRequest{
		Actions: []ActionRequest{{Action{call.Name, call.Args}, fmt.Sprintf(
			"It is unknown whether this call of %s took effect. Approve to make it again, reject to leave it, or respond with what happened.", call.Name)}},
		Reviews: []ReviewConfig{{ActionName: call.Name, AllowedDecisions: allowed}},
	}
	answer, err := graph.Effect(ctx, name, func(ctx context.Context, _ graph.Attempt) (ApprovalAnswer, error) {
		return decisions(ctx, request, func(answer ApprovalAnswer) error {
			if len(answer.Decisions) != 1 {
				return fmt.Errorf("one call waits for a decision, but %d decisions came: send one", len(answer.Decisions))
			}
			return answer.Decisions[0].check(allowed)
		})
	})
	if errors.Is(err, graph.ErrPaused) {
		return Decision{}, err
	} else if err != nil {
		return Decision{}, tool.Fatal(err)
	}
	return answer.Decisions[0], nil
}

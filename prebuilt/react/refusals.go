package react

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// maxRefused is how many rounds of gated calls in a row may be refused before nobody
// is asked any more. It leaves room for a person who steers by rejecting with reasons.
const maxRefused = 5

// refusals is what a person has refused in this run.
type refusals struct {
	Calls []refusal `json:"calls,omitempty"`
	// Streak counts the latest rounds in which every gated call was refused.
	Streak int `json:"streak,omitempty"`
}

type refusal struct {
	// Action identifies the tool and its arguments; see actionKey.
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`
}

// round is the outcome of deciding on some gated calls together.
type round struct {
	Refused []refusal `json:"refused,omitempty"`
	// Granted is true if any call was not refused.
	Granted bool `json:"granted,omitempty"`
}

var refused = state.Reduce("agent_refusals", reducers.Func(func(r refusals, latest round) (refusals, error) {
	r.Calls = slices.Concat(r.Calls, latest.Refused)
	if r.Streak++; latest.Granted {
		r.Streak = 0
	}
	return r, nil
}), state.Private)

// decide returns a decision on each call. A person is asked about those that they
// have not refused already. supplied is a tool from a wrapper.
func (a *agent) decide(ctx context.Context, calls []model.ToolCall, supplied *tool.Tool) ([]Decision, error) {
	past, err := refused.Read(ctx)
	if err != nil {
		return nil, err
	}
	decisions := make([]Decision, len(calls))
	keys := make([]string, len(calls))
	var open []model.ToolCall
	for i, call := range calls {
		keys[i] = actionKey(call, a.toolNamed(call.Name, supplied))
		if decisions[i] = past.standing(keys[i]); decisions[i].Type == "" {
			open = append(open, call)
		}
	}
	var answers []Decision
	if len(open) > 0 {
		if answers, err = a.ask(ctx, open, supplied); err != nil {
			for i := 0; i < len(open) && errors.Is(err, graph.ErrPaused); i++ {
				noteApproval(ctx, open[i], "asked")
			}
			return nil, err
		}
	}

	var outcome round
	for i := range decisions {
		if decisions[i].Type != "" {
			continue
		}
		decisions[i], answers = answers[0], answers[1:]
		if decisions[i].Type == DecisionReject {
			outcome.Refused = append(outcome.Refused, refusal{keys[i], decisions[i].Message})
		} else {
			outcome.Granted = true
		}
	}
	for i, call := range calls {
		noteApproval(ctx, call, decisions[i].Type)
	}
	if outcome.Granted && past.Streak == 0 && len(outcome.Refused) == 0 {
		return decisions, nil // nothing to remember
	}
	return decisions, graph.Write(ctx, refused.Write(outcome))
}

// The decisions that the agent takes on a person's behalf.
const (
	decisionRepeated  DecisionType = "repeated"
	decisionExhausted DecisionType = "exhausted"
)

// standing returns the decision that needs no question, or none.
func (r refusals) standing(action string) Decision {
	if i := slices.IndexFunc(r.Calls, func(c refusal) bool { return c.Action == action }); i >= 0 {
		return Decision{Type: decisionRepeated, Message: r.Calls[i].Reason}
	}
	if r.Streak >= maxRefused {
		return Decision{Type: decisionExhausted}
	}
	return Decision{}
}

// actionKey is the same for calls that differ only in id, or in how their arguments
// are spelt.
func actionKey(call model.ToolCall, t *tool.Tool) string {
	args, _ := t.Check(call.Args) // only valid calls are gated
	var value any
	if jsonio.DecodeExact(args, &value) == nil {
		args, _ = json.Marshal(value) // sorts the keys
	}
	return seal(model.ToolCall{Name: call.Name, Args: args})
}

// giveUp ends the run with a notice if the model has gone on past maxRefused.
func (a *agent) giveUp(ctx context.Context) (ended bool, _ error) {
	if len(a.gates) == 0 {
		return false, nil
	}
	past, err := refused.Read(ctx)
	if err != nil || past.Streak <= maxRefused {
		return false, err
	}
	notice := fmt.Sprintf("The agent stopped without finishing: a person refused its calls, and it tried %d times in a row.", past.Streak)
	if n := len(past.Calls); n > 0 && past.Calls[n-1].Reason != "" {
		notice += " Their last reason: " + past.Calls[n-1].Reason
	}
	observe.Note(ctx, observe.Stopped{})
	// An after-agent hook may send the run back to the model.
	past.Streak = 0
	return true, graph.Write(ctx, add(a.signed(model.Assistant(notice))), refused.Overwrite(past))
}

// forgetRefusals returns the writes that let a new run ask afresh.
func forgetRefusals(ctx context.Context) ([]state.Write, error) {
	past, err := refused.Read(ctx)
	if err != nil || len(past.Calls) == 0 {
		return nil, err
	}
	return []state.Write{refused.Overwrite(refusals{})}, nil
}

package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// ToolCallLimitConfig configures ToolCallLimit.
type ToolCallLimitConfig struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Tool, unless empty, is the only tool that counts. An agent may have one limit
	// for each tool, and one for all.
	Tool string
	// PerThread and PerRun are as in ModelCallLimitConfig.
	PerThread, PerRun int
	// Exit is ExitContinue by default. With the others, no call of the turn runs.
	Exit Exit
	// Unregistered allows a Tool that a wrapper supplies; see react.Approval.
	Unregistered bool
}

type toolCallLimit struct {
	callLimit
	config ToolCallLimitConfig
	suffix string
}

// ToolCallLimit limits how many of the model's tool calls may run. Within a turn the
// earlier calls win. A call that is refused, by a person or a limit, does not count.
func ToolCallLimit(config ToolCallLimitConfig) react.Middleware {
	calls, suffix := "tool calls", ""
	if config.Tool != "" {
		calls, suffix = "calls of "+config.Tool, "["+config.Tool+"]"
	}
	made := state.Value[callCount]("tool_call_count"+suffix, state.Private)
	return toolCallLimit{callLimit{calls, callCount{config.PerThread, config.PerRun}, cmp.Or(config.Exit, ExitContinue), made}, config, suffix}
}

func (l toolCallLimit) Name() string { return "ToolCallLimitMiddleware" + l.suffix }

func (l toolCallLimit) Validate(tools []model.ToolSpec) error {
	err := l.check(ExitContinue, ExitEnd, ExitError)
	if l.config.Tool == "" || l.config.Unregistered {
		return err
	}
	return errors.Join(err, checkToolNames("Tool", []string{l.config.Tool}, tools))
}

func (l toolCallLimit) AfterModel(ctx context.Context, s react.State) (graph.Command, error) {
	before, err := l.made.Read(ctx)
	if err != nil {
		return graph.Command{}, err
	}
	waiting, made := waitingCalls(s.Messages), before
	var results []model.Message
	for _, call := range waiting {
		if l.config.Tool != "" && call.Name != l.config.Tool {
			continue
		}
		switch refusal := l.refusal(made); {
		case refusal == nil:
			made = made.plusOne()
		case l.exit == ExitError:
			return graph.Command{}, refusal
		case l.exit == ExitEnd:
			return endTurn(waiting, refusal), nil
		default:
			results = append(results, model.ToolError(call, "This call did not run, because "+refusal.reached()+". Make no more such calls."))
		}
	}
	var writes []state.Write
	if made != before {
		writes = append(writes, l.made.Write(made))
	}
	if results != nil {
		writes = append(writes, react.Messages.Write(results))
	}
	return graph.Update(writes...), nil
}

func endTurn(waiting []model.ToolCall, refusal *LimitError) graph.Command {
	var messages []model.Message
	for _, call := range waiting {
		messages = append(messages, model.ToolError(call, "No call of this turn ran, because "+refusal.reached()+"."))
	}
	return graph.Update(react.Messages.Write(append(messages, refusal.notice()))).Goto(graph.End)
}

// waitingCalls returns the calls of the last reply that have no result yet.
func waitingCalls(messages []model.Message) []model.ToolCall {
	answered := map[string]bool{}
	for _, message := range slices.Backward(messages) {
		if message.Role == model.RoleAssistant {
			return slices.DeleteFunc(slices.Clone(message.ToolCalls), func(call model.ToolCall) bool { return answered[call.ID] })
		}
		answered[message.ToolCallID] = true
	}
	return nil
}

// checkToolNames catches the slip that would make a setting silently do nothing.
func checkToolNames(field string, names []string, tools []model.ToolSpec) (problems error) {
	for _, name := range names {
		if !slices.ContainsFunc(tools, func(spec model.ToolSpec) bool { return spec.Name == name }) {
			problems = errors.Join(problems, fmt.Errorf("%s names %q, which is not a tool: mend the name, or set Unregistered", field, name))
		}
	}
	return problems
}

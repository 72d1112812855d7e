package structured

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// GuardModelCall is a guard, not a wrapper, since only a guard knows which model and
// which tools the request ends up with.
func (m *middleware) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	info, err := call.Model.Describe(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	if m.config.Strategy == ByProvider && !info.Format {
		return react.ModelResult{}, graph.Permanent(fmt.Errorf("the model %q cannot be held to a schema by its provider: leave Strategy empty, or use ByTool", info.Name))
	}
	earlier, err := refused.Read(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	canFormat := info.Format && m.config.Strategy != ByTool
	attempt := call
	switch {
	case canFormat && (len(call.Tools) == 0 || info.FormatWithTools):
		attempt = m.withFormat(call)
	case m.config.Strategy != ByProvider:
		attempt = m.withTools(call, info)
	}

	for failures := earlier; ; {
		result, err := next(ctx, attempt)
		if err != nil {
			return result, err
		}
		reply := result.Message
		if m.working(reply) {
			return counted(result, earlier, failures), nil
		}
		calls := m.calls(reply)
		_, problem := m.read(reply)
		if problem == nil {
			return counted(answered(result, calls, m.acknowledge), earlier, 0), nil
		}

		// With no other call waiting, the tools can be traded for the format. That
		// is the second half of an ordinary answer, so it does not count as a failure.
		alone := len(calls) == len(reply.ToolCalls)
		trade := canFormat && alone && len(attempt.Format) == 0
		feedback := "Now give your final answer, as JSON that fits the schema."
		if !trade {
			failures++
			var retry bool
			if feedback, retry = m.feedback(problem, attempt); !retry || failures > m.config.MaxRetries {
				return result, &Error{Attempts: failures, Reply: reply, Problem: problem}
			}
			if len(calls) > 0 {
				refuse := func(call model.ToolCall) model.Message { return model.ToolError(call, feedback) }
				return counted(answered(result, calls, refuse), earlier, failures), nil
			}
		}

		// The exchange stays out of the thread, where it would pass for the user's words.
		after := slices.Concat(attempt.After, draft(reply), []model.Message{model.User(feedback)})
		if trade {
			attempt = m.withFormat(call)
			attempt.Tools, attempt.ToolChoice = nil, ""
		}
		attempt.After = after
	}
}

// withFormat also shows the schema, since a provider may only enforce it.
func (m *middleware) withFormat(call react.ModelCall) react.ModelCall {
	call.Format = m.format
	call.System = slices.Concat(call.System, model.Text(m.formatPrompt()))
	return call
}

func (m *middleware) withTools(call react.ModelCall, info model.Info) react.ModelCall {
	call.Tools = slices.Clip(call.Tools)
	for _, v := range m.variants {
		call.Tools = append(call.Tools, v.spec)
	}
	if info.ToolChoice && call.ToolChoice == "" {
		call.ToolChoice = model.AnyTool
	}
	call.System = slices.Concat(call.System, model.Text(m.toolPrompt()))
	return call
}

func (m *middleware) formatPrompt() string {
	return "Your final answer is JSON alone, and fits this schema: " + string(m.format)
}

func (m *middleware) toolPrompt() string {
	return "When your work is done, give your final answer by calling " + m.names() + ", not in words."
}

// Declare lists both ways of asking, since the choice is made for each call.
func (m *middleware) Declare() react.Declaration {
	d := react.Declaration{
		Settings:        map[string]any{"strategy": m.config.Strategy, "max_retries": m.config.MaxRetries},
		OptionalPrompts: []string{m.formatPrompt(), m.toolPrompt()},
	}
	for _, v := range m.variants {
		d.Tools = append(d.Tools, tool.FromSchema(v.spec, func(context.Context, json.RawMessage) (model.Content, error) {
			return nil, errors.New("an answer is read, not run")
		}))
	}
	return d
}

func (m *middleware) feedback(problem error, attempt react.ModelCall) (text string, retry bool) {
	switch {
	case m.config.Feedback != nil:
		return m.config.Feedback(problem)
	case len(attempt.Format) > 0:
		return fmt.Sprintf("Your answer was not accepted: %v. Reply with JSON alone that fits the schema.", problem), true
	}
	return fmt.Sprintf("Your answer was not accepted: %v. Give it in one call of %s.", problem, m.names()), true
}

func (m *middleware) acknowledge(call model.ToolCall) model.Message {
	return model.ToolResult(call, model.Text(m.config.Acknowledgement))
}

func counted(result react.ModelResult, before, after int) react.ModelResult {
	if after != before {
		result.Writes = append(result.Writes, refused.Write(after))
	}
	return result
}

// answered gives the calls their results at once, so that no approval, limit or
// wrapper takes them for calls of the agent's tools.
func answered(result react.ModelResult, calls []model.ToolCall, respond func(model.ToolCall) model.Message) react.ModelResult {
	for _, call := range calls {
		result.Writes = append(result.Writes, react.Messages.Write([]model.Message{respond(call)}))
	}
	return result
}

// draft returns a refused reply as plain text, which needs no tool to be offered.
func draft(reply model.Message) []model.Message {
	text := reply.Text()
	for _, call := range reply.ToolCalls {
		text += "\n" + call.Name + " " + string(call.Args) + call.MalformedArgs
	}
	if text == "" {
		return nil // providers refuse an empty message
	}
	return []model.Message{model.Assistant(text)}
}

package structured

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

// refused counts the answers that did not fit, since the run began or one did.
var refused = state.Value[int]("structured_refused", state.Private)

// middleware is the part of an Output that does not depend on its type.
type middleware struct {
	shape
	config Config
	err    error
}

func newMiddleware(s shape, config Config, err error) middleware {
	config.MaxRetries = max(cmp.Or(config.MaxRetries, 2), 0)
	config.Acknowledgement = cmp.Or(config.Acknowledgement, "Your answer is recorded.")
	if !slices.Contains([]Strategy{"", ByProvider, ByTool}, config.Strategy) {
		err = errors.Join(err, fmt.Errorf("unknown Strategy %q: use ByProvider or ByTool, or leave it empty", config.Strategy))
	}
	return middleware{s, config, err}
}

// Name returns "StructuredOutputMiddleware".
func (*middleware) Name() string { return "StructuredOutputMiddleware" }

// Channels returns Response and the count of refused answers.
func (*middleware) Channels() []state.Channel { return []state.Channel{Response, refused} }

// Jumps declares that the middleware may end the run.
func (*middleware) Jumps() []string { return []string{graph.End} }

// Validate reports what keeps the output from working beside the agent's tools.
func (m *middleware) Validate(tools []model.ToolSpec) error {
	if m.err == nil && len(m.variants) == 0 {
		return errors.New("the Output is empty: make it with For, OneOf or FromSchema")
	}
	for _, v := range m.variants {
		if !toolName.MatchString(v.spec.Name) {
			return fmt.Errorf("the answer is named %q: use 1 to 64 letters, digits, underscores or hyphens", v.spec.Name)
		}
	}
	for _, spec := range tools {
		if m.variant(spec.Name) != nil {
			return fmt.Errorf("the answer and a tool are both named %q: rename one", spec.Name)
		}
	}
	return m.err
}

// BeforeAgent clears the answer and the refusals of the last run.
func (*middleware) BeforeAgent(context.Context, react.State) (graph.Command, error) {
	return graph.Update(Response.Write(nil), refused.Write(0)), nil
}

// AfterModel takes the answer from the stored reply, so that it agrees with whatever
// other middleware has made of that, such as a redaction.
func (m *middleware) AfterModel(_ context.Context, s react.State) (graph.Command, error) {
	for _, reply := range slices.Backward(s.Messages) {
		if reply.Role != model.RoleAssistant {
			continue
		}
		if m.working(reply) {
			break
		}
		answer, _ := m.read(reply) // none, if it is to be corrected or is a middleware's notice
		cmd := graph.Update(Response.Write(answer))
		if answer != nil && len(reply.ToolCalls) == 1 {
			cmd = cmd.Goto(graph.End)
		}
		return cmd, nil
	}
	return graph.Command{}, nil
}

// BeforeModel ends the run once the calls that came with an answer have run.
func (m *middleware) BeforeModel(ctx context.Context, s react.State) (graph.Command, error) {
	answer, err := Response.Read(ctx)
	if err != nil || len(answer) == 0 {
		return graph.Command{}, err
	}
	for _, message := range slices.Backward(s.Messages) {
		if message.Role != model.RoleTool {
			break // a hook has sent the model back to work
		}
		if m.variant(message.Name) != nil && message.Status == model.StatusSuccess {
			return graph.Goto(graph.End), nil
		}
	}
	return graph.Command{}, nil
}

// AfterAgent drops an answer that the user has spoken after. One is left if an
// earlier middleware ended the run before BeforeAgent could clear it.
func (m *middleware) AfterAgent(_ context.Context, s react.State) (graph.Command, error) {
	for _, message := range slices.Backward(s.Messages) {
		if message.Role == model.RoleUser {
			break
		}
		if message.Role == model.RoleAssistant && !m.working(message) {
			if _, problem := m.read(message); problem == nil {
				return graph.Command{}, nil
			}
		}
	}
	return graph.Update(Response.Write(nil)), nil
}

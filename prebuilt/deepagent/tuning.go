package deepagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// tuning applies a profile's changes to the tools.
type tuning struct {
	excluded     []string
	descriptions map[string]string
}

// tune returns nil for a profile that leaves the tools alone.
func tune(p profile.Profile, agents task.Roster) react.Middleware {
	if len(p.ExcludedTools)+len(p.ToolDescriptions) == 0 {
		return nil
	}
	t := &tuning{excluded: p.ExcludedTools, descriptions: maps.Clone(p.ToolDescriptions)}
	if text, ok := t.descriptions[task.Name]; ok {
		t.descriptions[task.Name] = strings.ReplaceAll(text, "{available_agents}", agents.String())
	}
	return t
}

func (*tuning) Name() string { return tuningMiddleware }

// WrapModelCall lets other middleware see, and count, the tools as they will be sent.
func (t *tuning) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	tools := make([]model.ToolSpec, 0, len(call.Tools))
	for _, spec := range call.Tools {
		if text, ok := t.descriptions[spec.Name]; ok {
			spec.Description = text
		}
		if !slices.Contains(t.excluded, spec.Name) {
			tools = append(tools, spec)
		}
	}
	call.Tools = tools
	return next(ctx, call)
}

// GuardModelCall catches the tools that other middleware has added since.
func (t *tuning) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	return t.WrapModelCall(ctx, call, next)
}

// WrapToolCall keeps the answer to an unknown name from recommending an excluded tool.
func (t *tuning) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	result, err := next(ctx, call)
	var unknown interface{ WithoutTools([]string) error }
	if errors.As(err, &unknown) {
		err = unknown.WithoutTools(t.excluded)
	}
	return result, err
}

func (t *tuning) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	if name := call.Tool.Name(); slices.Contains(t.excluded, name) {
		return model.Message{}, fmt.Errorf("the tool %s is turned off; use the tools that you were offered", name)
	}
	return next(ctx, call)
}

package filetools

import (
	"context"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// maxConflictsShown keeps the notice of conflicts short in a small window.
const maxConflictsShown = 10

type middleware struct {
	tools    []*tool.Tool
	channels []state.Channel
	// inState is true if files live in the thread, where sub-agents can conflict.
	inState bool
}

// Middleware returns the tools of New as middleware for an agent, named
// "FilesystemMiddleware". It also adds the backend's channels to the agent, and
// tells the model of each [backend.Conflict] until that is resolved.
func Middleware(b backend.Backend, cfg Config) (react.Middleware, error) {
	tools, err := New(b, cfg)
	if err != nil {
		return nil, err
	}
	m := &middleware{tools: tools}
	if provider, ok := b.(react.ChannelProvider); ok {
		m.channels = provider.Channels()
		m.inState = slices.ContainsFunc(m.channels, func(c state.Channel) bool { return c.Name() == backend.Files.Name() })
	}
	return m, nil
}

func (*middleware) Name() string                { return "FilesystemMiddleware" }
func (m *middleware) Tools() []*tool.Tool       { return m.tools }
func (m *middleware) Channels() []state.Channel { return m.channels }

func (m *middleware) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	if !m.inState {
		return next(ctx, call)
	}
	conflicts, err := backend.Conflicts(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	if len(conflicts) > 0 {
		var lines []string
		for _, conflict := range conflicts[:min(len(conflicts), maxConflictsShown)] {
			lines = append(lines, conflict.String())
		}
		// After the history, so that the provider's cache of the prompt still holds.
		call.After = append(slices.Clip(call.After), model.User(strings.Join(lines, "\n")))
	}
	return next(ctx, call)
}

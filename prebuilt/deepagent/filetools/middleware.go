package filetools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// maxConflictsShown keeps the notice of conflicts short in a small window.
const maxConflictsShown = 10

type middleware struct {
	backend   backend.Backend
	maxOutput int
	tools     []*tool.Tool
	channels  []state.Channel
	// stateDir is where the tools show the files of the thread, in which sub-agents
	// can conflict. It is empty if there are none.
	stateDir  string
	shellNote model.Content
}

const middlewareName = "FilesystemMiddleware"

// Middleware returns the middleware, named "FilesystemMiddleware", that offers what
// [Tools] makes. It also adds the backend's channels to the agent, and tells the model
// of each [backend.Conflict] until that is resolved. With execute and a composite's
// routes, the system prompt gets a note on which paths commands cannot use.
func Middleware(b backend.Backend, config Config) react.Middleware {
	tools, err := Tools(b, config)
	if err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	m := &middleware{backend: b, maxOutput: cmp.Or(config.MaxOutput, defaultMaxOutput), tools: tools, stateDir: statefiles.Dir(b), shellNote: model.Text(shellNote(b))}
	m.channels = statefiles.Channels(b)
	return m
}

func (*middleware) Name() string                { return middlewareName }
func (m *middleware) Tools() []*tool.Tool       { return m.tools }
func (m *middleware) Channels() []state.Channel { return append(slices.Clip(m.channels), textOnly) }

// Files is for the agent's definition.
func (m *middleware) Files() (backend.Backend, []string) { return m.backend, nil }

func (m *middleware) Declare() react.Declaration {
	d := react.Declaration{Settings: map[string]any{"max_output": m.maxOutput}}
	if len(m.shellNote) > 0 && backend.CanExecute(m.backend) {
		d.OptionalPrompts = []string{m.shellNote[0].Text}
	}
	return d
}

func (m *middleware) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	if len(m.shellNote) > 0 && slices.ContainsFunc(call.Tools, func(t model.ToolSpec) bool { return t.Name == executeName }) {
		call.System = slices.Concat(call.System, m.shellNote)
	}
	conflicts, err := statefiles.Conflicts(ctx, m.stateDir)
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

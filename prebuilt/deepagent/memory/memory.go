// Package memory puts files of standing notes, such as AGENTS.md, in an agent's
// system prompt, and asks the agent to keep them up to date.
package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Problems holds what was wrong with the files when the last run began. Read it from
// a result with Problems.From.
var Problems = state.Value[[]Problem]("memory_problems", state.NoInput)

// contents holds the files as the run found them. It is nil until they are loaded.
var contents = state.Value[[]File]("memory_contents", state.Private)

const (
	useAdvice  = "These are your notes from earlier work. Follow them, unless the user now says otherwise."
	editAdvice = "When you learn a lasting preference, correction or fact, save it there at once with edit_file. Never save secrets."
	// There is nothing to edit yet.
	createAdvice = "You have no notes yet. When you learn a lasting preference, correction or fact, save it in %s with write_file. Never save secrets."
)

type middleware struct {
	backend backend.Backend
	paths   []string
	// sealed holds, by path, the file or nothing for each that cannot change. It overrules
	// contents, which an old checkpoint could have set.
	sealed map[string][]File
}

// Config says where the memory is.
type Config struct {
	// Paths name files in the backend, such as "/AGENTS.md". At least one is required.
	Paths []string
}

const middlewareName = "MemoryMiddleware"

// Middleware returns the middleware, named "MemoryMiddleware", that shows the model
// the files at Config.Paths in b. It reads them as Load does, at the start of each run.
// The prompt then stays the same until the run ends, so that a provider can cache it.
func Middleware(b backend.Backend, config Config) react.Middleware {
	if b == nil {
		return invalid.Middleware(middlewareName, errors.New("the backend is nil: pass one, such as backend.State()"))
	}
	if len(config.Paths) == 0 {
		return invalid.Middleware(middlewareName, errors.New(`memory: Config.Paths is empty: name a file, such as "/AGENTS.md"`))
	}
	paths, err := cleanPaths(config.Paths)
	if err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	m := &middleware{backend: b, paths: paths, sealed: map[string][]File{}}
	for _, path := range paths {
		if storage.Frozen(b, path) {
			if m.sealed[path], _, err = Load(context.Background(), b, path); err != nil {
				return invalid.Middleware(middlewareName, err)
			}
			defuse(m.sealed[path])
		}
	}
	return m
}

func (*middleware) Name() string { return middlewareName }

func (m *middleware) Channels() []state.Channel {
	return append([]state.Channel{contents, Problems}, statefiles.Channels(m.backend)...)
}

func (m *middleware) BeforeAgent(ctx context.Context, _ react.State) (graph.Command, error) {
	_, err := m.reload(ctx)
	return graph.Command{}, err
}

func (m *middleware) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	text, err := m.Section(ctx, call.Tools)
	if err != nil {
		return react.ModelResult{}, err
	}
	if text != "" {
		call.System = slices.Concat(call.System, model.Content{{Type: model.BlockText, Text: text, Cache: true}})
	}
	return next(ctx, call)
}

// Files is for the agent's definition.
func (m *middleware) Files() (backend.Backend, []string) { return m.backend, m.paths }

// Section returns what a request with these tools gains. A sealed agent checks it.
func (m *middleware) Section(ctx context.Context, tools []model.ToolSpec) (string, error) {
	files, err := contents.Read(ctx)
	if err == nil && files == nil {
		// The run began before the agent had memory, or a hook jumped past it.
		files, err = m.reload(ctx)
	}
	if len(m.sealed) > 0 {
		files = m.withSealed(files)
	}
	return m.section(files, tools), err
}

func (m *middleware) withSealed(stored []File) (files []File) {
	for _, path := range m.paths {
		candidates, sealed := m.sealed[path]
		if !sealed {
			candidates = stored
		}
		i := slices.IndexFunc(candidates, func(f File) bool { return strings.EqualFold(f.Path, handwritten.Defuse(path)) })
		if i >= 0 && !slices.Contains(files, candidates[i]) {
			files = append(files, candidates[i])
		}
	}
	return files
}

func defuse(files []File) {
	for i, file := range files {
		files[i] = File{Path: handwritten.Defuse(file.Path), Text: handwritten.Defuse(file.Text)}
	}
}

func (m *middleware) reload(ctx context.Context) ([]File, error) {
	files, problems, err := Load(ctx, m.backend, m.paths...)
	if err != nil {
		return nil, err
	}
	for _, problem := range problems {
		stream.Emit(ctx, problem)
	}
	defuse(files)
	return files, errors.Join(handwritten.Store(ctx, contents, files), handwritten.Store(ctx, Problems, problems))
}

// section is the memory's part of the system prompt. It speaks only of tools that the
// model has, and could use on it.
func (m *middleware) section(files []File, tools []model.ToolSpec) string {
	writable := slices.IndexFunc(m.paths, func(path string) bool { return m.sealed[path] == nil })
	has := func(name string) bool {
		return writable >= 0 && slices.ContainsFunc(tools, func(spec model.ToolSpec) bool { return spec.Name == name })
	}
	if len(files) == 0 {
		if has("write_file") {
			return fmt.Sprintf(createAdvice, m.paths[writable])
		}
		return ""
	}
	parts := []string{"<agent_memory>"}
	for i, file := range files {
		if i > 0 {
			parts = append(parts, "")
		}
		parts = append(parts, file.Path, file.Text)
	}
	parts = append(parts, "</agent_memory>", useAdvice)
	if has("edit_file") {
		parts = append(parts, editAdvice)
	}
	return strings.Join(parts, "\n")
}

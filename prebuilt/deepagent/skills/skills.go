// Package skills lets an agent use Agent Skills: folders that hold a SKILL.md.
//
// The prompt lists each skill's name, description and path. The model reads a skill
// when it needs it, or the caller pins one with [Pinned]. A skill may bring tools,
// which the model has only while that skill is in its context.
package skills

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

var (
	// Pinned takes names of skills. Before the next model call, each one's
	// instructions join the conversation as a user message, and the list is cleared.
	Pinned = state.Reduce("pinned_skills", reducers.Append[string](), state.NoOutput)

	// Metadata holds the skills that the model is shown. Each run starts by loading
	// it. Write nil to have it loaded again before the next model call.
	Metadata = state.Value[[]Skill]("skills_metadata", state.NoOutput)

	// Problems holds what has gone wrong with skills since they were last loaded.
	// Read it from a result with Problems.From.
	Problems = state.Value[[]Problem]("skills_problems", state.NoInput)
)

// Config says where the skills are, and which tools they may bring.
type Config struct {
	// Sources are paths in the backend; see Load. At least one is required.
	Sources []string
	// Tools are those that a skill can name in metadata.include_tools.
	Tools []*tool.Tool
	// Resolve, unless nil, returns the tools that any other name there stands for.
	// It is asked at each model call while the skill is in use, and again before one
	// of them runs, so it must be quick and agree with itself.
	Resolve func(ctx context.Context, name string) ([]*tool.Tool, error)
}

type middleware struct {
	backend backend.Backend
	sources []string
	tools   map[string]*tool.Tool
	resolve func(context.Context, string) ([]*tool.Tool, error)
	// reader is for an agent that has no read_file of its own.
	reader *tool.Tool
	// sealed is nil unless the sources cannot change. It then overrules Metadata, which
	// input or an old checkpoint could have set.
	sealed []Skill
}

const middlewareName = "SkillsMiddleware"

// Middleware returns the middleware, named "SkillsMiddleware", that gives an agent
// the skills in b. List it after any middleware that shortens the conversation.
//
// An agent without the tool read_file gets one that reaches only the skills' folders.
func Middleware(b backend.Backend, config Config) react.Middleware {
	if b == nil {
		return invalid.Middleware(middlewareName, errors.New("the backend is nil: pass one, such as backend.State()"))
	}
	if len(config.Sources) == 0 {
		return invalid.Middleware(middlewareName, errors.New(`skills: Config.Sources is empty: name a folder, such as "/skills"`))
	}
	m := &middleware{backend: b, tools: map[string]*tool.Tool{}, resolve: config.Resolve}
	var err error
	if m.sources, err = cleanSources(config.Sources); err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	for _, t := range config.Tools {
		if err := checkTool(t); err != nil {
			return invalid.Middleware(middlewareName, fmt.Errorf("Config.Tools: %w", err))
		}
		if m.tools[t.Name()] != nil {
			return invalid.Middleware(middlewareName, fmt.Errorf("Config.Tools has two tools named %q: rename one", t.Name()))
		}
		m.tools[t.Name()] = t
	}
	if m.reader, err = newReader(b); err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	if !slices.ContainsFunc(m.sources, func(source string) bool { return !storage.Frozen(b, source) }) {
		if m.sealed, _, err = Load(context.Background(), b, m.sources...); err != nil {
			return invalid.Middleware(middlewareName, err)
		}
	}
	return m
}

func (*middleware) Name() string { return middlewareName }

// Files and Listing are for the agent's definition.
func (m *middleware) Files() (backend.Backend, []string) { return m.backend, m.sources }

func (*middleware) Listing(skills []Skill) string { return listing(skills) }

func (m *middleware) Declare() (d react.Declaration) {
	for _, name := range slices.Sorted(maps.Keys(m.tools)) {
		d.Tools = append(d.Tools, m.tools[name])
	}
	if m.resolve != nil {
		d.Settings = map[string]any{"resolves_tools": true}
	}
	return d
}

func (m *middleware) current(ctx context.Context) ([]Skill, error) {
	if m.sealed != nil {
		return m.sealed, nil
	}
	return Metadata.Read(ctx)
}

func (m *middleware) Channels() []state.Channel {
	return append([]state.Channel{Pinned, Metadata, Problems, offered}, statefiles.Channels(m.backend)...)
}

func (m *middleware) BeforeAgent(ctx context.Context, _ react.State) (graph.Command, error) {
	_, err := m.reload(ctx)
	return graph.Command{}, err
}

func (m *middleware) BeforeModel(ctx context.Context, _ react.State) (graph.Command, error) {
	skills, err := m.current(ctx)
	if err == nil && skills == nil {
		skills, err = m.reload(ctx)
	}
	if err != nil {
		return graph.Command{}, err
	}
	return m.pin(ctx, skills)
}

func (m *middleware) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	skills, err := m.current(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	if len(skills) > 0 {
		call.System = slices.Concat(call.System, model.Text(listing(skills)))
	}
	return m.callWithTools(ctx, call, skills, next)
}

func (m *middleware) reload(ctx context.Context) ([]Skill, error) {
	skills, problems, err := Load(ctx, m.backend, m.sources...)
	if err != nil {
		return nil, err
	}
	for _, problem := range problems {
		stream.Emit(ctx, problem)
	}
	return skills, errors.Join(handwritten.Store(ctx, Metadata, skills), handwritten.Store(ctx, Problems, problems))
}

// report adds a problem that showed after loading, unless it is known already.
func report(ctx context.Context, problem Problem) error {
	known, err := Problems.Read(ctx)
	if err != nil || slices.Contains(known, problem) {
		return err
	}
	stream.Emit(ctx, problem)
	return graph.Write(ctx, Problems.Write(append(known, problem)))
}

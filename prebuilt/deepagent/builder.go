package deepagent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const (
	generalPurpose            = "general-purpose"
	generalPurposeDescription = "Has your tools. Use it for a search or a job of many steps."
	generalPurposePrompt      = "You do one job for another agent, which sees only your last message. " +
		"Use the tools, then answer with your findings, the evidence for them (paths and lines), and any open questions."
)

func windowOf(ctx context.Context, m model.Model, given int) (int, error) {
	if given < 0 {
		return 0, fmt.Errorf("the window is %d tokens: pass a positive number, or zero to ask the model", given)
	} else if given > 0 {
		return given, nil
	}
	info, err := m.Describe(ctx)
	if err == nil && info.Window == 0 {
		err = fmt.Errorf("model %s:%s does not report its context window: set Window to its size in tokens", info.Provider, info.Name)
	}
	return info.Window, err
}

// lenient returns gates for an agent that may have only some of their tools.
func lenient(gates map[string]react.Approval) map[string]react.Approval {
	gates = maps.Clone(gates)
	for name, gate := range gates {
		gate.Unregistered = true
		gates[name] = gate
	}
	return gates
}

type builder struct {
	Config
	// gateable gathers the tools that InterruptOn can reach: those of the agent, and
	// of the sub-agents that inherit it.
	gateable map[string]bool
}

// delegation returns the middleware that offers the sub-agents, if there are any.
func (b *builder) delegation(ctx context.Context) ([]react.Middleware, error) {
	var agents []subagent.Agent
	specs := b.SubAgents
	if !b.NoGeneralPurpose &&
		!slices.ContainsFunc(specs, func(s SubAgent) bool { return s.Name == generalPurpose }) &&
		!slices.ContainsFunc(b.CompiledSubAgents, func(a subagent.Agent) bool { return a.Name() == generalPurpose }) {
		replacements := slices.DeleteFunc(slices.Clone(b.Middleware), func(m react.Middleware) bool {
			return m == nil || m.Name() != filesystemMiddleware
		})
		specs = slices.Concat([]SubAgent{{
			Name: generalPurpose, Description: generalPurposeDescription, SystemPrompt: generalPurposePrompt, Middleware: replacements,
		}}, specs)
	}
	for _, spec := range specs {
		app, err := b.subAgent(ctx, spec)
		if err != nil {
			return nil, fmt.Errorf("sub-agent %q: %w", spec.Name, err)
		}
		agents = append(agents, subagent.Of(app, spec.Description))
	}
	if agents = append(agents, b.CompiledSubAgents...); len(agents) == 0 {
		return nil, nil
	}
	m, err := subagent.Middleware(agents...)
	return []react.Middleware{m}, err
}

func (b *builder) subAgent(ctx context.Context, spec SubAgent) (*react.Agent, error) {
	if spec.Model == nil {
		spec.Model, spec.Window = b.Model, cmp.Or(spec.Window, b.Window)
	}
	if spec.Tools == nil {
		spec.Tools = b.Tools
	}
	window, err := windowOf(ctx, spec.Model, spec.Window)
	if err != nil {
		return nil, err
	}
	return b.build(react.Config{
		Model:        spec.Model,
		SystemPrompt: spec.SystemPrompt,
		Tools:        spec.Tools,
		Middleware:   spec.Middleware,
		InterruptOn:  spec.InterruptOn,
		Graph:        graph.Config{Name: spec.Name, RecursionLimit: spec.RecursionLimit, DetectMutation: b.Graph.DetectMutation},
	}, window)
}

const filesystemMiddleware = "FilesystemMiddleware"

// One file tool result may fill a quarter of the window, at four characters a token,
// within these bounds.
const minOutput, maxOutput = 500, 80_000

// build puts the built-in middleware ahead of config's, and builds the agent. With no
// gates of its own, it gets those of the deep agent.
func (b *builder) build(config react.Config, window int, more ...react.Middleware) (*react.Agent, error) {
	files, err := filetools.Middleware(b.Backend, filetools.Config{MaxOutput: min(max(window, minOutput), maxOutput)})
	if err != nil {
		return nil, err
	}
	config.Middleware = stack(append([]react.Middleware{files}, more...), config.Middleware)
	config.Channels = b.Channels
	if provider, ok := b.Backend.(react.ChannelProvider); ok {
		// Whichever middleware serves the files, sub-agents need them to pass through.
		config.Channels = slices.Concat(provider.Channels(), b.Channels)
	}
	if config.InterruptOn == nil {
		config.InterruptOn = lenient(b.InterruptOn)
		b.noteGateable(config)
	}
	return react.New(config)
}

func (b *builder) noteGateable(config react.Config) {
	tools := config.Tools
	for _, m := range config.Middleware {
		if provider, ok := m.(react.ToolProvider); ok {
			tools = slices.Concat(tools, provider.Tools())
		}
	}
	for _, t := range tools {
		if t != nil {
			b.gateable[t.Name()] = true
		}
	}
}

// stack appends the user's middleware, except that one named like a built-in takes
// its place, once.
func stack(builtIn, user []react.Middleware) []react.Middleware {
	all, replaced := builtIn, make([]bool, len(builtIn))
	for _, m := range user {
		i := slices.IndexFunc(all[:len(builtIn)], func(b react.Middleware) bool { return m != nil && b.Name() == m.Name() })
		if i >= 0 && !replaced[i] {
			all[i], replaced[i] = m, true
		} else {
			all = append(all, m)
		}
	}
	return all
}

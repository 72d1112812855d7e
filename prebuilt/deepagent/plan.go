package deepagent

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/internal/origin"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/stamp"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// plan is one agent with inheritance, profiles and replacements settled. Building
// from it decides nothing more.
type plan struct {
	// where names the agent in errors, and is empty for the main one.
	where       string
	description string
	fork        bool

	model model.Model
	// info holds the window in force, which the caller may have set.
	info    model.Info
	profile profile.Profile
	system  model.Content
	tools   []*tool.Tool
	// middleware is listed outermost first. A [roster] holds the place of delegation.
	middleware []react.Middleware
	// handAdded names those that came from the caller or a profile.
	handAdded   []string
	interruptOn map[string]react.Approval
	repairs     repair.Config

	backend        backend.Backend
	permissions    []permission.Rule
	skills, memory []string

	subAgents []*plan
	compiled  []subagent.Agent
	async     []async.Agent

	channels []state.Channel
	graph    graph.Config

	// identity is nil for a sub-agent, and warden unless the agent is sealed.
	identity *identity
	warden   *warden
}

// allTools returns the middleware's tools and then the agent's, with excluded ones.
func (p *plan) allTools() (tools []*tool.Tool) {
	for _, m := range p.middleware {
		if provider, ok := m.(react.ToolProvider); ok {
			tools = append(tools, provider.Tools()...)
		}
	}
	return slices.DeleteFunc(append(tools, p.tools...), func(t *tool.Tool) bool { return t == nil })
}

func (p *plan) hasTool(name string) bool {
	return slices.ContainsFunc(p.allTools(), func(t *tool.Tool) bool { return t.Name() == name })
}

// define makes the main agent's definition now.
func (p *plan) define(ctx context.Context) error {
	d, err := p.identity.get(ctx)
	if err != nil {
		return err
	}
	if p.warden != nil {
		p.warden.digest = d.stamp.Digest
	}
	return d.err
}

// Enter is called by package react, first in every task.
func (p *plan) Enter(ctx context.Context, node string) (_ context.Context, err error) {
	if p.identity != nil {
		err = p.identity.enter(ctx, node)
	}
	if p.warden != nil {
		ctx = p.warden.enter(ctx)
	}
	return ctx, err
}

func (p *plan) config() react.Config {
	config := react.Config{
		Model:        p.model,
		SystemBlocks: p.system,
		Tools:        p.tools,
		Middleware:   slices.Clone(p.middleware),
		Channels:     p.channels,
		InterruptOn:  p.interruptOn,
		Repairs:      p.repairs,
		Graph:        p.graph,
	}
	origin.Set(&config.Graph, p)
	if p.identity != nil {
		config.Channels = slices.Concat(p.channels, stamp.Channels)
	}
	if p.warden != nil {
		// The last guard is the innermost.
		config.Middleware = append(config.Middleware, p.warden)
	}
	return config
}

// build compiles every agent even after a problem, to find those of the others.
func (p *plan) build(found *problems) *react.Agent {
	var agents []subagent.Agent
	for _, child := range p.subAgents {
		agent := subagent.New(child.graph.Name, child.description, child.config())
		if found.add(child.where, agent.Err()); child.fork {
			agent = agent.Fork()
		}
		agents = append(agents, agent)
	}
	config := p.config()
	if i := slices.IndexFunc(config.Middleware, isRoster); i >= 0 && len(*found) == 0 {
		if delegation := found.valid(p.where, subagent.Middleware(append(agents, p.compiled...)...)); delegation != nil {
			config.Middleware[i] = delegation
		}
	}
	agent, err := react.New(config)
	found.add(p.where, err)
	return agent
}

package deepagent

import (
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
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
	middleware  []react.Middleware
	interruptOn map[string]react.Approval
	noRepairs   bool
	repairs     repair.Config

	backend        backend.Backend
	permissions    []permission.Rule
	skills, memory []string

	subAgents []*plan
	compiled  []subagent.Agent

	channels []state.Channel
	graph    graph.Config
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

func (p *plan) config() react.Config {
	return react.Config{
		Model:        p.model,
		SystemBlocks: p.system,
		Tools:        p.tools,
		Middleware:   slices.Clone(p.middleware),
		Channels:     p.channels,
		InterruptOn:  p.interruptOn,
		NoRepairs:    p.noRepairs,
		Repairs:      p.repairs,
		Graph:        p.graph,
	}
}

// build compiles every agent even after a problem, to find those of the others.
func (p *plan) build(found *problems) *react.Agent {
	var agents []subagent.Agent
	for _, child := range p.subAgents {
		agent, err := subagent.New(child.config(), child.description)
		if found.add(child.where, err); child.fork {
			agent = agent.Fork()
		}
		agents = append(agents, agent)
	}
	config := p.config()
	if i := slices.IndexFunc(config.Middleware, isRoster); i >= 0 && len(*found) == 0 {
		delegation, err := subagent.Middleware(append(agents, p.compiled...)...)
		if found.add(p.where, err); err == nil {
			config.Middleware[i] = delegation
		}
	}
	agent, err := react.New(config)
	found.add(p.where, err)
	return agent
}

package deepagent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// resolver turns a Config into plans. It carries on after a problem, to find the rest.
type resolver struct {
	Config
	found *problems
	// gateable gathers the tools that Config.InterruptOn can reach: those of the agent,
	// and of the sub-agents that inherit it.
	gateable map[string]bool
	// reach holds what each of Config.Profiles has applied to.
	reach []reach
	// models holds the keys of all the models.
	models map[string]bool
	// sender is nil unless the agent is sealed.
	sender *sender
	// dispatcher is nil unless there are async sub-agents.
	dispatcher react.Middleware
}

func resolve(ctx context.Context, config Config, found *problems) *plan {
	if config.Backend == nil {
		config.Backend = backend.State()
	}
	// Whichever middleware serves the files, sub-agents need them to pass through.
	config.Channels = slices.Concat(statefiles.Channels(config.Backend), config.Channels)
	r := &resolver{Config: config, found: found, gateable: map[string]bool{}, reach: make([]reach, len(config.Profiles)), models: map[string]bool{}}
	var copies map[string]*storage.Copy
	if r.Sealed {
		copies = r.seal(ctx, found)
		r.Graph.Name = cmp.Or(r.Graph.Name, unnamed)
		r.sender = &sender{name: r.Graph.Name, key: slices.Clone(r.SigningKey)}
	} else if r.SigningKey != nil {
		found.addf("", "SigningKey has no effect unless the agent is sealed: set Sealed, or remove it")
	}

	r.dispatcher = r.dispatch(found)
	lead := r.mainDraft()
	info := r.describe(ctx, "", lead, model.Info{})
	drafts := r.subDrafts(profile.For(info, r.Profiles...).GeneralPurpose)
	agents := r.roster(drafts)

	main := r.plan("", lead, info, agents)
	main.graph, main.description, main.identity = r.Graph, r.Description, newIdentity(r.Config, main, copies)
	if i := indexOf(main.middleware, subAgentMiddleware); i >= 0 && !isRoster(main.middleware[i]) {
		if drafts = nil; len(r.SubAgents)+len(r.CompiledSubAgents) > 0 {
			found.addf("", "a middleware replaces %s, so SubAgents and CompiledSubAgents would go unused: give them to it, or remove it", subAgentMiddleware)
		}
	}
	for _, d := range drafts {
		where, shown := fmt.Sprintf("sub-agent %q", d.Name), task.Roster(nil)
		if d.Fork {
			shown = agents
		}
		main.subAgents = append(main.subAgents, r.plan(where, d, r.describe(ctx, where, d, info), shown))
	}
	main.compiled, main.async = r.CompiledSubAgents, slices.Clone(r.AsyncSubAgents)
	r.checkGates()
	r.checkProfiles()
	return main
}

func (r *resolver) roster(drafts []draft) (agents task.Roster) {
	for _, d := range drafts {
		agents = append(agents, task.Entry{Name: d.Name, Description: d.Description, Fork: d.Fork})
	}
	for _, a := range r.CompiledSubAgents {
		agents = append(agents, task.Entry{Name: a.Name(), Description: a.Description(), Fork: a.IsFork()})
	}
	r.found.add("", agents.Validate())
	for _, a := range r.AsyncSubAgents {
		if slices.Contains(agents.Names(), a.Name) {
			r.found.addf("", "a sub-agent and an async one are both named %q: rename one", a.Name)
		}
	}
	for _, spec := range r.SubAgents {
		if spec.Fork && spec.Skills != nil {
			r.found.addf("", "sub-agent %q is a fork, which has the agent's skills: remove its Skills, or its Fork", spec.Name)
		}
	}
	return agents
}

// describe returns what is known of d's model, with the window in force.
func (r *resolver) describe(ctx context.Context, where string, d draft, inherited model.Info) model.Info {
	// It lets the other checks run once the build has failed for want of a window.
	const standInWindow = 1 << 17

	info := inherited
	if d.ownModel && d.Model != nil {
		var err error
		// With the window given, only the name is needed, and a server may be down.
		if info, err = d.Model.Describe(ctx); err != nil && (d.Window == 0 || info.Provider == "") {
			r.found.add(where, err)
		} else if d.Window == 0 && info.Window <= 0 {
			r.found.addf(where, "model %s:%s does not report its context window: set Window to its size in tokens", info.Provider, info.Name)
		}
	}
	if d.Window < 0 {
		r.found.addf(where, "Window is %d: pass a positive number of tokens, or zero to ask the model", d.Window)
	}
	info.Window = cmp.Or(max(d.Window, 0), max(info.Window, 0), standInWindow)
	return info
}

func (r *resolver) plan(where string, d draft, info model.Info, agents task.Roster) *plan {
	p := &plan{
		where: where, description: d.Description, fork: d.Fork,
		model: d.Model, info: info, profile: profile.For(info, r.Profiles...), tools: slices.Clone(d.Tools),
		backend: r.Backend, permissions: cloneRules(d.Permissions), skills: d.Skills, memory: d.memory,
		channels: r.Channels, repairs: r.Repairs,
		graph: graph.Config{Name: d.Name, RecursionLimit: d.RecursionLimit, DetectMutation: r.Graph.DetectMutation},
	}
	p.system = d.system(p.profile)
	p.middleware = p.stack(d, agents, r.found)
	if r.dispatcher != nil && (where == "" || d.Fork) {
		p.addDispatch(r.dispatcher)
	}
	r.noteReach(p)
	p.interruptOn = r.gates(p, d)
	p.middleware = without(p.middleware, p.profile.ExcludedMiddleware...)
	if r.Sealed {
		p.checkSealable(r.found)
		if p.warden = (&warden{sender: r.sender}); where != "" {
			p.warden.subAgent = d.Name
		}
	}
	return p
}

// cloneRules keeps a definition that is made later true to what was built.
func cloneRules(rules []permission.Rule) []permission.Rule {
	rules = slices.Clone(rules)
	for i, rule := range rules {
		rules[i].Operations, rules[i].Paths = slices.Clone(rule.Operations), slices.Clone(rule.Paths)
	}
	return rules
}

// gates returns the agent's InterruptOn.
func (r *resolver) gates(p *plan, d draft) map[string]react.Approval {
	gates := map[string]react.Approval{}
	for name, gate := range d.InterruptOn {
		// An agent may have only some of the tools that it inherits gates for.
		gate.Unregistered = gate.Unregistered || !d.ownGates
		gates[name] = gate
	}
	if !d.ownGates {
		for _, t := range p.allTools() {
			r.gateable[t.Name()] = true
		}
	}
	// Nobody is asked about a call that will be refused whatever they say.
	for _, name := range p.profile.ExcludedTools {
		if _, gated := gates[name]; gated || p.asksApprovalFor(name) {
			gates[name] = react.Approval{When: func(context.Context, model.ToolCall) bool { return false }, Unregistered: true}
		}
	}
	return gates
}

func (p *plan) asksApprovalFor(name string) bool {
	return slices.ContainsFunc(p.middleware, func(m react.Middleware) (asks bool) {
		if provider, ok := m.(react.ApprovalProvider); ok {
			_, asks = provider.Approvals()[name]
		}
		return asks
	})
}

func (r *resolver) checkGates() {
	for _, name := range slices.Sorted(maps.Keys(r.InterruptOn)) {
		if !r.gateable[name] && !r.InterruptOn[name].Unregistered {
			r.found.addf("", "cannot ask approval for %q, which is not a tool of the agent or of a sub-agent that inherits InterruptOn: "+
				"choose from %q, or set Unregistered for a tool that a skill or a wrapper supplies", name, slices.Sorted(maps.Keys(r.gateable)))
		}
	}
}

package react

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// parts are what middleware brings besides hooks.
type parts struct {
	tools     []*tool.Tool
	channels  []state.Channel
	subgraphs []graph.Runnable
	approvals map[string]Approval
}

// install sorts the middleware into the agent's hooks.
func (a *agent) install(list []Middleware) (p parts, problems error) {
	a.callModel, a.callTool, a.callGuarded = a.generate, a.runTool, invoke
	p.approvals = map[string]Approval{}
	names := map[string]bool{}
	for _, m := range list {
		if m == nil {
			problems = errors.Join(problems, errors.New("- a middleware is nil: remove it"))
			continue
		}
		if names[m.Name()] {
			problems = errors.Join(problems, fmt.Errorf("- two middleware are named %q: rename or remove one", m.Name()))
		}
		names[m.Name()] = true
		problems = errors.Join(problems, checkMethods(m), a.addHooks(m))
		if provider, ok := m.(ToolProvider); ok {
			p.tools = append(p.tools, provider.Tools()...)
		}
		if provider, ok := m.(ChannelProvider); ok {
			p.channels = append(p.channels, provider.Channels()...)
		}
		if provider, ok := m.(ApprovalProvider); ok {
			for name, approval := range provider.Approvals() {
				if _, taken := p.approvals[name]; taken {
					problems = errors.Join(problems, fmt.Errorf("- two middleware ask approval for %q: merge their rules", name))
				}
				p.approvals[name] = approval
			}
		}
		if screen, ok := m.(ToolScreen); ok {
			a.screens = append(a.screens, screen)
		}
		if provider, ok := m.(SubgraphProvider); ok {
			p.subgraphs = append(p.subgraphs, provider.Subgraphs()...)
		}
	}
	for _, m := range slices.Backward(list) {
		a.addGuards(m)
	}
	a.callModel = a.retrying(a.callModel)
	for _, m := range slices.Backward(list) {
		a.addWrappers(m)
	}
	return p, problems
}

func (a *agent) validate(list []Middleware) (problems error) {
	for _, m := range list {
		if validator, ok := m.(Validator); ok {
			if err := validator.Validate(a.specs); err != nil {
				problems = errors.Join(problems, fmt.Errorf("- middleware %q: %w", m.Name(), err))
			}
		}
	}
	return problems
}

// runContext returns a function that applies first, which may be nil, and then each provider.
func runContext(first func(context.Context) context.Context, list []Middleware) func(context.Context) context.Context {
	for _, m := range list {
		provider, ok := m.(ContextProvider)
		if outer := first; ok && outer != nil {
			first = func(ctx context.Context) context.Context { return provider.Context(outer(ctx)) }
		} else if ok {
			first = provider.Context
		}
	}
	return first
}

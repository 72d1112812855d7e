package deepagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/modelinfo"
	"github.com/deepstep-go/deepstep/internal/version"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// describer turns plans into a definition.
type describer struct {
	version string
	sealed  bool
	// sources are the folders of skills of all the agents.
	sources []string
	// copies holds what has been read from Config.Backend, by path, and contents every
	// file that has been hashed.
	copies   map[string]*storage.Copy
	hashes   map[*storage.Copy]map[string]string
	contents [][]byte
	// problems are what could not be described.
	problems []error
}

func (d *describer) agent(ctx context.Context, p *plan) definition.Agent {
	a := definition.Agent{
		Name: p.graph.Name, Description: p.description, Version: d.version, Deepstep: version.Deepstep(), Sealed: d.sealed, Fork: p.fork,
		Model:   definition.Model{Provider: p.info.Provider, Name: p.info.Name, Window: p.info.Window},
		Profile: p.profileChanges(), Settings: p.settings(), Permissions: p.rules(), Approvals: p.approvals(),
		Backend: storage.Describe(p.backend),
	}
	d.needName(a.Model, p.model)
	a.Middleware = d.routers(ctx, p, p.model)
	var wrapped, guarded []string
	var late []definition.Tool
	for _, m := range p.middleware {
		var declared react.Declaration
		if declarer, ok := m.(react.Declarer); ok {
			declared = declarer.Declare()
		}
		entry := d.middleware(ctx, p, m, declared)
		if a.Middleware = append(a.Middleware, entry); m.Name() == summarizationMiddleware {
			a.SummarizationModel = append(entry.Models, definition.Model{Provider: p.info.Provider, Name: p.info.Name})[0]
		}
		a.Middleware = append(a.Middleware, d.routers(ctx, p, declared.Models...)...)
		if provider, ok := m.(react.ToolProvider); ok {
			a.Tools = append(a.Tools, d.tools(p, provider.Tools(), entry.UserCode)...)
		}
		late = append(late, d.tools(p, declared.Tools, m.Name() != structuredMiddleware || entry.UserCode)...)
		// A guard has its say after every wrapper.
		if _, wraps := m.(react.ModelWrapper); wraps {
			wrapped = append(wrapped, declared.Prompt, d.files(ctx, p, m, &a))
		} else {
			guarded = append(guarded, declared.Prompt)
		}
	}
	a.Prompt = joinParagraphs(slices.Concat(texts(p.system), wrapped, guarded))
	a.Tools = withOnDemand(append(a.Tools, d.tools(p, p.tools, true)...), late)
	if p.warden != nil {
		p.warden.learn(a, p.middleware)
	}

	for _, child := range p.subAgents {
		a.SubAgents = append(a.SubAgents, d.agent(ctx, child))
	}
	for _, c := range p.compiled {
		a.SubAgents = append(a.SubAgents, definition.Agent{Name: c.Name(), Description: c.Description(), Fork: c.IsFork(), Compiled: true})
	}
	for _, sub := range p.async {
		a.SubAgents = append(a.SubAgents, definition.Agent{Name: sub.Name, Description: sub.Description, RemoteGraph: sub.Graph.ID()})
	}
	return a
}

// routers describes, as middleware, those of the models that pass requests on to others.
func (d *describer) routers(ctx context.Context, p *plan, models ...model.Model) (entries []definition.Middleware) {
	for _, m := range models {
		if router, ok := m.(interface {
			react.Middleware
			react.Declarer
		}); ok {
			declared := router.Declare()
			entries = slices.Concat(entries, []definition.Middleware{d.middleware(ctx, p, router, declared)}, d.routers(ctx, p, declared.Models...))
		}
	}
	return entries
}

func (d *describer) middleware(ctx context.Context, p *plan, m react.Middleware, declared react.Declaration) definition.Middleware {
	entry := definition.Middleware{
		Name: m.Name(), UserCode: !version.Covers(m), Version: declared.Version,
		Settings: declared.Settings, OptionalPrompts: declared.OptionalPrompts,
	}
	for _, extra := range declared.Models {
		if extra != nil {
			name := identify(ctx, extra)
			d.needName(name, extra)
			entry.Models = append(entry.Models, name)
		}
	}
	if user, ok := m.(storage.User); ok && slices.Contains(p.handAdded, m.Name()) {
		b, _ := user.Files()
		entry.Backend = storage.Describe(b)
	}
	return entry
}

// identify asks a server only if it has to.
func identify(ctx context.Context, m model.Model) definition.Model {
	info := modelinfo.Known(ctx, m)
	if info.Provider == "" || info.Name == "" {
		info, _ = m.Describe(ctx) // a model with no name is reported as such
	}
	return definition.Model{Provider: info.Provider, Name: info.Name}
}

func (d *describer) needName(name definition.Model, m model.Model) {
	if d.sealed && (name.Provider == "" || name.Name == "") {
		d.problems = append(d.problems, fmt.Errorf("a sealed agent's definition must list every model, but a %T gives no provider or no name: mend its Describe", m))
	}
}

// tools returns those that the profile leaves, as it words them.
func (d *describer) tools(p *plan, tools []*tool.Tool, userCode bool) (described []definition.Tool) {
	reworded := map[string]string{}
	if i := indexOf(p.middleware, tuningMiddleware); i >= 0 {
		reworded = p.middleware[i].(*tuning).descriptions
	}
	for _, t := range tools {
		if t == nil || t.Err() != nil {
			d.problems = append(d.problems, errors.New("a middleware declares a tool that is nil or not valid: check its Err"))
			continue
		}
		spec := t.Spec()
		if text, ok := reworded[spec.Name]; ok {
			spec.Description = text
		}
		if !slices.Contains(p.profile.ExcludedTools, spec.Name) {
			described = append(described, describeTool(spec, t, userCode))
		}
	}
	return described
}

func describeTool(spec model.ToolSpec, t *tool.Tool, userCode bool) definition.Tool {
	c := t.Contract()
	described := definition.Tool{
		Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters, UserCode: userCode,
		Version: c.Version, ReadOnly: c.ReadOnly, Idempotent: c.Idempotent, InState: c.InState, AtMostOnce: c.AtMostOnce,
		Postcondition: c.Postcondition, AskIfUnknown: c.AskIfUnknown, ReturnDirect: t.ReturnsDirect(),
	}
	if c.Timeout > 0 {
		described.Timeout = c.Timeout.String()
	}
	return described
}

// withOnDemand marks the tools that middleware hides at times, and adds those that it brings.
func withOnDemand(tools, late []definition.Tool) []definition.Tool {
	index := make(map[string]int, len(tools))
	for i, t := range tools {
		index[t.Name] = i
	}
	for _, t := range late {
		if _, known := index[t.Name]; !known {
			index[t.Name], tools = len(tools), append(tools, t)
		}
		listed := &tools[index[t.Name]]
		listed.OnDemand, listed.UserCode = true, listed.UserCode || t.UserCode
	}
	return tools
}

func texts(content model.Content) (all []string) {
	for _, block := range content {
		if block.Type == model.BlockText {
			all = append(all, block.Text)
		} else {
			all = append(all, fmt.Sprintf("[%s %s %s]", block.Type, block.MIMEType, definition.Hash(block.Data)))
		}
	}
	return all
}

func joinParagraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

func (p *plan) profileChanges() definition.Profile {
	changes := definition.Profile{
		BasePrompt: *cmp.Or(p.profile.BasePrompt, new("")), PromptSuffix: *cmp.Or(p.profile.PromptSuffix, new("")),
		ToolDescriptions: p.profile.ToolDescriptions, ExcludedTools: p.profile.ExcludedTools, ExcludedMiddleware: p.profile.ExcludedMiddleware,
	}
	for _, m := range without(p.profile.Middleware, p.profile.ExcludedMiddleware...) {
		changes.AddedMiddleware = append(changes.AddedMiddleware, m.Name())
	}
	if len(changes.ToolDescriptions) == 0 {
		changes.ToolDescriptions = nil
	}
	return changes
}

func (p *plan) settings() map[string]any {
	settings := map[string]any{"repairs": !p.repairs.Off}
	for name, n := range map[string]int{"recursion_limit": p.graph.RecursionLimit, "repair_retries": p.repairs.MaxRetries, "repair_max_repeats": p.repairs.MaxRepeats} {
		if n != 0 {
			settings[name] = n
		}
	}
	if p.identity != nil && p.graph.RecursionLimit == graph.DefaultRecursionLimit {
		delete(settings, "recursion_limit") // spelling out the default builds the same agent
	}
	return settings
}

func (p *plan) rules() (rules []definition.Permission) {
	for _, rule := range p.permissions {
		rules = append(rules, definition.Permission{
			Mode: cmp.Or(strings.ToLower(string(rule.Mode)), "allow"), Operations: words(rule.Operations), Paths: rule.Paths,
		})
	}
	return rules
}

func (p *plan) approvals() (approvals []definition.Approval) {
	gates := map[string]react.Approval{}
	for _, m := range p.middleware {
		if provider, ok := m.(react.ApprovalProvider); ok {
			maps.Copy(gates, provider.Approvals())
		}
	}
	maps.Copy(gates, p.interruptOn)
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if gate := gates[name]; !slices.Contains(p.profile.ExcludedTools, name) {
			approvals = append(approvals, definition.Approval{Name: name, Decisions: words(gate.Decisions), Conditional: gate.When != nil})
		}
	}
	return approvals
}

// words gives one spelling to a set.
func words[S ~string](set []S) (all []string) {
	for _, word := range set {
		all = append(all, strings.ToLower(string(word)))
	}
	return distinct(all)
}

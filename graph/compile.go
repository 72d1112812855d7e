package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/codec"
)

// Compile checks the graph and returns it ready to run. The error names every
// problem found, one to a line. Later changes to g do not affect the App.
func (g *StateGraph[S]) Compile(config Config) (*App[S], error) {
	c := compiler{program: &program{config: config}}
	c.compileChannels(&g.blueprint)
	c.bindView(reflect.TypeFor[S]())
	c.view.copy = func(to, from any) { *to.(*S) = *from.(*S) }
	c.compileNodes(g.nodes)
	c.compileEdges(g.edges)
	c.compileRouters(g.routers)
	c.checkDestinations()
	c.compileConfig()
	c.checkStorable()
	c.analyze()
	if len(c.problems) > 0 {
		return nil, fmt.Errorf("the graph is not valid:\n%w", errors.Join(c.problems...))
	}
	return &App[S]{program: c.program}, nil
}

type compiler struct {
	*program
	problems []error
}

func (c *compiler) problem(format string, args ...any) {
	c.problems = append(c.problems, fmt.Errorf("- "+format, args...))
}

func reserved(name string) bool { return name == "" || strings.HasPrefix(name, "__") }

func (c *compiler) compileChannels(b *blueprint) {
	c.indexOf, c.indexByName = map[*channel.Def]int{}, map[string]int{}
	for _, handle := range b.channels {
		def := channel.DefOf(handle)
		if def == nil || def.Kind == nil {
			c.problem("a channel or its reducer is the zero value: make them with packages state and reducers")
			continue
		}
		if _, listed := c.indexOf[def]; listed {
			continue
		}
		if _, taken := c.indexByName[def.Name]; taken {
			c.problem("%w", twoDefinitions(def.Name))
			continue
		}
		if reserved(def.Name) {
			c.problem(`channel name %q is empty or starts with "__": choose another`, def.Name)
		}
		if def.Lifetime == channel.Ephemeral {
			c.ephemeral = append(c.ephemeral, len(c.defs))
		}
		c.indexOf[def], c.indexByName[def.Name] = len(c.defs), len(c.defs)
		c.defs = append(c.defs, def)
	}
}

func twoDefinitions(name string) error {
	return mistake("channel %q has two definitions: declare it once and share its handle, or rename one", name)
}

func (c *compiler) compileNodes(specs []*nodeSpec) {
	var defaults nodeOptions
	applyNodeOptions(&defaults, c.config.Defaults)
	if defaults.deferred || defaults.destinations != nil || defaults.calls != nil {
		c.problem("Config.Defaults holds policies only: move Deferred, GoesTo and Calls to their nodes")
	}
	c.start = &node{name: Start}
	c.nodes = make(map[string]*node, len(specs))
	for _, spec := range specs {
		switch {
		case reserved(spec.name) || strings.ContainsAny(spec.name, ":|"):
			c.problem(`node name %q is empty, starts with "__", or holds ':' or '|': choose another`, spec.name)
		case c.nodes[spec.name] != nil:
			c.problem("node %q is added twice: rename one", spec.name)
			continue
		case spec.body == nil:
			c.problem("node %q has no function or graph: pass one", spec.name)
		}
		c.nodes[spec.name] = c.compileNode(spec, defaults.policy)
	}
	c.sorted = slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	for rank, n := range c.sorted {
		n.rank = rank
	}
}

func applyNodeOptions(to *nodeOptions, options []NodeOption) {
	for _, option := range options {
		if option.apply != nil {
			option.apply(to)
		}
	}
}

func (c *compiler) compileNode(spec *nodeSpec, defaults policy) *node {
	options := nodeOptions{policy: defaults}
	applyNodeOptions(&options, spec.options)
	n := &node{
		name:       spec.name,
		body:       spec.body,
		sendType:   spec.sendType,
		takesState: spec.sendType == nil || spec.sendType == c.view.structType,
		deferred:   options.deferred,
		policy:     options.policy,
		reach:      newReach(options.destinations),
	}
	if n.deferred && !n.takesState {
		c.problem("worker %q is Deferred, but only Sends run it, and they do not wait: remove the option", n.name)
	}
	c.checkPolicy(n)
	if child := programOf(spec.subgraph); child != nil {
		n.children = append(n.children, child)
		for _, def := range child.defs {
			if i, ok := c.indexByName[def.Name]; ok && c.defs[i] != def {
				c.problem("subgraph %q: %w", n.name, twoDefinitions(def.Name))
			}
		}
	}
	for _, called := range options.calls {
		switch child := programOf(called); {
		case child == nil:
			c.problem("node %q calls a nil graph: compile it first", n.name)
		case n.child(child.config.Name) != nil:
			c.problem("node %q calls two graphs named %q: give each its own Config.Name", n.name, child.config.Name)
		default:
			n.children = append(n.children, child)
		}
	}
	return n
}

func (c *compiler) compileConfig() {
	config := &c.config
	if config.RecursionLimit < 0 || config.MaxConcurrency < 0 {
		c.problem("Config.RecursionLimit or MaxConcurrency is negative: use a positive number, or zero for the default")
	}
	if saver := reflect.ValueOf(config.Checkpointer); saver.Kind() == reflect.Pointer && saver.IsNil() {
		c.problem("Config.Checkpointer is a nil %v: open it first, or leave the field unset", saver.Type())
	}
	if !config.Durability.valid() {
		c.problem("Config.Durability is %q: use Sync, Async or Exit", config.Durability)
	}
	if config.AsSubgraph > Unsaved {
		c.problem("Config.AsSubgraph is %d: use PerCall, PerThread or Unsaved", config.AsSubgraph)
	}
	var err error
	if c.pauses.before, err = c.nodeSet(config.PauseBefore); err != nil {
		c.problem("Config.PauseBefore: %w", err)
	}
	if c.pauses.after, err = c.nodeSet(config.PauseAfter); err != nil {
		c.problem("Config.PauseAfter: %w", err)
	}
	if config.Cache == nil {
		config.Cache = NewMemoryCache()
	}
	config.Migrations = slices.Clone(config.Migrations)
	c.checkMigrations()
}

// checkStorable finds the types that cannot be saved. If nothing here encodes the
// state, that is a problem only once a parent graph with a checkpointer calls it.
func (c *compiler) checkStorable() {
	var found []error
	check := func(what, name string, t reflect.Type) {
		if err := codec.Check(t); err != nil {
			found = append(found, fmt.Errorf("- %s %q cannot be saved: %w", what, name, err))
		}
	}
	for _, def := range c.defs {
		if def.Lifetime == channel.Untracked {
			continue
		}
		check("channel", def.Name, def.ValueType)
		if def.UpdateType != def.ValueType {
			check("a write to channel", def.Name, def.UpdateType)
		}
	}
	needed := c.config.Checkpointer != nil || c.config.DetectMutation
	for _, n := range c.sorted {
		needed = needed || n.policy.cache != nil
		if n.sendType != nil {
			check("the argument of worker", n.name, n.sendType)
		}
		for _, child := range n.children {
			if child.unstorable != nil && child.config.AsSubgraph != Unsaved {
				found = append(found, fmt.Errorf("- in the subgraph of node %q:\n%w", n.name, child.unstorable))
			}
		}
	}
	c.unstorable = errors.Join(found...)
	if needed {
		c.problems = append(c.problems, found...)
	}
}

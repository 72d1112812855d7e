package graph

import (
	"slices"
)

// source returns the node that an edge or router leaves, or nil.
func (c *compiler) source(name string) *node {
	switch n := c.nodes[name]; {
	case name == Start:
		return c.start
	case name == End:
		c.problem("an edge or router leaves End: nothing runs after it")
	case n == nil:
		c.problem("an edge or router leaves %q, which is not a node: add it, or mend the name", name)
	default:
		return n
	}
	return nil
}

// target returns the node that an edge enters, or nil for End or a mistake.
func (c *compiler) target(from []string, name string) *node {
	switch n := c.nodes[name]; {
	case name == End:
	case name == Start:
		c.problem("the edge from %q enters Start: point it at the first node instead", from)
	case n == nil:
		c.problem("the edge from %q enters %q, which is not a node: add it, or mend the name", from, name)
	case !n.takesState:
		c.problem("the edge from %q enters worker %q, which needs an argument: reach it with Send", from, name)
	default:
		return n
	}
	return nil
}

func (c *compiler) compileEdges(specs []*edgeSpec) {
	for _, spec := range specs {
		target := c.target(spec.from, spec.to)
		var edge *joinEdge
		sources := spec.from
		if spec.join {
			sources = slices.Compact(slices.Sorted(slices.Values(sources)))
			if len(sources) == 0 {
				c.problem("the join into %q has no sources: name some", spec.to)
			}
			if target != nil && c.findJoin(sources, spec.to) == nil {
				edge = &joinEdge{sources: sources, target: target}
				c.joins = append(c.joins, edge)
			}
		}
		for place, name := range sources {
			switch source := c.source(name); {
			case source == nil:
			case spec.to == End:
				source.ends = true
			case edge != nil:
				source.joins = append(source.joins, joinSource{edge: edge, place: place})
			case target != nil && !spec.join:
				source.edges = append(source.edges, target)
			}
		}
	}
}

func (c *compiler) compileRouters(specs []routerSpec) {
	for _, spec := range specs {
		if spec.body == nil {
			c.problem("the router of %q has no function: pass one", spec.from)
		}
		if len(spec.destinations) == 0 {
			spec.destinations = nil
		}
		if source := c.source(spec.from); source != nil {
			source.routers = append(source.routers, router{body: spec.body, reach: newReach(spec.destinations)})
		}
	}
}

func (c *compiler) checkDestinations() {
	for _, n := range c.withStart() {
		for _, name := range n.declared() {
			if name != End && c.nodes[name] == nil {
				c.problem("%q declares the destination %q, which is not a node: add it, or mend the name", n.name, name)
			}
		}
	}
}

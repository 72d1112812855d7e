package graph

import (
	"slices"

	graphs "github.com/dominikbraun/graph"
)

// link is a possible step from one node to another.
type link struct {
	from, to string
	// certain is true for a plain edge, and false for a join or a destination.
	certain bool
	join    bool
}

// links returns every edge, join and declared destination.
func (p *program) links() []link {
	links := make([]link, 0, len(p.sorted)+1)
	for _, n := range p.withStart() {
		for _, to := range n.edges {
			links = append(links, link{from: n.name, to: to.name, certain: true})
		}
		if n.ends {
			links = append(links, link{from: n.name, to: End, certain: true})
		}
		for _, j := range n.joins {
			links = append(links, link{from: n.name, to: j.edge.target.name, join: true})
		}
		for _, to := range n.declared() {
			if to == End || p.nodes[to] != nil {
				links = append(links, link{from: n.name, to: to})
			}
		}
	}
	return links
}

// leadsOn reports whether anything is declared to follow the node.
func (n *node) leadsOn() bool {
	return n.ends || len(n.edges)+len(n.joins)+len(n.routers) > 0
}

// roams reports whether the node is taken to lead anywhere: a router of its own
// declares nothing, or nothing at all says what follows it.
func (n *node) roams() bool {
	return slices.ContainsFunc(n.routers, func(r router) bool { return r.reach == nil }) ||
		(n.reach == nil && !n.leadsOn())
}

// outline shows a program to the graph library, which is several times faster than
// copying it into one of the library's stores. Searches need only these two methods.
type outline struct {
	graphs.Store[string, string]
	program *program
	links   []link
}

func (o outline) ListVertices() ([]string, error) {
	names := append(make([]string, 0, len(o.program.sorted)+2), Start, End)
	for _, n := range o.program.sorted {
		names = append(names, n.name)
	}
	return names, nil
}

func (o outline) ListEdges() ([]graphs.Edge[string], error) {
	edges := make([]graphs.Edge[string], len(o.links))
	for i, l := range o.links {
		edges[i].Source, edges[i].Target = l.from, l.to
	}
	return edges, nil
}

func (p *program) structure(links []link) graphs.Graph[string, string] {
	return graphs.NewWithStore(graphs.StringHash, outline{program: p, links: links}, graphs.Directed())
}

// analyze finds the nodes that no run can reach.
func (c *compiler) analyze() {
	if !c.start.leadsOn() {
		c.problem("nothing leaves Start: add an edge or a router from graph.Start")
		return
	}
	links := c.links()
	// Sends are how a worker is meant to be run, so they need no declaration.
	if slices.ContainsFunc(c.sorted, func(n *node) bool { return n.reach == nil && n.sendType == nil }) {
		for _, n := range c.sorted {
			if n.sendType != nil {
				links = append(links, link{from: Start, to: n.name})
			}
		}
	}
	reached, anywhere := make(map[string]bool, len(c.sorted)), c.start.roams()
	if err := graphs.BFS(c.structure(links), Start, func(name string) bool {
		reached[name] = true
		anywhere = anywhere || (c.nodes[name] != nil && c.nodes[name].roams())
		return anywhere
	}); err != nil {
		c.problem("%w", err)
	}
	for _, n := range c.sorted {
		if !anywhere && !reached[n.name] {
			c.problem("node %q cannot be reached: add an edge to it, or declare it with graph.GoesTo on the node that goes to it", n.name)
		}
	}
}

// EndlessCycles lists the cycles of plain edges, each as its sorted nodes. Such an
// edge always fires, so a run that enters one ends only at the recursion limit,
// an error or a pause.
func (a *App[S]) EndlessCycles() ([][]string, error) {
	p := a.program
	g := p.structure(slices.DeleteFunc(p.links(), func(l link) bool { return !l.certain }))
	components, err := graphs.StronglyConnectedComponents(g)
	components = slices.DeleteFunc(components, func(names []string) bool {
		n := p.nodes[names[0]]
		return len(names) == 1 && (n == nil || !slices.Contains(n.edges, n))
	})
	for _, names := range components {
		slices.Sort(names)
	}
	slices.SortFunc(components, slices.Compare)
	return components, err
}

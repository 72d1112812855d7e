package graph

import (
	"errors"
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
	var links []link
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

// structure returns the nodes with the links that keep accepts.
func (p *program) structure(links []link, keep func(link) bool) (graphs.Graph[string, string], error) {
	g := graphs.New(graphs.StringHash, graphs.Directed())
	err := g.AddVertex(End)
	for _, n := range p.withStart() {
		err = errors.Join(err, g.AddVertex(n.name))
	}
	for _, l := range links {
		if keep(l) {
			if added := g.AddEdge(l.from, l.to); !errors.Is(added, graphs.ErrEdgeAlreadyExists) {
				err = errors.Join(err, added)
			}
		}
	}
	return g, err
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
	g, err := c.structure(links, func(link) bool { return true })
	if err != nil {
		return // a node has the name of Start or End, which is reported already
	}
	reached, anywhere := map[string]bool{}, c.start.roams()
	if err := graphs.BFS(g, Start, func(name string) bool {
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
	g, err := p.structure(p.links(), func(l link) bool { return l.certain })
	if err != nil {
		return nil, err
	}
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

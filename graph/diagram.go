package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	graphs "github.com/dominikbraun/graph"
	"github.com/dominikbraun/graph/draw"
)

// diagram returns the names to draw, an id for each that needs no escaping, and
// the links between them.
func (p *program) diagram() (names []string, ids map[string]string, links []link) {
	links = p.links()
	for _, n := range p.withStart() {
		names = append(names, n.name)
		if !n.leadsOn() && len(n.reach) == 0 {
			links = append(links, link{from: n.name, to: End})
		}
	}
	names = append(names, End)
	ids = make(map[string]string, len(names))
	for i, name := range names {
		ids[name] = fmt.Sprintf("n%d", i)
	}
	seen := map[[2]string]bool{}
	return names, ids, slices.DeleteFunc(links, func(l link) bool {
		repeated := seen[[2]string{l.from, l.to}]
		seen[[2]string{l.from, l.to}] = true
		return repeated
	})
}

// escape writes each unusual character of name as a numeric entity.
func escape(name, entity string) string {
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _-.", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, entity, r)
		}
	}
	return escaped.String()
}

func label(name, entity string) string {
	switch name {
	case Start:
		return "start"
	case End:
		return "end"
	}
	return escape(name, entity)
}

// Mermaid returns the graph as a Mermaid flowchart. Edges are solid, joins thick,
// and declared destinations dotted. Routes that are not declared are not drawn.
func (a *App[S]) Mermaid() string {
	names, ids, links := a.program.diagram()
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	for _, name := range names {
		shape := "    %s[\"%s\"]\n"
		if name == Start || name == End {
			shape = "    %s([\"%s\"])\n"
		}
		fmt.Fprintf(&out, shape, ids[name], label(name, "#%d;"))
	}
	for _, l := range links {
		fmt.Fprintf(&out, "    %s %s %s\n", ids[l.from], l.pick("-->", "==>", "-.->"), ids[l.to])
	}
	return out.String()
}

func (l link) pick(edge, join, destination string) string {
	switch {
	case l.certain:
		return edge
	case l.join:
		return join
	}
	return destination
}

// DOT returns the graph in Graphviz's language, drawn as Mermaid draws it.
func (a *App[S]) DOT() (string, error) {
	names, ids, links := a.program.diagram()
	g := graphs.New(graphs.StringHash, graphs.Directed())
	var err error
	for _, name := range names {
		err = errors.Join(err, g.AddVertex(ids[name], graphs.VertexAttribute("label", label(name, "&#%d;"))))
	}
	for _, l := range links {
		err = errors.Join(err, g.AddEdge(ids[l.from], ids[l.to], graphs.EdgeAttribute("style", l.pick("solid", "bold", "dotted"))))
	}
	var out strings.Builder
	if err = errors.Join(err, draw.DOT(g, &out)); err != nil {
		return "", err
	}
	// The library writes one statement to a line, in map order.
	lines := slices.DeleteFunc(strings.Split(out.String(), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	slices.Sort(lines[1 : len(lines)-1])
	return strings.Join(lines, "\n") + "\n", nil
}

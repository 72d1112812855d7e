package graph

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// program is a compiled graph without its Go types. It never changes.
type program struct {
	config Config

	defs []*channel.Def
	// indexOf and indexByName give a channel's place in defs.
	indexOf     map[*channel.Def]int
	indexByName map[string]int
	ephemeral   []int
	view        viewType

	start *node
	nodes map[string]*node
	// sorted holds the nodes by name, which is their write order.
	sorted []*node
	joins  []*joinEdge
	pauses pauses

	// unstorable says why the graph cannot be given a checkpointer, if it cannot.
	unstorable error
}

type node struct {
	name string
	// rank is the node's place in program.sorted.
	rank int
	// body is nil for Start, and for a stored node that the graph no longer has.
	body     body
	sendType reflect.Type
	// takesState is false for a worker that only Sends can run.
	takesState bool
	deferred   bool
	policy     policy
	children   []*program

	edges []*node
	// ends is true if an edge leads to End.
	ends    bool
	joins   []joinSource
	routers []router
	reach   reach
}

type router struct {
	body  body
	reach reach
}

// reach is the set of declared destinations. Nil allows any.
type reach map[string]bool

func (r reach) allows(name string) bool { return r == nil || r[name] }

type joinEdge struct {
	// sources are sorted.
	sources []string
	target  *node
}

type joinSource struct {
	edge  *joinEdge
	place int
}

// pauses are the static ones.
type pauses struct{ before, after map[*node]bool }

// Runnable is an *App of any state type.
type Runnable interface{ untyped() *program }

func programOf(r Runnable) *program {
	if r == nil {
		return nil
	}
	return r.untyped()
}

func (n *node) child(name string) *program {
	for _, child := range n.children {
		if child.config.Name == name {
			return child
		}
	}
	return nil
}

func newReach(destinations []string) reach {
	if destinations == nil {
		return nil
	}
	r := make(reach, len(destinations))
	for _, name := range destinations {
		r[name] = true
	}
	return r
}

func (p *program) findJoin(sources []string, target string) *joinEdge {
	if len(sources) == 0 {
		return nil
	}
	first := p.nodes[sources[0]]
	if sources[0] == Start {
		first = p.start
	}
	if first == nil {
		return nil
	}
	for _, j := range first.joins {
		if j.edge.target.name == target && slices.Equal(j.edge.sources, sources) {
			return j.edge
		}
	}
	return nil
}

func (p *program) withStart() []*node { return append([]*node{p.start}, p.sorted...) }

// declared returns the sorted destinations that a node and its routers declare.
func (n *node) declared() []string {
	names := slices.Collect(maps.Keys(n.reach))
	for _, r := range n.routers {
		names = slices.AppendSeq(names, maps.Keys(r.reach))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *program) nodeSet(names []string) (map[*node]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	set := map[*node]bool{}
	var unknown []string
	for _, name := range names {
		if p.nodes[name] == nil {
			unknown = append(unknown, name)
		}
		set[p.nodes[name]] = true
	}
	if unknown != nil {
		return nil, fmt.Errorf("the graph has no node %q: mend the name", unknown)
	}
	return set, nil
}

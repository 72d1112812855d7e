package graph

import (
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/state"
)

// Layout is what a graph is made of, for drawing it and describing its state.
type Layout struct {
	// Nodes are sorted, and leave out Start and End.
	Nodes []string
	// Edges are those that Mermaid draws.
	Edges []Edge
	// Subgraphs holds the graphs that each node is declared to run.
	Subgraphs map[string][]Untyped
	// Channels leaves out those that are untracked.
	Channels []ChannelType
}

// Edge is a possible step from one node to another.
type Edge struct {
	From, To string
	// Conditional is true for a declared destination, and false for an edge or a join.
	Conditional bool
}

// ChannelType describes a channel.
type ChannelType struct {
	Name          string
	Value, Update reflect.Type
	Hidden        state.Hide
}

// Layout describes the graph.
func (u Untyped) Layout() Layout {
	layout := Layout{Subgraphs: map[string][]Untyped{}}
	for _, n := range u.program.sorted {
		layout.Nodes = append(layout.Nodes, n.name)
		for _, child := range n.children {
			layout.Subgraphs[n.name] = append(layout.Subgraphs[n.name], Untyped{App: &App[struct{}]{child}, Unmarshal: u.Unmarshal})
		}
	}
	_, _, links := u.program.diagram()
	for _, l := range links {
		layout.Edges = append(layout.Edges, Edge{From: l.from, To: l.to, Conditional: !l.certain && !l.join})
	}
	for _, def := range u.program.defs {
		c := ChannelType{Name: def.Name, Value: def.ValueType, Update: def.UpdateType}
		if def.NoInput {
			c.Hidden |= state.NoInput
		}
		if def.NoOutput {
			c.Hidden |= state.NoOutput
		}
		if def.Lifetime != channel.Untracked {
			layout.Channels = append(layout.Channels, c)
		}
	}
	return layout
}

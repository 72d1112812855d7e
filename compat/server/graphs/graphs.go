// Package graphs holds what a server must serve for the checks in compat/server. Its
// model is scripted, and it keeps nothing in the process, so any number of machines can
// serve it together.
package graphs

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/stream"
)

// All returns the graphs, for server.Config.Graphs. They use the given store.
func All(ctx context.Context, items *store.Store) (map[string]graph.Runnable, error) {
	agent, agentErr := newAgent(ctx, items)
	essay, essayErr := newEssay(items)
	return map[string]graph.Runnable{"agent": agent, "essay": essay}, errors.Join(agentErr, essayErr)
}

type essay struct {
	Topic string   `json:"topic"`
	Notes []string `json:"notes"`
}

var (
	topic = state.Value[string]("topic")
	notes = state.Reduce("notes", reducers.Append[string]())
)

// newEssay returns a graph without a model: "draft", and then the subgraph "review",
// whose node "ask" pauses for a string.
func newEssay(items *store.Store) (*graph.App[essay], error) {
	inner := graph.New[essay](topic, notes)
	inner.AddNode("ask", func(ctx context.Context, s essay) (graph.Command, error) {
		verdict, err := graph.Interrupt[string](ctx, "Is "+s.Topic+" good?")
		return graph.Update(notes.Write([]string{verdict})), err
	})
	inner.AddEdge(graph.Start, "ask")
	review, err := inner.Compile(graph.Config{Name: "review"})
	if err != nil {
		return nil, err
	}

	g := graph.New[essay](topic, notes)
	g.AddNode("draft", func(ctx context.Context, s essay) (graph.Command, error) {
		stream.Emit(ctx, map[string]string{"name": "progress", "payload": "drafting"})
		return graph.Update(notes.Write([]string{"on " + s.Topic})), nil
	})
	g.AddSubgraph("review", review)
	g.AddEdge(graph.Start, "draft")
	g.AddEdge("draft", "review")
	return g.Compile(graph.Config{Store: items})
}

package main

import (
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

type review struct {
	Draft string   `json:"draft"`
	Notes []string `json:"notes"`
}

// newReview has two parallel checks, a subgraph, a question and a loop.
func newReview(saver checkpoint.Saver) (*graph.App[review], error) {
	draft, notes := state.Value[string]("draft"), state.Reduce("notes", reducers.Append[string]())
	ticket := state.Value[int64]("ticket")
	note := func(text string) func(context.Context, review) (graph.Command, error) {
		return func(context.Context, review) (graph.Command, error) {
			return graph.Update(notes.Write([]string{text})), nil
		}
	}
	inner := graph.New[review](draft, notes)
	inner.AddNode("sources", note("sources checked"))
	inner.AddEdge(graph.Start, "sources")
	facts, err := inner.Compile(graph.Config{Name: "facts"})
	if err != nil {
		return nil, err
	}
	g := graph.New[review](draft, notes, ticket)
	g.AddNode("write", note("written"))
	g.AddNode("spelling", note("spelling checked"))
	g.AddSubgraph("facts", facts)
	g.AddNode("ask", func(ctx context.Context, s review) (graph.Command, error) {
		if ok, err := graph.Interrupt[bool](ctx, "Publish "+s.Draft+"?"); ok || err != nil {
			return graph.Goto(graph.End), err
		}
		return graph.Goto("write"), nil
	}, graph.GoesTo("write", graph.End))
	g.AddEdge(graph.Start, "write")
	for _, check := range []string{"spelling", "facts"} {
		g.AddEdge("write", check)
		g.AddEdge(check, "ask")
	}
	return g.Compile(graph.Config{Name: "review", Checkpointer: saver})
}

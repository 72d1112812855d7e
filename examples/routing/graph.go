package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

type desk struct {
	Messages []model.Message `json:"messages"`
	Tried    []string        `json:"tried"`
}

func (d desk) request() string { return d.Messages[len(d.Messages)-1].Text() }

var tried = state.Reduce("tried", reducers.Append[string]())

// The ways to answer, cheapest first. Only the agent has tools, so no lower rung can
// act without the agent's approvals.
var ladder = []string{"code", "direct", "retrieval", "agent"}

func build(ctx context.Context, small, large model.Model) (*graph.App[desk], error) {
	router, err := routing.New(routing.Config{Large: large, Small: small})
	if err != nil {
		return nil, err
	}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model: router, SystemPrompt: "You work at a shop's help desk.", Tools: shopTools,
		InterruptOn: map[string]react.Approval{"refund": {}},
	})
	if err != nil {
		return nil, err
	}

	g := graph.New[desk](react.Messages, tried)
	g.AddNode("triage", func(ctx context.Context, d desk) (graph.Command, error) {
		name, err := triage(ctx, small, d.request())
		return climbTo(name), err
	}, graph.GoesTo(ladder...))
	for i, answer := range []answerer{byCode, directly(small), byRetrieval(small)} {
		g.AddNode(ladder[i], rung(answer, ladder[i+1]), graph.GoesTo(ladder[i+1], graph.End))
	}
	g.AddSubgraph("agent", agent)
	g.AddEdge(graph.Start, "triage")

	// One budget covers the triage, every rung, and the agent with its sub-agents.
	limits := budget.Limits{Tokens: 50_000, ModelCalls: 20, Time: 5 * time.Minute}
	return g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory(), Context: limits.Context})
}

func climbTo(name string) graph.Command { return graph.Update(tried.Write([]string{name})).Goto(name) }

// An answerer returns "" when it is unsure.
type answerer func(ctx context.Context, request string) (string, error)

func rung(answer answerer, above string) func(context.Context, desk) (graph.Command, error) {
	return func(ctx context.Context, d desk) (graph.Command, error) {
		text, err := answer(ctx, d.request())
		if err != nil || text == "" {
			return climbTo(above), err
		}
		return graph.Update(react.Messages.Write([]model.Message{model.Assistant(text)})).Goto(graph.End), nil
	}
}

const triagePrompt = `Sort a request to a shop's help desk. Reply with one word:
direct, for small talk or general knowledge;
retrieval, for a question about the shop's rules;
agent, for anything that needs an order looked up or changed, or if you are unsure.`

// triage picks the first rung. A reply that names none means the top.
func triage(ctx context.Context, m model.Model, request string) (string, error) {
	if whereIsOrder.MatchString(request) {
		return "code", nil
	}
	word, err := ask(ctx, m, triagePrompt, request)
	if word = strings.ToLower(strings.Trim(word, ".*")); !slices.Contains(ladder, word) {
		word = "agent"
	}
	return word, err
}

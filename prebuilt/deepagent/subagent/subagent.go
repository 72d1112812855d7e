// Package subagent gives an agent the tool task, which hands a job to another agent
// with a conversation of its own.
//
// A sub-agent is a subgraph under the namespace "tools:<id>". Its events carry its
// name as Graph and the id of the task call as Cause. Its pauses reach the caller,
// and a resume continues it where it stopped.
package subagent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Agent is a compiled graph that can take a job.
type Agent struct {
	name, description string
	graph             graph.Runnable
	run               func(context.Context, graph.Command, ...graph.Option) (state.Values, error)
}

// Of makes a sub-agent of any graph that has the channel react.Messages, under the
// graph's own name. The description tells the parent's model what it is good for.
//
// The graph gets the job as its only message. It shares every other channel that
// the parent has too, except the to-do list and private ones.
func Of[S any](app *graph.App[S], description string) Agent {
	if app == nil {
		return Agent{}
	}
	return Agent{name: app.Name(), description: description, graph: app,
		run: func(ctx context.Context, input graph.Command, opts ...graph.Option) (state.Values, error) {
			result, err := app.Invoke(ctx, input, opts...)
			return result.Values, err
		}}
}

// Name returns the name by which a model chooses the sub-agent.
func (a Agent) Name() string { return a.name }

type delegation struct {
	agents []Agent
	task   *tool.Tool
}

type taskArgs struct {
	Description  string `json:"description" jsonschema:"The whole job. The sub-agent sees nothing else, so give the paths, facts and limits it needs, and ask for findings, evidence and open questions."`
	SubagentType string `json:"subagent_type" jsonschema:"The name of a sub-agent."`
}

// Middleware returns the middleware, named "SubAgentMiddleware", that offers task.
func Middleware(agents ...Agent) (react.Middleware, error) {
	if len(agents) == 0 {
		return nil, errors.New("there are no sub-agents: pass some, or leave the middleware out")
	}
	d := &delegation{}
	description := "Hand a job to a sub-agent and get back only its answer, which saves your context. Calls in one turn run in parallel. Sub-agents:"
	for _, a := range agents {
		switch {
		case a.graph == nil || a.name == "":
			return nil, errors.New("a sub-agent has no graph or no name: compile it with a graph.Config.Name")
		case a.description == "":
			return nil, fmt.Errorf("sub-agent %q has no description: say what it is good for", a.name)
		case slices.Contains(d.names(), a.name):
			return nil, fmt.Errorf("two sub-agents are named %q: rename one", a.name)
		}
		d.agents = append(d.agents, a)
		description += fmt.Sprintf("\n- %s: %s", a.name, a.description)
	}
	d.task = tool.New("task", description, d.delegate)
	return d, nil
}

func (*delegation) Name() string          { return "SubAgentMiddleware" }
func (d *delegation) Tools() []*tool.Tool { return []*tool.Tool{d.task} }

func (d *delegation) Subgraphs() (graphs []graph.Runnable) {
	for _, a := range d.agents {
		graphs = append(graphs, a.graph)
	}
	return graphs
}

func (d *delegation) names() (names []string) {
	for _, a := range d.agents {
		names = append(names, a.name)
	}
	return names
}

func (d *delegation) delegate(ctx context.Context, args taskArgs) (string, error) {
	i := slices.IndexFunc(d.agents, func(a Agent) bool { return a.name == args.SubagentType })
	if i < 0 {
		return "", fmt.Errorf("there is no sub-agent named %.64q; use one of: %s", args.SubagentType, strings.Join(d.names(), ", "))
	}
	if strings.TrimSpace(args.Description) == "" {
		return "", errors.New("the description is empty; say what the sub-agent is to do")
	}
	a := d.agents[i]
	values, err := a.run(ctx, react.Say(args.Description), graph.ShareState(react.Messages, middleware.Todos), graph.Cause(tool.CallID(ctx)))
	if err != nil {
		return "", a.explain(err)
	}
	messages, err := react.Messages.From(values)
	if err != nil {
		return "", a.explain(err)
	}
	if answer := (react.State{Messages: messages}).Answer(); answer != "" {
		return answer, nil
	}
	return "", fmt.Errorf("sub-agent %s ended without saying anything", a.name)
}

// explain tells the parent's model of a job that was too large, which it can split.
// Any other failure fails the run, so that a resume continues the sub-agent.
func (a Agent) explain(err error) error {
	const advice = "its changes to the thread's state were dropped; give it a smaller job"
	if limit, ok := errors.AsType[*graph.RecursionError](err); ok {
		return fmt.Errorf("sub-agent %s reached its limit of %d steps, and %s", a.name, limit.Limit, advice)
	}
	if _, ok := errors.AsType[*model.OverflowError](err); ok {
		return fmt.Errorf("sub-agent %s filled its context window, and %s", a.name, advice)
	}
	return tool.Fatal(fmt.Errorf("sub-agent %q: %w", a.name, err))
}

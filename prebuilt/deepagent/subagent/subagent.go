// Package subagent gives an agent the tool task, which hands a job to another agent
// with a conversation of its own.
//
// A sub-agent is a subgraph under the namespace "tools:<task id>". Its events carry its
// name as Graph and the id of the task call as Cause. Its pauses reach the caller,
// and a resume continues it where it stopped.
package subagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/state"
)

// Agent is a compiled graph that can take a job.
type Agent struct {
	name, description string
	fork              bool
	graph             graph.Runnable
	run               runner
	// config is nil for a graph that cannot be built again.
	config *react.Config
	err    error
}

type runner func(context.Context, graph.Command, ...graph.Option) (state.Values, error)

// Of makes a sub-agent of any graph that has the channel react.Messages, under the
// graph's own name. The description tells the parent's model what it is good for.
//
// The graph gets the job as its only message. It shares every other channel that the
// parent has too, except private ones and those of the to-do list, skills, memory,
// rubrics and structured output. Its answer is its structured.Response, or else its
// last words.
func Of[S any](app *graph.App[S], description string) Agent {
	if app == nil {
		return Agent{err: errors.New("its graph is nil: pass a compiled one")}
	}
	return Agent{name: app.Name(), description: description, graph: app,
		run: func(ctx context.Context, input graph.Command, opts ...graph.Option) (state.Values, error) {
			result, err := app.Invoke(ctx, input, opts...)
			return result.Values, err
		}}
}

// New builds an agent of the given name, and makes a sub-agent of it as Of does. Leave
// config.Graph.Name empty. Only such a sub-agent can be asked for a reply in a schema;
// see WithResponseSchema. Err reports any mistake.
func New(name, description string, config react.Config) Agent {
	if config.Graph.Name != "" && config.Graph.Name != name {
		return Agent{name: name, description: description, err: fmt.Errorf("its Graph.Name is %q: leave that empty, since a sub-agent has one name", config.Graph.Name)}
	}
	config.Graph.Name = name
	// With these, its graph can also read the state of a call that has a schema.
	config.Channels = slices.Concat(config.Channels, new(structured.Output[any]).Channels())
	config.Middleware, config.Tools = slices.Clone(config.Middleware), slices.Clone(config.Tools)
	app, err := react.New(config)
	if err != nil {
		return Agent{name: name, description: description, err: err}
	}
	a := Of(app, description)
	a.config = &config
	return a
}

// Err returns what is wrong with the sub-agent, or nil. An agent refuses to be built with
// such a sub-agent.
func (a Agent) Err() error { return a.err }

// Fork returns the sub-agent as one that starts from its parent's conversation, as
// summarized and less the reply that calls it, followed by the job.
func (a Agent) Fork() Agent {
	a.fork = true
	return a
}

// Name returns the name by which a model chooses the sub-agent.
func (a Agent) Name() string { return a.name }

// Description returns what the model is told of the sub-agent.
func (a Agent) Description() string { return a.description }

// IsFork reports whether the sub-agent was made by Fork.
func (a Agent) IsFork() bool { return a.fork }

type schemaKey struct{}

// WithResponseSchema returns a context in which a call of task answers with JSON that
// fits schema, in place of any structured output of the sub-agent's own. Pass it to
// the next handler in a tool wrapper, and again when the call resumes.
//
// The call fails with an error result if the schema is unusable, or the sub-agent was
// made by Of. The schema does not reach that sub-agent's own calls of task.
func WithResponseSchema(ctx context.Context, schema json.RawMessage) context.Context {
	return context.WithValue(ctx, schemaKey{}, schema)
}

// answeringIn builds the agent again for one schema. That costs far less than the
// model call that follows, so nothing is cached.
func (a Agent) answeringIn(schema json.RawMessage) (runner, error) {
	if a.config == nil {
		return nil, errors.New("it is a compiled graph, whose way of answering is fixed; ask without a schema, or choose another")
	}
	output := structured.FromSchema(schema, structured.Config{})
	if err := output.Err(); err != nil {
		return nil, fmt.Errorf("the schema is unusable: %w", err)
	}
	config := *a.config
	others := slices.DeleteFunc(slices.Clone(config.Middleware), func(m react.Middleware) bool { return m.Name() == output.Name() })
	config.Middleware = slices.Insert(others, 0, react.Middleware(output))
	app, err := react.New(config)
	return Of(app, a.description).run, err
}

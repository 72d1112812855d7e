package deepagent

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const asyncMiddleware = "AsyncSubAgentMiddleware"

// dispatch returns the middleware for the async sub-agents, or nil.
func (c *Config) dispatch(found *problems) react.Middleware {
	if len(c.AsyncSubAgents) == 0 {
		return nil
	}
	if indexOf(c.Middleware, asyncMiddleware) >= 0 {
		found.addf("", "a middleware replaces %s, so AsyncSubAgents would go unused: give them to it, or remove it", asyncMiddleware)
		return nil
	}
	return found.valid("", async.Middleware(c.AsyncSubAgents...))
}

// addDispatch puts m beside delegation.
func (p *plan) addDispatch(m react.Middleware) {
	if p.fork {
		var shown refusedDispatch
		for _, t := range m.(react.ToolProvider).Tools() {
			shown = append(shown, tool.FromSchema(t.Spec(), func(ctx context.Context, _ json.RawMessage) (model.Content, error) {
				_, err := refuseToDelegate(ctx, task.Args{})
				return nil, err
			}, tool.InState()))
		}
		m = shown
	}
	p.middleware = slices.Insert(p.middleware, max(indexOf(p.middleware, offloadMiddleware), 0), m)
}

// refusedDispatch is to the async tools what roster is to task.
type refusedDispatch []*tool.Tool

func (refusedDispatch) Name() string          { return asyncMiddleware }
func (r refusedDispatch) Tools() []*tool.Tool { return r }

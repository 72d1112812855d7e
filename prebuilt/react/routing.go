package react

import (
	"context"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// directive is what a node's hooks tell its router. Routers decide, rather than the
// nodes, so that a state update made as one of the nodes leads on as the node would.
type directive struct {
	jump string
	// approved holds the seal of each approved call, by the call's id.
	approved map[string]string
}

var directives = state.Untracked[directive]("agent_directive", state.Private)

// directed reports whether the agent's nodes can have anything to tell their routers.
func (a *agent) directed() bool {
	return len(a.beforeAgent)+len(a.beforeModel)+len(a.afterModel)+len(a.afterAgent)+len(a.gates) > 0
}

// router chooses what follows a node.
type router struct {
	*agent
	worker graph.Worker[toolJob]
	// end is where a run goes when the loop is over.
	end string
}

func (a *agent) wire(g *graph.StateGraph[State], subgraphs []graph.Runnable) {
	r := &router{agent: a, end: graph.End}
	if len(a.afterAgent) > 0 {
		r.end = nodeAfterAgent
		// It waits, in case one tool of a turn returns directly and another fails.
		g.AddNode(nodeAfterAgent, entering(a, nodeAfterAgent, a.afterAgent.node), graph.Deferred())
		g.AddRouter(nodeAfterAgent, r.afterHooks(graph.End, graph.End), NodeModel, NodeTools, graph.End)
	}
	first := NodeModel
	if len(a.beforeAgent) > 0 {
		first = nodeBeforeAgent
		g.AddNode(nodeBeforeAgent, entering(a, nodeBeforeAgent, a.beforeAgent.node))
		g.AddRouter(nodeBeforeAgent, r.afterHooks(NodeModel, r.end), NodeModel, NodeTools, r.end)
	}
	g.AddRouter(graph.Start, entering(a, graph.Start, func(ctx context.Context, s State) (graph.Command, error) {
		repairs, err := pairResults(ctx, s.Messages)
		if err != nil {
			return graph.Command{}, err
		}
		forget, err := forgetRefusals(ctx)
		return graph.Update(append(repairs, forget...)...).Goto(first), err
	}), first)

	g.AddNode(NodeModel, entering(a, NodeModel, a.modelNode))
	g.AddRouter(NodeModel, r.afterHooks("", r.end), NodeModel, NodeTools, r.end)

	// A router here would have each parallel task copy the conversation.
	options := []graph.NodeOption{graph.Calls(subgraphs...)}
	if len(subgraphs) > 0 {
		// A retry from Graph.Defaults would start a sub-agent afresh, and so repeat its actions.
		options = append(options, graph.Retry(graph.RetryPolicy{MaxAttempts: 1}))
	}
	if a.anyDirect {
		options = append(options, graph.GoesTo(NodeModel, r.end))
	} else {
		g.AddEdge(NodeTools, NodeModel)
	}
	r.worker = graph.AddWorker(g, NodeTools, entering(a, NodeTools, r.toolsNode), options...)
}

// node is the body of a node that only runs hooks.
func (p phase) node(ctx context.Context, _ State) (graph.Command, error) {
	jump, err := p.run(ctx)
	return graph.Update(directives.Write(directive{jump: jump})), err
}

// afterHooks returns a router that follows a jump, or else goes to fallback. With no
// fallback, the last reply decides.
func (r *router) afterHooks(fallback, end string) func(context.Context, State) (graph.Command, error) {
	toModel, toEnd := graph.Goto(NodeModel), graph.Goto(end)
	return func(ctx context.Context, s State) (graph.Command, error) {
		d, err := directives.Read(ctx)
		if err != nil {
			return graph.Command{}, err
		}
		if d.jump == "" {
			d.jump = fallback
		}
		t := lastTurn(s.Messages)
		switch {
		case d.jump == graph.End, d.jump == "" && len(t.reply.ToolCalls) == 0:
			return toEnd, nil
		case d.jump == NodeModel:
			return toModel, nil
		}
		if id, err := unstarted.Read(ctx); err != nil || id != "" {
			return graph.Update(unstarted.Write("")).And(r.dispatch(t, d.approved)), err
		}
		return r.dispatch(t, d.approved), nil
	}
}

// dispatch starts the turn's unanswered calls, or with none goes to the model.
func (r *router) dispatch(t turn, approved map[string]string) graph.Command {
	// A hook or a state update may have written the reply by hand.
	if calls, changed := withIDs(t.reply.ToolCalls); changed {
		reply := *t.reply
		reply.ToolCalls = calls
		return graph.Update(add(reply)).And(r.dispatch(turn{reply: &reply, after: t.after}, approved))
	}
	if calls := t.unanswered(); len(calls) > 0 {
		return r.worker.Send(r.jobs(calls, approved)...)
	}
	return graph.Goto(NodeModel)
}

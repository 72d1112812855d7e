package react

import (
	"context"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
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
		g.AddNode(nodeAfterAgent, a.afterAgent.node, graph.Deferred())
		g.AddRouter(nodeAfterAgent, r.afterHooks(graph.End, graph.End), NodeModel, NodeTools, graph.End)
	}
	first := NodeModel
	if len(a.beforeAgent) > 0 {
		first = nodeBeforeAgent
		g.AddNode(nodeBeforeAgent, a.beforeAgent.node)
		g.AddRouter(nodeBeforeAgent, r.afterHooks(NodeModel, r.end), NodeModel, NodeTools, r.end)
	}
	g.AddRouter(graph.Start, func(_ context.Context, s State) (graph.Command, error) {
		return graph.Update(repair(s.Messages)...).Goto(first), nil
	}, first)

	g.AddNode(NodeModel, a.modelNode)
	g.AddRouter(NodeModel, r.afterHooks("", r.end), NodeModel, NodeTools, r.end)

	// A router here would have each parallel task copy the conversation.
	options := []graph.NodeOption{graph.Calls(subgraphs...)}
	if a.anyDirect {
		options = append(options, graph.GoesTo(NodeModel, r.end))
	} else {
		g.AddEdge(NodeTools, NodeModel)
	}
	r.worker = graph.AddWorker(g, NodeTools, r.toolsNode, options...)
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
		if jobs := r.jobs(t.unanswered(), d.approved); len(jobs) > 0 {
			return r.worker.Send(jobs...), nil
		}
		return toModel, nil
	}
}

// turn is a reply with the messages that follow it.
type turn struct {
	reply *model.Message
	after []model.Message
}

var noReply model.Message

func lastTurn(messages []model.Message) turn {
	for i := len(messages) - 1; i >= 0; i-- {
		if messages[i].Role == model.RoleAssistant {
			return turn{reply: &messages[i], after: messages[i+1:]}
		}
	}
	return turn{reply: &noReply}
}

// result returns the message that answers the call, or nil.
func (t turn) result(call model.ToolCall) *model.Message {
	for i := range t.after {
		if m := &t.after[i]; m.Role == model.RoleTool && m.ToolCallID == call.ID {
			return m
		}
	}
	return nil
}

func (t turn) unanswered() []model.ToolCall {
	if len(t.after) == 0 {
		return t.reply.ToolCalls
	}
	return slices.DeleteFunc(slices.Clone(t.reply.ToolCalls), func(call model.ToolCall) bool { return t.result(call) != nil })
}

// toolJob is the input of a tools task: calls of the last reply, to run in order.
type toolJob struct {
	Calls []string `json:"calls"`
	// Approved holds the seals of those that a person has approved.
	Approved []string `json:"approved,omitempty"`
}

// jobs gives each call a task of its own, except that calls which clash share one,
// along with the calls between them, so that results stay in call order.
func (a *agent) jobs(calls []model.ToolCall, approved map[string]string) []toolJob {
	jobs := make([]toolJob, 0, len(calls))
	// starts[j] is the index of the first call of jobs[j].
	var starts []int
	var accesses []access
	for i, call := range calls {
		job := toolJob{Calls: []string{call.ID}}
		if seal, ok := approved[call.ID]; ok {
			job.Approved = []string{seal}
		}
		if len(calls) > 1 {
			var own access
			if t := a.tools[call.Name]; t != nil {
				own.resource, own.writes = t.Touches(call.Args)
			}
			start := i
			for clash := slices.IndexFunc(accesses, own.clashes); clash >= 0 && start > clash; {
				last := len(jobs) - 1
				job = toolJob{Calls: append(jobs[last].Calls, job.Calls...), Approved: append(jobs[last].Approved, job.Approved...)}
				start, jobs, starts = starts[last], jobs[:last], starts[:last]
			}
			starts, accesses = append(starts, start), append(accesses, own)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// access is what a call touches.
type access struct {
	resource string
	writes   bool
}

func (a access) clashes(b access) bool {
	return a.resource != "" && b.resource != "" && (a.writes || b.writes) &&
		(contains(a.resource, b.resource) || contains(b.resource, a.resource))
}

func contains(outer, inner string) bool {
	rest, ok := strings.CutPrefix(inner, strings.TrimSuffix(outer, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// request is an open question, with the agent that asks it.
type request struct {
	stream.Interrupt
	Agent string `json:"agent"`
	// job is what a sub-agent was told to do, which tells it from its siblings.
	job string
	// actions is empty for a question that is no approval.
	actions []react.ActionRequest
	// files is the agent's channel of that name.
	files json.RawMessage
}

func (r request) asker() string {
	if r.job != "" {
		return fmt.Sprintf("Sub-agent %s, working on %q,", r.Agent, clip(r.job, 60))
	}
	return "Agent " + cmp.Or(r.Agent, "with no name")
}

// pendingRequests reads a thread's open questions. It needs no model.
func pendingRequests(ctx context.Context, saver checkpoint.Saver, thread string) ([]request, error) {
	view, err := threads.Inspect(ctx, saver, state.Ref{Thread: thread})
	if err != nil {
		return nil, err
	}
	return requestsOf(ctx, saver, view)
}

func requestsOf(ctx context.Context, saver checkpoint.Saver, view threads.View) ([]request, error) {
	var requests []request
	for _, task := range view.Tasks {
		if len(task.Interrupts) == 0 {
			continue
		}
		// A task lists its subgraphs' questions too, but they know who asks.
		var nested []request
		for _, ref := range task.Children {
			child, err := threads.Inspect(ctx, saver, ref)
			if err != nil {
				return nil, err
			}
			asked, err := requestsOf(ctx, saver, child)
			if err != nil {
				return nil, err
			}
			nested = append(nested, asked...)
		}
		for _, interrupt := range task.Interrupts {
			if i := slices.IndexFunc(nested, func(r request) bool { return r.ID == interrupt.ID }); i >= 0 {
				requests = append(requests, nested[i])
			} else {
				requests = append(requests, newRequest(view, interrupt))
			}
		}
	}
	return requests, nil
}

func newRequest(view threads.View, interrupt stream.Interrupt) request {
	r := request{Interrupt: interrupt, Agent: view.Graph, files: view.Values[backend.Files.Name()]}
	var approval react.ApprovalRequest
	if interrupt.Decode(&approval) == nil {
		r.actions = approval.Actions
	}
	if messages := conversation(view.Values["messages"]); view.Ref.Namespace != "" && len(messages) > 0 {
		r.job = messages[0].Text()
	}
	return r
}

// conversation returns nil unless value is a list of messages.
func conversation(value json.RawMessage) (messages []model.Message) {
	if json.Unmarshal(value, &messages) != nil || slices.ContainsFunc(messages, func(m model.Message) bool {
		return !slices.Contains([]model.Role{model.RoleSystem, model.RoleUser, model.RoleAssistant, model.RoleTool}, m.Role)
	}) {
		return nil
	}
	return messages
}

func showRequests(text *progress.Text, requests []request) {
	for _, r := range requests {
		if len(r.actions) == 0 {
			text.Print("\nQuestion %s: %s", r.ID, r.Value)
		}
		for _, action := range r.actions {
			text.Request(r.asker(), action.Action, progress.Change{})
		}
	}
}

// answer gathers a decision on every call of every request. It reports false as soon
// as decide does.
func answer(requests []request, decide func(request, react.Action) (react.Decision, bool)) (answers []graph.Option, ok bool) {
	for _, r := range requests {
		decisions := make([]react.Decision, len(r.actions))
		for i, action := range r.actions {
			if decisions[i], ok = decide(r, action.Action); !ok {
				return nil, false
			}
		}
		answers = append(answers, graph.AnswerTo(r.ID, react.Decide(decisions...)))
	}
	return answers, true
}

package routing

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/modelinfo"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// ErrDeclined means that a person refused to let a request leave the machine.
var ErrDeclined = errors.New("a person refused to send the request to the remote model")

// Action names the one action in the react.ApprovalRequest of an escalation. Its
// arguments are an [Outgoing].
const Action = "send_to_remote_model"

// Outgoing is what a request will carry to a remote model. The adapter adds its own
// settings and credentials, and a sealed agent the headers that name it.
type Outgoing struct {
	// Model is "provider:name".
	Model       string           `json:"model"`
	System      model.Content    `json:"system,omitempty"`
	Messages    []model.Message  `json:"messages"`
	Tools       []model.ToolSpec `json:"tools,omitempty"`
	ToolChoice  string           `json:"tool_choice,omitempty"`
	MaxTokens   int              `json:"max_tokens,omitempty"`
	Temperature *float64         `json:"temperature,omitempty"`
	Format      json.RawMessage  `json:"format,omitempty"`
	// Headers has names only, since a value may be a secret and this is saved.
	Headers []string `json:"headers,omitempty"`
}

// AskFirst returns a model that pauses the run before each request, and sends it to
// remote only if a person approves exactly that request. It may stand wherever a model
// does, such as in a fallback or a summarizer. A refusal gives ErrDeclined.
//
// The pause is a react.ApprovalRequest; answer with react.Approve or react.Reject.
func AskFirst(remote model.Model) model.Model {
	if _, gated := remote.(askFirst); gated || remote == nil {
		return remote
	}
	return askFirst{remote}
}

type askFirst struct{ remote model.Model }

func (askFirst) Name() string { return "AskFirst" }

// Declare makes the approval a part of the agent's definition.
func (a askFirst) Declare() react.Declaration {
	return react.Declaration{Models: []model.Model{a.remote}}
}

func (a askFirst) Describe(ctx context.Context) (model.Info, error) { return a.remote.Describe(ctx) }

func (a askFirst) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	return a.escalate(ctx, req, generating(emit))
}

func (a askFirst) RouteChat(ctx context.Context, req model.Request) (model.Message, error) {
	return a.escalate(ctx, req, model.Chat)
}

func (a askFirst) escalate(ctx context.Context, req model.Request, send sender) (model.Message, error) {
	if task, _ := graph.Info(ctx); task.Thread == "" {
		return unanswered(), tool.Fatal(graph.Permanent(fmt.Errorf("a remote model needs approval, but nobody could resume the run: %w", graph.ErrNoCheckpointer)))
	}
	shown := a.outgoing(ctx, req)
	args, err := json.Marshal(shown)
	if err != nil {
		return unanswered(), fmt.Errorf("show the request for approval: %w", err)
	}
	question := react.ApprovalRequest{
		Actions: []react.ActionRequest{{
			Action:      react.Action{Name: Action, Args: args},
			Description: fmt.Sprintf("This will leave the machine for %s (messages: %d, tools: %d, bytes: %d).", shown.Model, len(shown.Messages), len(shown.Tools), len(args)),
		}},
		Reviews: []react.ReviewConfig{{ActionName: Action, AllowedDecisions: allowed}},
	}
	// The effects are named by the content, so an answer cannot apply to any other.
	name := fmt.Sprintf("escalation_%x", sha256.Sum256(args))
	for {
		if err := ask(ctx, name, question); err != nil {
			return unanswered(), err
		}
		var reply model.Message
		var failure error
		// A failure is saved too, as no reply: it has used up its approval.
		saved, err := graph.Effect(ctx, name+" sent", func(ctx context.Context, _ graph.Attempt) (*model.Message, error) {
			if reply, failure = send(ctx, a.remote, req); failure == nil {
				return &reply, nil
			} else if react.Halts(ctx, failure) {
				return nil, failure
			}
			return nil, nil
		})
		switch {
		case failure != nil:
			return reply, failure
		case err != nil:
			return unanswered(), err
		case saved != nil:
			return *saved, nil
		}
	}
}

var allowed = []react.DecisionType{react.DecisionApprove, react.DecisionReject}

func checkAnswer(answer react.ApprovalAnswer) error {
	if d := answer.Decisions; len(d) != 1 || d[0] != react.Approve() && d[0] != react.Reject(d[0].Message) {
		return fmt.Errorf("send one decision, from %q; only a rejection takes a message", allowed)
	}
	return nil
}

// ask returns nil once a person has approved.
func ask(ctx context.Context, name string, question react.ApprovalRequest) error {
	// As a decision on a call, it is one that a replay must come to again.
	note := func(verdict react.DecisionType) {
		observe.Note(ctx, observe.Decision{Policy: "escalation", Verdict: string(verdict), Tool: Action, CallID: name})
	}
	decision, err := graph.Effect(ctx, name, func(ctx context.Context, _ graph.Attempt) (react.Decision, error) {
		answer, err := graph.Interrupt(ctx, question, checkAnswer)
		if err != nil {
			return react.Decision{}, err
		}
		note(answer.Decisions[0].Type)
		return answer.Decisions[0], nil
	})
	switch {
	case errors.Is(err, graph.ErrPaused):
		note("asked")
		return err
	case err != nil:
		return tool.Fatal(err)
	case decision.Type == react.DecisionApprove:
		return nil
	case decision.Message != "":
		return graph.Permanent(fmt.Errorf("%w: %s", ErrDeclined, decision.Message))
	}
	return graph.Permanent(ErrDeclined)
}

func (a askFirst) outgoing(ctx context.Context, req model.Request) Outgoing {
	info := modelinfo.Known(ctx, a.remote)
	out := Outgoing{
		Model: info.Provider + ":" + info.Name, System: req.System, Tools: req.Tools, ToolChoice: req.ToolChoice,
		MaxTokens: req.MaxTokens, Temperature: req.Temperature, Format: req.Format, Headers: slices.Sorted(maps.Keys(req.Headers)),
	}
	for message := range req.Conversation() {
		// No provider is sent these, and a message made for this request has a new id each time.
		message.ID, message.Usage = "", nil
		out.Messages = append(out.Messages, message)
	}
	return out
}

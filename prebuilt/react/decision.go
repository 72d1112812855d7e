package react

import "encoding/json"

// ApprovalRequest is the payload of an approval's interrupt. Its two lists line up.
// Answer it with Decide.
type ApprovalRequest struct {
	Actions []ActionRequest `json:"action_requests"`
	Reviews []ReviewConfig  `json:"review_configs"`
}

// Action is a tool call without its id.
type Action struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

// ActionRequest is a call that waits for a decision.
type ActionRequest struct {
	Action
	Description string `json:"description"`
}

// ReviewConfig says what may be decided about a call.
type ReviewConfig struct {
	ActionName       string          `json:"action_name"`
	AllowedDecisions []DecisionType  `json:"allowed_decisions"`
	ArgsSchema       json.RawMessage `json:"args_schema,omitempty"`
}

// DecisionType is what a person does with a call.
type DecisionType string

// The decisions; see the functions Approve, Edit, Reject and Respond.
const (
	DecisionApprove DecisionType = "approve"
	DecisionEdit    DecisionType = "edit"
	DecisionReject  DecisionType = "reject"
	DecisionRespond DecisionType = "respond"
)

// Decision is a person's verdict on one call.
type Decision struct {
	Type         DecisionType `json:"type"`
	Message      string       `json:"message,omitempty"`
	EditedAction *Action      `json:"edited_action,omitempty"`
}

// ApprovalAnswer answers an ApprovalRequest.
type ApprovalAnswer struct {
	Decisions []Decision `json:"decisions"`
}

// Decide returns the answer to pass to graph.Answer or graph.AnswerTo. It takes one
// decision for each action requested, in order.
func Decide(decisions ...Decision) ApprovalAnswer { return ApprovalAnswer{Decisions: decisions} }

// Approve lets the call run.
func Approve() Decision { return Decision{Type: DecisionApprove} }

// Edit runs another call in its place, and changes the model's reply to match.
func Edit(name string, args json.RawMessage) Decision {
	return Decision{Type: DecisionEdit, EditedAction: &Action{Name: name, Args: args}}
}

// Reject refuses the call. The model gets an error result, with the reason if there
// is one.
func Reject(reason string) Decision { return Decision{Type: DecisionReject, Message: reason} }

// Respond answers the call with text, without running it.
func Respond(text string) Decision { return Decision{Type: DecisionRespond, Message: text} }

// Package trajectory tells what an agent did on a thread, and checks that today's agent
// would do the same.
//
// [Record] makes runs note, in their thread, what checkpoints cannot tell. [Load] joins
// those notes with the checkpoints into a [Trajectory], which can be saved as JSON,
// written out for fine-tuning, or given to [Replay] and [Check].
//
// A hash here is the first 8 bytes of a SHA-256, in hex. Fields marked "content" are
// empty unless content was asked for.
package trajectory

import (
	"encoding/json"
	"time"

	"github.com/deepstep-go/deepstep/model"
)

// formatVersion is that of a Trajectory's JSON.
const formatVersion = 1

// Trajectory is the recorded runs of one thread.
type Trajectory struct {
	Version int    `json:"version"`
	Thread  string `json:"thread_id"`
	// RootThread is the thread that this one descends from by copying, or else itself.
	RootThread string `json:"root_thread_id"`
	// Definition is the digest of the deep agent that ran last.
	Definition string `json:"definition_digest,omitempty"`
	HasContent bool   `json:"has_content"`
	// Altered says what else, if anything, has changed the thread. It rules out a replay.
	Altered string `json:"altered,omitempty"`
	Runs    []Run  `json:"runs"`
	// Schemas gives, for each Request.Tools, the hash of each tool's spec by name.
	Schemas map[string]map[string]string `json:"tool_schemas,omitempty"`
	// Prompts gives the text of each Request.Prompt (content, and only if recorded).
	Prompts map[string]string `json:"prompts,omitempty"`
	// Conversations has the agent's and each sub-agent's, as they stand now (content).
	Conversations []Conversation `json:"conversations,omitempty"`
}

// Run is one call of Invoke or Resume.
type Run struct {
	Started    time.Time `json:"started_at"`
	Seconds    float64   `json:"seconds,omitempty"`
	Resumed    bool      `json:"resumed,omitempty"`
	Definition string    `json:"definition_digest,omitempty"`
	Input      []Write   `json:"input,omitempty"`
	Ended      Status    `json:"ended"`
	// Cause is the middleware that stopped the run, or the class of its error.
	Cause string `json:"cause,omitempty"`
	// Error is the error's text (content, and only if recorded).
	Error string `json:"error,omitempty"`
	// Events are in the order in which they ended.
	Events []Event `json:"events"`
}

// Write is a part of a run's input.
type Write struct {
	Channel   string `json:"channel"`
	Overwrite bool   `json:"overwrite,omitempty"`
	// Messages has, if Value is messages, the id of each or else its hash.
	Messages []string        `json:"messages,omitempty"`
	Value    json.RawMessage `json:"value,omitempty"` // content
}

// Status is how a run or a call ended.
type Status string

// The ways to end. A call that fails without stopping its task is Errored.
const (
	Finished  Status = "finished"
	Errored   Status = "error"
	Paused    Status = "paused"
	Stopped   Status = "stopped" // by a middleware, such as a limit
	Refused   Status = "refused" // by the model or by a person
	Cancelled Status = "cancelled"
	Failed    Status = "failed"
	Crashed   Status = "crashed"
	Running   Status = "running"
)

// Kind says what an Event is.
type Kind string

// The kinds of event.
const (
	KindModel        Kind = "model"        // a model call, with the Calls that it proposed
	KindTool         Kind = "tool"         // the result of one of those, or of a program's call
	KindDecision     Kind = "decision"     // the Verdict of a Policy
	KindVerification Kind = "verification" // the Verdict of a postcondition
	KindQuestion     Kind = "question"     // an interrupt, with any answer as its Value
	KindAgent        Kind = "agent"        // a sub-agent's run
	KindValue        Kind = "value"        // a time or random Value, which a replay needs again
)

// Event is one thing that happened. Its Kind says which fields are set.
type Event struct {
	Kind Kind `json:"kind"`
	// Agent is empty for the main agent. For a sub-agent it is the ids of the calls that
	// lead to it, each after a slash.
	Agent   string    `json:"agent,omitempty"`
	Started time.Time `json:"started_at"`
	Seconds float64   `json:"seconds,omitempty"`
	// Name is that of the model, tool, sub-agent or value.
	Name   string `json:"name,omitempty"`
	CallID string `json:"call_id,omitempty"`

	Request *Request     `json:"request,omitempty"`
	ReplyID string       `json:"reply_id,omitempty"`
	Usage   *model.Usage `json:"usage,omitempty"`
	// Calls are those that a model proposed, or the one that a tool event answers.
	Calls    []Call               `json:"calls,omitempty"`
	Stop     model.StopReason     `json:"stop_reason,omitempty"`
	Overflow *model.OverflowError `json:"overflow,omitempty"`

	Policy  string `json:"policy,omitempty"`
	Verdict string `json:"verdict,omitempty"`

	// Result is the reply, or the result as the model got it.
	Result
	// Outputs are what tools' functions returned for the call, before middleware had it.
	// A call that was refused has none.
	Outputs []Output        `json:"outputs,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	// Detail is the text of an error, or what a check saw (content, and only if recorded).
	Detail string `json:"detail,omitempty"`
}

// Request holds the hashes of a model request's parts.
type Request struct {
	// Purpose is empty for a turn, and else a word such as "summary".
	Purpose string `json:"purpose,omitempty"`
	Prompt  string `json:"prompt"`
	Tools   string `json:"tools"`
	// Messages covers the reply's required format too.
	Messages string `json:"messages"`
}

// Call is a tool call.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Hash string `json:"hash"`
	// Arguments is the model's own text, byte for byte (content).
	Arguments string `json:"arguments,omitempty"`
	Malformed bool   `json:"malformed,omitempty"`
}

// Result is what some work gave.
type Result struct {
	Status Status `json:"status,omitempty"`
	// Cause is the class of an error, such as "timeout" or "outcome_unknown".
	Cause string `json:"cause,omitempty"`
	// Curable means that the error was one that a retry might get past.
	Curable bool          `json:"curable,omitempty"`
	Hash    string        `json:"hash,omitempty"`
	Content model.Content `json:"content,omitempty"` // content
	// Missing means that content was asked for, but was neither recorded nor checkpointed.
	Missing bool `json:"content_missing,omitempty"`
}

// Output is what one run of a tool's function returned. Its Content is left out if its
// Hash is that of the event.
type Output struct {
	Tool    string `json:"tool"`
	Version string `json:"version,omitempty"`
	// Arguments is the hash of those that the function got.
	Arguments string `json:"arguments_hash"`
	Result
}

// Conversation is the messages of one agent, with the prompt and tools of its last turn.
type Conversation struct {
	Agent string `json:"agent,omitempty"`
	// Prompt is a key of Trajectory.Prompts, or empty if there was no system prompt.
	Prompt   string           `json:"prompt,omitempty"`
	Tools    []model.ToolSpec `json:"tools,omitempty"`
	Messages []model.Message  `json:"messages"`
}

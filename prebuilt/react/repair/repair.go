// Package repair holds the settings, events and errors of the repairs that every
// agent makes for a small model, unless Config.Off is set:
//
//   - A tool call that was written as text becomes a call: [Recovered].
//   - A name or an argument that is plainly a near miss is put right: [Adjusted].
//   - An empty reply, or a call that cannot be parsed, is asked for again: [Retried].
//   - A model that goes round in circles is warned, and then stopped: [Warned].
//
// The events are the data of the stream mode stream.Custom. Under stream.Mute they
// leave out the reply's text and arguments.
package repair

import (
	"errors"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Config bounds the repairs. The zero Config has them on, with the default limits.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Off turns all of them off.
	Off bool
	// MaxRetries is how many more times the model is asked for one reply. The default is
	// 2, and a negative number means none.
	MaxRetries int
	// MaxRepeats is how many times in a row the same calls may give the same results.
	// The model is warned after half as many, and stopped if it asks for one more. The
	// default is 5, the least is 2, and a negative number means no limit.
	MaxRepeats int
}

// ErrEmptyReply means that the model gave neither text nor a call, on every try.
var ErrEmptyReply = errors.New("the model's reply was empty")

// LoopError means that the model went on repeating itself after it was warned. Its
// last reply was dropped. A resume asks it again, and a message from the user starts
// the count afresh.
type LoopError struct {
	// Tools names the calls of one round, in order.
	Tools []string
	// Repeats is how many rounds gave the same results.
	Repeats int
}

// Error names the calls and the remedy.
func (e *LoopError) Error() string {
	return fmt.Sprintf("the model is stuck: it has called %s %d times in a row with the same arguments and results; "+
		"tell it how to go on, or if it is polling, raise Repairs.MaxRepeats", strings.Join(e.Tools, ", "), e.Repeats)
}

// Retryable tells graph.Retry that the model has had its chances.
func (*LoopError) Retryable() bool { return false }

// Recovered reports calls that were written as text. The text has been streamed by
// now, and is not in the stored reply, so a display should take it back.
type Recovered struct {
	// Type is "repair_recovered".
	Type      string `json:"type"`
	MessageID string `json:"message_id"`
	// Text is the end of the reply, from which Calls were read.
	Text  string           `json:"text"`
	Calls []model.ToolCall `json:"tool_calls"`
}

// Adjusted reports a call that will not run exactly as it was sent and streamed.
type Adjusted struct {
	// Type is "repair_adjusted".
	Type      string `json:"type"`
	MessageID string `json:"message_id"`
	// Call is the call as it is stored.
	Call model.ToolCall `json:"tool_call"`
	// Changes has a short sentence for each change.
	Changes []string `json:"changes"`
}

// Retried reports a reply that was given up, before the model is asked again. It is
// not stored, so a display should take back the chunks that have its id.
type Retried struct {
	// Type is "repair_retried".
	Type      string `json:"type"`
	MessageID string `json:"message_id"`
	// Attempt counts the replies given up in this turn, from 1.
	Attempt int `json:"attempt"`
	// Cause is the text of the error that the reply would have been.
	Cause string `json:"cause"`
	// Usage is what the reply cost, if the provider said.
	Usage *model.Usage `json:"usage_metadata,omitempty"`
}

// Warned reports that the model is being told to stop repeating itself.
type Warned struct {
	// Type is "repair_warned".
	Type string `json:"type"`
	// Tools and Repeats are as in LoopError.
	Tools   []string `json:"tools"`
	Repeats int      `json:"repeats"`
}

// String words the event for a person. Like the others, it may hold a model's text.
func (e Recovered) String() string {
	names := make([]string, len(e.Calls))
	for i, call := range e.Calls {
		names[i] = call.Name
	}
	return "read text as a call of " + strings.Join(names, ", ")
}

// String words the event for a person.
func (e Adjusted) String() string { return e.Call.Name + ": " + strings.Join(e.Changes, "; ") }

// String words the event for a person.
func (e Retried) String() string { return "asking again: " + e.Cause }

// String words the event for a person.
func (e Warned) String() string {
	return fmt.Sprintf("warned the model: %s gave the same results %d times", strings.Join(e.Tools, ", "), e.Repeats)
}

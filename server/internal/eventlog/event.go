// Package eventlog records what the runs of a thread do, in one numbered sequence from
// which every streaming protocol is rendered.
//
// An event that reports saved work reaches a reader only once it is stored itself. The
// others, tokens above all, reach readers in the same process at once, and are stored
// a little later, but always before the next checkpoint. So a crash loses only events
// of work that runs again, and their numbers are never used again.
package eventlog

import (
	"encoding/json"

	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Event is one thing that happened in a run. It is read-only.
type Event struct {
	// Seq rises through the thread, with a leap at each attempt. It is below 2^53.
	Seq  int64 `json:"seq"`
	Kind Kind  `json:"k"`
	// Time is in Unix milliseconds.
	Time      int64            `json:"t"`
	Namespace stream.Namespace `json:"-"`
	// Node and Step say which task the event is about, if any.
	Node string `json:"n,omitempty"`
	Step int    `json:"s,omitempty"`
	// Data is described with each Kind. Values and writes in it have their wire shape.
	Data json.RawMessage `json:"d,omitempty"`
	// Changes lead to the namespace's state at this event. Readers use State instead.
	Changes []Change `json:"c,omitempty"`

	// Run, Graph and Cause are filled in by the reader: the run's id, the name of the
	// namespace's graph, and the id of the tool call that started it, if any.
	Run, Graph, Cause string `json:"-"`
	// State is the namespace's state, for a reader that asked for states. It is valid
	// until the next event, and is up to date at a Values, TaskStart or Checkpoint.
	State *State `json:"-"`
}

// stored is an Event in a batch.
type stored struct {
	Event
	Path []string `json:"ns,omitempty"`
}

// Kind says what an event is, and what its Data holds.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	// Idle is never stored. A reader yields it before each wait, so twice a second at least.
	Idle Kind = iota
	// RunStart holds a Start. It opens each attempt at a run.
	RunStart
	// RunEnd holds a queue.Outcome. For a run that never started, its Seq is zero.
	RunEnd
	// SubgraphStart and SubgraphEnd hold a Subgraph.
	SubgraphStart
	SubgraphEnd
	// Values says that State is to be shown. It holds the []stream.Interrupt of a task
	// that has just paused, or nothing.
	Values
	// Update holds {node: writes}.
	Update
	// Pause holds a []stream.Interrupt, which is empty for a static pause.
	Pause
	// Chunk holds a model.Chunk.
	Chunk
	// Reply holds the model.Message that earlier chunks were pieces of. It comes when
	// their task ends, and not at all if that paused, failed or did not write it.
	Reply
	// Message holds a model.Message that did not come in pieces.
	Message
	// Custom holds what a node emitted.
	Custom
	// TaskStart and TaskEnd hold a Task.
	TaskStart
	TaskEnd
	// Checkpoint holds a Saved, whose values are State.
	Checkpoint
	// ToolStart and ToolEnd hold a Tool. A call that pauses or is cancelled has no end,
	// and starts again when it is resumed.
	ToolStart
	ToolEnd
	// Undo holds what a rollback needs. It is never shown to a client.
	Undo
)

// firm reports whether the event tells of saved work, and so must not be lost or repeated.
func (k Kind) firm() bool {
	return k != Chunk && k != Custom && k != TaskStart && k != ToolStart && k != ToolEnd && k != SubgraphStart
}

// Start opens an attempt.
type Start struct {
	Run       string `json:"run"`
	Assistant string `json:"assistant"`
	// GraphID is what the server calls the graph, and Name what the graph calls itself.
	GraphID string `json:"graph"`
	Name    string `json:"name,omitempty"`
	// Again is true if an earlier attempt was cut off.
	Again bool `json:"again,omitempty"`
	// Answers is the run's.
	Answers []string `json:"answers,omitempty"`
	// Base, if set, is the checkpoint whose values the first Changes apply to.
	Base state.Ref `json:"base,omitzero"`
}

// Subgraph describes a call of a subgraph or a sub-agent.
type Subgraph struct {
	Name  string `json:"name,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Again is true if an earlier attempt at the run has started it already.
	Again bool `json:"again,omitempty"`
	// Status is, at the end, "completed", "failed" or "interrupted".
	Status string `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Task describes a task that starts or ends.
type Task struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is a Send's argument. Without one, the task's input is State.
	Input    json.RawMessage `json:"input,omitempty"`
	Triggers []string        `json:"triggers,omitempty"`

	Result     json.RawMessage    `json:"result,omitempty"`
	Error      string             `json:"error,omitempty"`
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
}

// Saved describes a checkpoint.
type Saved struct {
	Ref      state.Ref        `json:"ref"`
	Parent   state.Ref        `json:"parent,omitzero"`
	Metadata stream.Metadata  `json:"metadata"`
	Tasks    []stream.TaskRef `json:"tasks"`
}

// Tool describes a tool call that starts or ends.
type Tool struct {
	CallID string          `json:"id"`
	Name   string          `json:"name"`
	Input  json.RawMessage `json:"input,omitempty"`
	// Task is the id of the task that makes the call.
	Task string `json:"task,omitempty"`
	// Output is the result, as a langchain.Message. Error is the text of one that failed.
	Output json.RawMessage `json:"output,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Decode returns an event's Data as the type that its Kind names.
func Decode[T any](e Event) (data T, err error) {
	if len(e.Data) > 0 {
		err = json.Unmarshal(e.Data, &data)
	}
	return data, err
}

// attemptBits is how many low bits of a Seq count within an attempt.
const attemptBits = 28

// Before returns the number just below those of the thread's nth attempt.
func Before(attempt int64) int64 { return attempt << attemptBits }

// Attempt returns which of the thread's attempts an event belongs to.
func Attempt(seq int64) int64 { return seq >> attemptBits }

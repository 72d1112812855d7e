package stream

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/deepstep-go/deepstep/state"
)

const interruptKey = "__interrupt__"

// Interrupt is a question that a paused task asks.
type Interrupt struct {
	// ID is the same every time that this question is asked at this checkpoint.
	ID string `json:"id"`
	// Value is the payload given to graph.Interrupt, as JSON.
	Value json.RawMessage `json:"value"`
}

// Decode stores the payload in the value that into points to.
func (i Interrupt) Decode(into any) error {
	if err := json.Unmarshal(i.Value, into); err != nil {
		return fmt.Errorf("decode the payload of interrupt %s: %w", i.ID, err)
	}
	return nil
}

// State is the whole state, with the interrupts of a task that has just paused.
type State struct {
	Values     state.Values
	Interrupts []Interrupt
}

// MarshalJSON encodes the values as an object, with any interrupts under
// "__interrupt__".
func (s State) MarshalJSON() ([]byte, error) {
	object := maps.Collect(s.Values.All())
	if len(s.Interrupts) > 0 {
		object[interruptKey] = s.Interrupts
	}
	return json.Marshal(object)
}

// Update is what a finished task wrote.
type Update struct {
	Node   string
	Writes state.Writes
	// Cached is true if the task did not run now: its result was saved by an
	// earlier call, or came from the cache.
	Cached bool
}

// MarshalJSON encodes the update as {node: writes}.
func (u Update) MarshalJSON() ([]byte, error) {
	object := map[string]any{u.Node: u.Writes}
	if u.Cached {
		object["__metadata__"] = map[string]bool{"cached": true}
	}
	return json.Marshal(object)
}

// Pause says that a task, or the whole graph, has paused. A static pause has no
// interrupts.
type Pause struct{ Interrupts []Interrupt }

// MarshalJSON encodes the pause as {"__interrupt__": interrupts}.
func (p Pause) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{interruptKey: append([]Interrupt{}, p.Interrupts...)})
}

// TaskStart says that a task is about to run.
type TaskStart struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is a Send's argument, or else the state.Values of the step.
	Input any `json:"input"`
	// Triggers are the nodes that scheduled the task.
	Triggers []string `json:"triggers"`
}

// TaskEnd says that a task has finished, failed or paused.
type TaskEnd struct {
	ID         string       `json:"id"`
	Name       string       `json:"name"`
	Result     state.Writes `json:"result"`
	Error      string       `json:"error,omitempty"`
	Interrupts []Interrupt  `json:"interrupts,omitempty"`
}

// Checkpoint is the state that a step left.
type Checkpoint struct {
	Ref state.Ref `json:"config"`
	// Parent is zero for a first checkpoint.
	Parent   state.Ref    `json:"parent_config,omitzero"`
	Values   state.Values `json:"values"`
	Metadata Metadata     `json:"metadata"`
	// Next names the node of each task that is to run, and Tasks gives their ids.
	Next  []string  `json:"next"`
	Tasks []TaskRef `json:"tasks"`
}

// TaskRef identifies a task.
type TaskRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Source says what made a checkpoint.
type Source string

// The sources of a checkpoint.
const (
	SourceInput  Source = "input"  // new input, not yet applied
	SourceLoop   Source = "loop"   // a superstep, or the applying of input
	SourceUpdate Source = "update" // a state update
	SourceFork   Source = "fork"   // the start of a replay
)

// Metadata describes a checkpoint.
type Metadata struct {
	Source Source `json:"source"`
	// Step is -1 for a thread's first checkpoint, and one more than its parent's
	// for every other.
	Step int `json:"step"`
	// Parents gives, for a subgraph, the checkpoint id of each ancestor namespace.
	Parents map[string]string `json:"parents,omitempty"`
	// Caller is what the call that made the checkpoint gave to graph.Metadata.
	Caller map[string]any `json:"caller,omitempty"`
}

// Trace wraps an event of the Tasks or Checkpoints mode.
type Trace struct {
	Step      int       `json:"step"`
	Timestamp time.Time `json:"timestamp"`
	// Type is "task", "task_result" or "checkpoint".
	Type string `json:"type"`
	// Payload is a TaskStart, a TaskEnd or a Checkpoint.
	Payload any `json:"payload"`
}

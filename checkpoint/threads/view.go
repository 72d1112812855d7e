package threads

import (
	"encoding/json"
	"time"

	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// View is a checkpoint as it was saved, with its values as JSON.
type View struct {
	Ref state.Ref `json:"config"`
	// Parent is the nearest ancestor that is not pruned, or zero if there is none.
	Parent  state.Ref `json:"parent_config,omitzero"`
	Created time.Time `json:"created_at"`
	// Graph is the name of the graph that saved the checkpoint.
	Graph    string          `json:"graph,omitempty"`
	Metadata stream.Metadata `json:"metadata"`

	// Values has every channel that holds something, hidden ones too.
	Values map[string]json.RawMessage `json:"values"`
	// Changed lists, by channel name, how Values differs from those of Parent.
	Changed []Change `json:"changed"`
	// Unapplied lists the writes that are saved but that no reducer has applied
	// yet. A graph's own snapshot applies them; Values cannot.
	Unapplied []Update `json:"unapplied,omitempty"`

	// Next names the node of each task that has yet to run.
	Next  []string `json:"next"`
	Tasks []Task   `json:"tasks"`
	// Paused is true if the thread stopped here at an interrupt or a static pause.
	Paused bool `json:"paused"`
	// Interrupts are the open questions of all tasks.
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
}

// Change names a channel that a step changed.
type Change struct {
	Channel string `json:"channel"`
	// Keys are, for a map or a struct, those that were set or removed.
	Keys []string `json:"keys,omitempty"`
}

// Task is a task of the step after a checkpoint. Its progress is known only at
// the newest checkpoint of a namespace.
type Task struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is a Send's argument.
	Input      json.RawMessage    `json:"input,omitempty"`
	Done       bool               `json:"done"`
	Error      string             `json:"error,omitempty"`
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
	// Children address the subgraphs that the task has run.
	Children []state.Ref `json:"children,omitempty"`
}

// Update is a write that has not been applied.
type Update struct {
	// Kind says what the write waits for: "input" of a call, the "result" of a
	// task whose step is unfinished, writes "kept" by an unfinished task or its
	// "partial" result, an update given with a "resume", or a subgraph's write
	// that is "owed" to its parent.
	Kind string `json:"kind"`
	// Task is the id of the task that made the write, if that is known.
	Task      string          `json:"task_id,omitempty"`
	Channel   string          `json:"channel"`
	Value     json.RawMessage `json:"value"`
	Overwrite bool            `json:"overwrite,omitempty"`
}

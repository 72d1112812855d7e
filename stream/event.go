// Package stream holds the events of a running graph, and lets a node add its own.
package stream

import (
	"encoding/json"
	"strings"
)

// Mode is a kind of event. A caller chooses the modes that it wants.
type Mode string

// The modes, with the types of their events' Data.
const (
	// Values gives a State after input, at the start of a resume, after each
	// step that wrote something, and for each task that pauses.
	Values Mode = "values"
	// Updates gives an Update as each task finishes, and a Pause for each task
	// that pauses and for a static pause.
	Updates Mode = "updates"
	// Messages gives a model.Chunk for each piece of a reply as it is written,
	// and a model.Message for each new message that did not arrive in pieces.
	Messages Mode = "messages"
	// Custom gives whatever a node passes to Emit.
	Custom Mode = "custom"
	// Tasks gives a TaskStart and a TaskEnd for each task.
	Tasks Mode = "tasks"
	// Checkpoints gives a Checkpoint for each one saved.
	Checkpoints Mode = "checkpoints"
	// Debug gives the events of Tasks and Checkpoints, each in a Trace.
	Debug Mode = "debug"
)

// Event is one thing that happened in a run. Its Data is read-only.
type Event struct {
	Mode Mode `json:"mode"`
	// Namespace locates the graph that the event comes from.
	Namespace Namespace `json:"ns"`
	// Graph is that graph's name. For an agent it is the agent's name.
	Graph string `json:"graph,omitempty"`
	// Cause is the label given to that graph's run by whoever started it. For a
	// sub-agent it is the id of the tool call.
	Cause string `json:"cause,omitempty"`
	// Node is the node whose task the event is about, if any.
	Node string `json:"node,omitempty"`
	Step int    `json:"step"`
	Data any    `json:"data"`
}

// Namespace is the path from the root graph, whose namespace is empty, to a
// subgraph's run. A segment is "node:taskid". If a task runs several subgraphs,
// one more segment tells them apart.
type Namespace []string

// String joins the segments with "|".
func (n Namespace) String() string { return strings.Join(n, "|") }

// MarshalJSON encodes the namespace as a list, also when it is empty.
func (n Namespace) MarshalJSON() ([]byte, error) {
	return json.Marshal(append([]string{}, n...))
}

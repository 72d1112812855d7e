// Package journal is the storage format of a thread: what its records say, how
// they are written, and how a checkpoint is rebuilt from them. It needs none of
// the user's types. docs/format.md describes the format.
package journal

import (
	"strconv"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/stream"
)

// Checkpoint is the record of one step: what changed, and what runs next.
type Checkpoint struct {
	Seq int64 `json:"-"`
	// Parent is zero for a first checkpoint. In a Position it is never a pruned one.
	Parent int64 `json:"p,omitempty"`
	// Base is zero if this checkpoint holds whole values, and so is its own base.
	// Otherwise no record that replay needs is numbered below it.
	Base int64 `json:"b,omitempty"`
	Step int   `json:"s,omitempty"`
	// Source is empty for stream.SourceLoop.
	Source stream.Source `json:"o,omitempty"`
	// Time is in nanoseconds since 1970.
	Time int64 `json:"t"`
	// Frame is nil when it is the parent's.
	Frame   *Frame   `json:"f,omitempty"`
	Changes []Change `json:"c,omitempty"`
	// Owed encodes the Updates that this step adds to those that a subgraph will
	// hand to its parent. If OwedPatched, it is a patch on the data of Changes.
	Owed        []byte `json:"w,omitempty"`
	OwedPatched bool   `json:"W,omitempty"`
	// OwedAnew stands for a pruned input checkpoint, which voided what was owed.
	OwedAnew bool `json:"A,omitempty"`
	// Pruned marks a record that is no longer in the history, and stays only
	// because values are built on it.
	Pruned bool `json:"x,omitempty"`

	Next []Task `json:"n,omitempty"`
	// Waiting are the deferred nodes that have been triggered.
	Waiting []string `json:"d,omitempty"`
	Joins   []Join   `json:"j,omitempty"`
	// Ran are the nodes of the last step.
	Ran []string `json:"r,omitempty"`
	// Held means that a static pause stopped the run here.
	Held bool `json:"h,omitempty"`
}

// ID returns the checkpoint id that users see.
func ID(seq int64) string { return strconv.FormatInt(seq, 10) }

// Origin returns the checkpoint's source.
func (c *Checkpoint) Origin() stream.Source {
	if c.Source == "" {
		return stream.SourceLoop
	}
	return c.Source
}

// TaskID returns the id of the task at the given place in Next.
func (c *Checkpoint) TaskID(namespace string, place int) string {
	if place < len(c.Next) && c.Next[place].ID != "" {
		return c.Next[place].ID
	}
	return ids.Derived(namespace, c.Seq, c.Time, int64(place))
}

func (c *Checkpoint) base() int64 {
	if c.Base == 0 {
		return c.Seq
	}
	return c.Base
}

func (c *Checkpoint) voidsOwed() bool { return c.Source == stream.SourceInput || c.OwedAnew }

// Frame says which call of which graph a run of checkpoints belongs to.
type Frame struct {
	Graph string `json:"g,omitempty"`
	// Call identifies the call that started a subgraph.
	Call string `json:"c,omitempty"`
	// Input is a digest of that call's graph and input.
	Input string `json:"i,omitempty"`
	// Began is when that call began, in nanoseconds since 1970.
	Began int64 `json:"b,omitempty"`
	// Parents leads from the root to the task that runs a subgraph.
	Parents []Link `json:"p,omitempty"`
	// Owes names the channels whose writes go to the parent.
	Owes     []string       `json:"w,omitempty"`
	Metadata map[string]any `json:"m,omitempty"`
}

// caller returns the task that runs the frame's graph, unless that is the root.
func (f *Frame) caller() (Link, bool) {
	if f == nil || len(f.Parents) == 0 {
		return Link{}, false
	}
	return f.Parents[len(f.Parents)-1], true
}

// Link is a task of an ancestor graph.
type Link struct {
	Namespace string `json:"ns,omitempty"`
	Seq       int64  `json:"s"`
	Graph     string `json:"g,omitempty"`
	Node      string `json:"n"`
	Task      string `json:"t"`
}

// Task is a scheduled run of a node, or a route to one.
type Task struct {
	Node string `json:"n"`
	// Input is a Send's argument; it is empty for a task that reads the state.
	Input []byte `json:"i,omitempty"`
	// ID is set when the task keeps its id from another checkpoint.
	ID string `json:"d,omitempty"`
}

// Join is a join edge that some of its sources have reached.
type Join struct {
	Sources []string `json:"s"`
	Target  string   `json:"t"`
	Reached []string `json:"r"`
}

// Op is a way to change a channel's stored value.
type Op uint8

// The operations. Their numbers are part of the format.
const (
	Set      Op = iota // the value becomes Data
	Patch              // Data is a patch on the value
	Splice             // Items replace Drop items of a list, from At
	Put                // a map's Key becomes Data
	PatchKey           // Data is a patch on a map's Key
	Delete             // a map loses Key
	Clear              // the channel holds nothing
	Inherit            // the value becomes that at the frame's last parent
)

// Change is one operation on one channel.
type Change struct {
	Channel string   `json:"c"`
	Op      Op       `json:"o,omitempty"`
	Key     string   `json:"k,omitempty"`
	At      int      `json:"a,omitempty"`
	Drop    int      `json:"x,omitempty"`
	Data    []byte   `json:"d,omitempty"`
	Items   [][]byte `json:"i,omitempty"`
}

// Update is a write that no reducer has been applied to yet.
type Update struct {
	Channel   string `json:"c"`
	Data      []byte `json:"d"`
	Overwrite bool   `json:"o,omitempty"`
}

// NoteKind says what a Note records.
type NoteKind uint8

// The kinds of note. Their numbers are part of the format.
const (
	// Finished: the task's result is Writes and Routes.
	Finished NoteKind = iota
	// Handled: as Finished, but from an error handler, so edges do not fire.
	Handled
	// Unrouted: the node gave Writes and Routes; its routers have yet to run.
	Unrouted
	// Unhandled: the node failed with Error; its handler has yet to succeed.
	Unhandled
	// Stopped: the task Paused, failed with Error or was cancelled, leaving
	// Interrupts open and the partial Writes.
	Stopped
	// Failed: as Stopped with an Error, and any result noted earlier is void.
	Failed
	// Started: the effect at Path began.
	Started
	// Kept: the scope or effect at Path gave Writes and Value.
	Kept
	// Answered: the interrupt whose id is Path is no longer open. Value is its
	// answer, if the task asked it itself.
	Answered
	// Amended: a resume brought Writes and Routes. It belongs to no task.
	Amended
)

// Note is the record of progress inside a step. Notes follow their checkpoint,
// and are dropped once the step is saved.
type Note struct {
	Kind NoteKind `json:"k,omitempty"`
	// Task is a place in the checkpoint's Next. Places past its end are the
	// routes of Amended notes, in order.
	Task       int                `json:"t,omitempty"`
	Path       string             `json:"p,omitempty"`
	Writes     []Update           `json:"w,omitempty"`
	Routes     []Task             `json:"r,omitempty"`
	Value      []byte             `json:"v,omitempty"`
	Interrupts []stream.Interrupt `json:"i,omitempty"`
	Error      string             `json:"e,omitempty"`
	Paused     bool               `json:"z,omitempty"`
}

// Metadata describes c, whose frame is given, as users see it.
func (c *Checkpoint) Metadata(frame *Frame) stream.Metadata {
	metadata := stream.Metadata{Source: c.Origin(), Step: c.Step, Caller: frame.Metadata}
	if len(frame.Parents) > 0 {
		metadata.Parents = make(map[string]string, len(frame.Parents))
	}
	for _, link := range frame.Parents {
		metadata.Parents[link.Namespace] = ID(link.Seq)
	}
	return metadata
}

package threads

import (
	"encoding/json"
	"time"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// maxDescribed is the size of the largest record whose values an export shows.
const maxDescribed = 16 << 20

// described is the line of a record, with what the record says in plain JSON. That
// is for people and their tools: an import reads only the record's data.
type described struct {
	line
	// Of a checkpoint.
	Parent  int64         `json:"parent,omitempty"`
	Step    *int          `json:"step,omitempty"`
	Source  stream.Source `json:"source,omitempty"`
	Saved   time.Time     `json:"saved_at,omitzero"`
	Next    []string      `json:"next,omitempty"`
	Changes []operation   `json:"changes,omitempty"`
	// Of a note.
	Kind       string             `json:"kind,omitempty"`
	Task       *int               `json:"task,omitempty"`
	Writes     []operation        `json:"writes,omitempty"`
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
	Error      string             `json:"error,omitempty"`
}

// operation is a change to a channel, or a write that is not applied yet.
type operation struct {
	Channel string            `json:"channel"`
	Op      string            `json:"op"`
	Key     string            `json:"key,omitempty"`
	At      *int              `json:"at,omitempty"`
	Drop    int               `json:"drop,omitempty"`
	Value   json.RawMessage   `json:"value,omitempty"`
	Items   []json.RawMessage `json:"items,omitempty"`
}

var opNames = map[journal.Op]string{
	journal.Set: "set", journal.Patch: "patch", journal.Splice: "splice", journal.Put: "put",
	journal.PatchKey: "patch_key", journal.Delete: "delete", journal.Clear: "clear", journal.Inherit: "inherit",
}

var kindNames = map[journal.NoteKind]string{
	journal.Finished: "finished", journal.Handled: "handled", journal.Unrouted: "unrouted",
	journal.Unhandled: "unhandled", journal.Stopped: "stopped", journal.Failed: "failed",
	journal.Started: "started", journal.Kept: "kept", journal.Answered: "answered", journal.Amended: "amended",
}

func describe(record line, entry journal.Entry) described {
	d, small := described{line: record}, len(entry.Data) <= maxDescribed
	switch c, note := entry.Checkpoint, entry.Note; {
	case note != nil:
		d.Type, d.Kind, d.Task = typeNote, kindNames[note.Kind], &note.Task
		if small {
			d.Writes, d.Interrupts, d.Error = describeWrites(note.Writes), note.Interrupts, note.Error
		}
		return d
	case c.Pruned:
		d.Type, d.Parent = typePruned, c.Parent
	default:
		d.Type, d.Parent, d.Step, d.Source, d.Saved = typeCheckpoint, c.Parent, &c.Step, c.Origin(), time.Unix(0, c.Time).UTC()
		for _, task := range c.Next {
			d.Next = append(d.Next, task.Node)
		}
	}
	if small {
		d.Changes = describeChanges(entry.Checkpoint.Changes)
	}
	return d
}

func describeChanges(changes []journal.Change) (ops []operation) {
	for _, change := range changes {
		op := operation{Channel: change.Channel, Op: opNames[change.Op], Key: change.Key, Drop: change.Drop}
		switch change.Op {
		case journal.Set, journal.Put:
			op.Value = plain(change.Data)
		case journal.Splice:
			op.At = &change.At
			for _, item := range change.Items {
				op.Items = append(op.Items, plain(item))
			}
		}
		ops = append(ops, op)
	}
	return ops
}

func describeWrites(updates []journal.Update) (ops []operation) {
	for _, u := range updates {
		op := operation{Channel: u.Channel, Op: "write", Value: plain(u.Data)}
		if u.Overwrite {
			op.Op = "overwrite"
		}
		ops = append(ops, op)
	}
	return ops
}

// plain renders a stored value. One that has no JSON is left out of the description,
// and is still in the record's data.
func plain(data []byte) json.RawMessage {
	text, _ := codec.ToJSON(data)
	return text
}

package wire

import (
	"maps"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Snapshot is a thread's state as package graph gives it without types.
type Snapshot = graph.Snapshot[struct{}]

// Checkpoint returns the address of a checkpoint, or nil for none.
func Checkpoint(ref state.Ref) map[string]any {
	if ref == (state.Ref{}) {
		return nil
	}
	return map[string]any{"thread_id": ref.Thread, "checkpoint_ns": ref.Namespace, "checkpoint_id": orNull(ref.Checkpoint)}
}

// Config returns the address of a checkpoint as stream events give it, or nil.
func Config(ref state.Ref) map[string]any {
	if ref == (state.Ref{}) {
		return nil
	}
	return map[string]any{"configurable": Checkpoint(ref)}
}

// Metadata returns a checkpoint's metadata with the caller's beside it.
func Metadata(m stream.Metadata) map[string]any {
	flat, parents := map[string]any{}, map[string]string{}
	maps.Copy(flat, m.Caller)
	maps.Copy(parents, m.Parents)
	flat["source"], flat["step"], flat["parents"] = m.Source, m.Step, parents
	return flat
}

// State returns a snapshot of the given thread as the clients read it.
func State(thread string, s Snapshot) map[string]any {
	tasks := make([]map[string]any, len(s.Tasks))
	for i, t := range s.Tasks {
		tasks[i] = map[string]any{
			"id": t.ID, "name": t.Name, "error": orNull(Failure(t.Error)), "interrupts": List(t.Interrupts),
			"result": Writes(t.Result), "checkpoint": nil, "state": nil,
		}
		if n := len(t.Children); n > 0 {
			tasks[i]["checkpoint"] = Checkpoint(t.Children[n-1])
		}
		if n := len(t.Snapshots); n > 0 {
			tasks[i]["state"] = State(thread, t.Snapshots[n-1])
		}
	}
	out := map[string]any{
		"values": Object(s.Values), "next": List(s.Next), "tasks": tasks, "interrupts": List(s.Interrupts),
		"checkpoint": Checkpoint(s.Ref), "parent_checkpoint": Checkpoint(s.Parent),
		"metadata": Metadata(s.Metadata), "created_at": s.Created.UTC().Format(time.RFC3339Nano),
	}
	if s.Ref == (state.Ref{}) {
		out["values"], out["metadata"], out["created_at"] = struct{}{}, struct{}{}, nil
		out["checkpoint"] = Checkpoint(state.Ref{Thread: thread})
	}
	return out
}

// PastState is State for an entry of a history, where later is the entry before it.
//
// A checkpoint keeps no results of past tasks. But useStream finds a finished sub-agent's
// namespace by the tool message in its task's result, so where each tool task has added one
// message, that is shown.
func PastState(thread string, s, later Snapshot) map[string]any {
	out := State(thread, s)
	before, _ := react.Messages.From(s.Values) // a graph without the channel has no tool tasks
	after, _ := react.Messages.From(later.Values)
	if later.Parent != s.Ref || later.Metadata.Source != stream.SourceLoop || len(after)-len(before) != len(s.Tasks) {
		return out
	}
	for i, task := range out["tasks"].([]map[string]any) {
		if added := after[len(before)+i]; s.Tasks[i].Name == react.NodeTools && added.Role == model.RoleTool {
			task["path"], task["result"] = []any{"__pregel_push", i}, map[string]any{react.Messages.Name(): []langchain.Message{langchain.MessageOf(added)}}
		}
	}
	return out
}

// List returns items so that none is [] in JSON, and not null.
func List[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

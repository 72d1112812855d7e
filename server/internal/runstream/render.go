// Package runstream renders the event log in the protocol of a run's stream.
package runstream

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

// Modes lists what a client may ask for.
var Modes = []string{"values", "updates", "messages", "messages-tuple", "custom", "tasks", "checkpoints", "debug", "events", "tools", "lifecycle"}

// Renderer sends the events that one client wants. It must be given all of an attempt's,
// from its start.
type Renderer struct {
	Thread    string
	Modes     []string
	Subgraphs bool
	// OneOfMany marks the start and end of the run as a thread's stream does, which an
	// "end" would close.
	OneOfMany bool
	// After is the last thing that the client has.
	After Cursor
	Send  func(id, event string, data []byte) error

	// at is the last thing rendered, whether or not it was sent.
	at      Cursor
	err     error
	start   eventlog.Start
	replies map[string]*reply
}

type object = map[string]any

// NeedsStates reports whether any of the modes shows whole states.
func NeedsStates(modes []string) bool {
	return slices.ContainsFunc(modes, func(mode string) bool {
		return mode == "values" || mode == "tasks" || mode == "checkpoints" || mode == "debug" || mode == "events"
	})
}

func (r *Renderer) wants(mode string) bool { return mode == "" || slices.Contains(r.Modes, mode) }

// emit sends what data returns as the named event, if the client wants the mode. It counts
// the event either way, so that an id means the same to a client who rejoins in other modes.
func (r *Renderer) emit(e eventlog.Event, mode, name string, data func() any) {
	if r.at.Part++; r.err != nil || !r.wants(mode) || (e.Seq != 0 && !r.After.before(r.at)) {
		return
	}
	value := data()
	encoded, raw := value.(json.RawMessage)
	if !raw && r.err == nil {
		encoded, r.err = json.Marshal(value)
	}
	if r.err != nil {
		return
	}
	if len(e.Namespace) > 0 {
		name += "|" + e.Namespace.String()
	}
	r.err = r.Send(r.at.String(), name, encoded)
}

func (r *Renderer) show(e eventlog.Event, mode string, data any) {
	r.emit(e, mode, mode, func() any { return data })
}

// decode notes a failure in r, which then sends no more.
func decode[T any](r *Renderer, e eventlog.Event) T {
	data, err := eventlog.Decode[T](e)
	r.err = errors.Join(r.err, err)
	return data
}

// Render sends what the client should see of e.
func (r *Renderer) Render(e eventlog.Event) error {
	if r.at = (Cursor{Seq: e.Seq}); e.Kind == eventlog.SubgraphStart || e.Kind == eventlog.SubgraphEnd {
		r.lifecycle(e)
	}
	if len(e.Namespace) > 0 && !r.Subgraphs {
		return r.err
	}
	switch e.Kind {
	case eventlog.RunStart:
		r.start, r.replies = decode[eventlog.Start](r, e), map[string]*reply{}
		// A second one tells useStream to drop the tokens of the attempt that was cut off.
		if r.OneOfMany || r.start.Again {
			r.emit(e, "", "metadata", func() any { return Metadata(r.Thread, e.Run, r.start.Again) })
		}
	case eventlog.RunEnd:
		outcome := decode[queue.Outcome](r, e)
		if outcome.Error != nil {
			r.emit(e, "", "error", func() any { return outcome.Error })
		}
		if r.OneOfMany {
			r.emit(e, "", "metadata", func() any { return object{"run_id": e.Run, "status": "run_done"} })
		} else {
			r.emit(e, "", "end", func() any { return object{"run_id": e.Run, "status": outcome.Status} })
		}
	case eventlog.Values:
		r.emit(e, "values", "values", func() any { return Values(e.State, e.Data) })
	case eventlog.Update:
		r.show(e, "updates", e.Data)
	case eventlog.Pause:
		r.show(e, "updates", object{interruptKey: e.Data})
	case eventlog.Custom:
		r.show(e, "custom", e.Data)
		r.callback(e, "on_custom_event", e.Node, e.Run, func() any { return e.Data })
	case eventlog.Chunk, eventlog.Reply, eventlog.Message:
		r.message(e)
	case eventlog.TaskStart, eventlog.TaskEnd:
		r.task(e)
	case eventlog.Checkpoint:
		r.traced(e, "checkpoints", "checkpoint", func() any { return r.checkpoint(e) })
	case eventlog.ToolStart, eventlog.ToolEnd:
		r.tool(e)
	}
	return r.err
}

// Metadata returns the data of the event that opens a run, or an attempt after its first.
func Metadata(thread, run string, again bool) any {
	return struct {
		Run    string `json:"run_id"`
		Thread string `json:"thread_id"`
		Again  bool   `json:"restarted,omitempty"`
	}{run, thread, again}
}

const interruptKey = "__interrupt__"

// Values returns a state, with the interrupts that it is paused at, if any.
func Values(state *eventlog.State, interrupts json.RawMessage) json.RawMessage {
	if len(interrupts) == 0 {
		return state.JSON(nil)
	}
	return state.JSON(map[string]json.RawMessage{interruptKey: interrupts})
}

// traced sends an event of the tasks or checkpoints mode, and its debug form.
func (r *Renderer) traced(e eventlog.Event, mode, kind string, payload func() any) {
	r.emit(e, mode, mode, payload)
	r.emit(e, "debug", "debug", func() any {
		return object{"step": e.Step, "timestamp": time.UnixMilli(e.Time).UTC(), "type": kind, "payload": payload()}
	})
}

func (r *Renderer) task(e eventlog.Event) {
	if !NeedsStates(r.Modes) {
		return
	}
	t := decode[eventlog.Task](r, e)
	if e.Kind == eventlog.TaskStart {
		input := func() json.RawMessage {
			if t.Input != nil {
				return t.Input
			}
			return e.State.JSON(nil)
		}
		r.traced(e, "tasks", "task", func() any {
			return object{"id": t.ID, "name": t.Name, "input": input(), "triggers": wire.List(t.Triggers), "interrupts": []stream.Interrupt{}}
		})
		r.callback(e, "on_chain_start", t.Name, t.ID, func() any { return object{"input": input()} })
		return
	}
	end := object{"id": t.ID, "name": t.Name, "result": t.Result, "error": nil, "interrupts": wire.List(t.Interrupts)}
	if t.Error != "" {
		end["error"] = t.Error
	}
	r.traced(e, "tasks", "task_result", func() any { return end })
	r.callback(e, "on_chain_end", t.Name, t.ID, func() any { return object{"output": t.Result} })
}

func (r *Renderer) checkpoint(e eventlog.Event) any {
	saved := decode[eventlog.Saved](r, e)
	next, tasks := []string{}, []object{}
	for _, t := range saved.Tasks {
		next, tasks = append(next, t.Name), append(tasks, object{"id": t.ID, "name": t.Name, "interrupts": []stream.Interrupt{}, "state": nil})
	}
	return object{
		"config": wire.Config(saved.Ref), "parent_config": wire.Config(saved.Parent), "metadata": wire.Metadata(saved.Metadata),
		"values": e.State.JSON(nil), "next": next, "tasks": tasks,
	}
}

func (r *Renderer) tool(e eventlog.Event) {
	t := decode[eventlog.Tool](r, e)
	event, key, value := "on_tool_start", "input", any(t.Input)
	if t.Error != "" {
		event, key, value = "on_tool_error", "error", t.Error
	} else if e.Kind == eventlog.ToolEnd {
		event, key, value = "on_tool_end", "output", t.Output
	}
	r.show(e, "tools", object{"event": event, "toolCallId": t.CallID, "name": t.Name, key: value})
	r.callback(e, event, t.Name, t.CallID, func() any { return object{key: value} })
}

func (r *Renderer) lifecycle(e eventlog.Event) {
	g := decode[eventlog.Subgraph](r, e)
	data := object{"event": g.Status, "namespace": e.Namespace}
	if e.Kind == eventlog.SubgraphStart {
		if data["event"] = "started"; g.Again {
			return
		}
	}
	if g.Cause != "" {
		data["tool_call_id"] = g.Cause
	}
	if g.Error != "" {
		data["error"] = queue.Failure{Error: "NodeError", Message: g.Error}
	}
	r.show(e, "lifecycle", data)
}

// callback sends one of LangChain's callback events.
func (r *Renderer) callback(e eventlog.Event, event, name, id string, data func() any) {
	r.emit(e, "events", "events", func() any {
		return object{"event": event, "name": name, "run_id": id, "parent_ids": []string{e.Run}, "tags": []string{}, "metadata": r.metadata(e), "data": data()}
	})
}

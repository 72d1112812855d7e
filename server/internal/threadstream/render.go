// Package threadstream renders the event log in the protocol of a thread's stream.
//
// Events are numbered as they are rendered, whether or not the client wants them, from
// the opening of each attempt. So an event has the same number on every connection.
package threadstream

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

// Renderer sends the events that one client wants. It must be given all of an attempt's,
// from its start.
type Renderer struct {
	Filter Filter
	Send   func(id, event string, data []byte) error

	// seq numbers the last event rendered.
	seq   int64
	err   error
	start eventlog.Start
	// changed holds the namespaces whose values are yet to be shown.
	changed map[string]bool
	// running counts the tasks under way.
	running map[place]int
	replies []*reply
}

type object = map[string]any

// place is a node in a namespace.
type place struct{ namespace, node string }

func placeOf(e eventlog.Event) place { return place{e.Namespace.String(), e.Node} }

type envelope struct {
	Type   string `json:"type"`
	ID     string `json:"event_id"`
	Seq    int64  `json:"seq"`
	Method string `json:"method"`
	Params params `json:"params"`
}

type params struct {
	Namespace []string `json:"namespace"`
	Timestamp int64    `json:"timestamp"`
	Node      string   `json:"node,omitempty"`
	Data      any      `json:"data"`
}

func (r *Renderer) emit(e eventlog.Event, channel, method string, data func() any) {
	r.seq++
	r.send(e, strconv.FormatInt(r.seq, 10), channel, method, data)
}

func (r *Renderer) show(e eventlog.Event, channel string, data any) {
	r.emit(e, channel, channel, func() any { return data })
}

func (r *Renderer) send(e eventlog.Event, id, channel, method string, data func() any) {
	if r.err != nil || r.seq <= r.Filter.Since || !r.Filter.wants(channel, e.Namespace) {
		return
	}
	encoded, err := json.Marshal(envelope{"event", id, r.seq, method, params{wire.List(e.Namespace), e.Time, e.Node, data()}})
	if r.err = errors.Join(r.err, err); r.err == nil {
		r.err = r.Send(strconv.FormatInt(r.seq, 10), method, encoded)
	}
}

// decode notes a failure in r, which then sends no more.
func decode[T any](r *Renderer, e eventlog.Event) T {
	data, err := eventlog.Decode[T](e)
	r.err = errors.Join(r.err, err)
	return data
}

// Render sends what the client should see of e.
func (r *Renderer) Render(e eventlog.Event) error {
	if e.Kind == eventlog.RunStart {
		r.begin(e)
		return r.err
	}
	// The log has a step's values before its checkpoint, and clients pair them the other way.
	if e.Kind == eventlog.Checkpoint {
		r.emit(e, "checkpoints", "checkpoints", func() any { return checkpoint(decode[eventlog.Saved](r, e)) })
	}
	if path := e.Namespace.String(); r.changed[path] {
		delete(r.changed, path)
		r.emit(eventlog.Event{Namespace: e.Namespace, Time: e.Time}, "values", "values", func() any { return e.State.JSON(nil) })
	}
	switch e.Kind {
	case eventlog.RunEnd:
		r.end(e)
	case eventlog.SubgraphStart, eventlog.SubgraphEnd:
		r.subgraph(e)
	case eventlog.Values:
		r.changed[e.Namespace.String()] = true
	case eventlog.Update:
		r.emit(e, "updates", "updates", func() any { return r.update(e) })
	case eventlog.Pause:
		r.pause(e)
	case eventlog.Custom:
		r.custom(e)
	case eventlog.Chunk:
		r.chunk(e)
	case eventlog.Reply, eventlog.Message:
		r.message(e)
	case eventlog.TaskStart, eventlog.TaskEnd:
		r.task(e)
	case eventlog.ToolStart, eventlog.ToolEnd:
		r.tool(e)
	}
	return r.err
}

// lifecycle sends the run's own. The JavaScript client reads the run from this form of id.
func (r *Renderer) lifecycle(e eventlog.Event, data object) {
	data["graph_name"], data["run_id"] = r.start.GraphID, e.Run
	r.send(e, "synth:"+e.Run+":"+strconv.FormatInt(r.seq, 10), "lifecycle", "lifecycle", func() any { return data })
}

func (r *Renderer) begin(e eventlog.Event) {
	r.seq = eventlog.Before(eventlog.Attempt(e.Seq))
	// Only a reader of the attempt before knows of these, so they must not be counted.
	for _, open := range r.replies {
		open.at.Time = e.Time
		r.send(open.at, "cut:"+open.id, "messages", "messages", func() any { return open.failure("the server stopped, and the reply starts again") })
	}
	r.start, r.changed, r.running, r.replies = decode[eventlog.Start](r, e), map[string]bool{}, map[place]int{}, nil
	if r.start.Again {
		return
	}
	r.seq++
	r.lifecycle(e, object{"event": "running"})
	if ids := r.start.Answers; len(ids) > 0 {
		r.emit(e, "input", "input.answered", func() any { return object{"interrupt_ids": ids} })
	}
}

func (r *Renderer) end(e eventlog.Event) {
	r.close(e, "the run ended before the reply did", func(*reply) bool { return true })
	outcome, data := decode[queue.Outcome](r, e), object{"event": "interrupted"}
	if failure := outcome.Error; failure != nil {
		data = object{"event": "failed", "error": failure.Message}
		// This makes a client offer the interrupts again.
		if ids := r.start.Answers; failure.Error == "AnswerError" && len(ids) > 0 {
			data["reason"], data["interrupt_ids"], data["pending_ids"] = "invalid_answer", ids, ids
		}
	} else if outcome.Status == queue.Success && outcome.Rest != queue.Interrupted {
		data["event"] = "completed"
	}
	r.seq = Through(eventlog.Attempt(e.Seq))
	r.lifecycle(e, data)
}

func (r *Renderer) subgraph(e eventlog.Event) {
	g := decode[eventlog.Subgraph](r, e)
	data := object{"event": g.Status}
	if e.Kind == eventlog.SubgraphStart {
		if data["event"] = "started"; g.Again {
			return
		}
	} else {
		r.close(e, "the subgraph ended before the reply did", func(open *reply) bool { return open.at.Namespace.String() == e.Namespace.String() })
	}
	if g.Name != "" {
		data["graph_name"] = g.Name
	}
	if g.Cause != "" {
		data["cause"] = object{"type": "toolCall", "tool_call_id": g.Cause}
	}
	if g.Error != "" {
		data["error"] = g.Error
	}
	r.show(e, "lifecycle", data)
}

func checkpoint(saved eventlog.Saved) object {
	data := object{"id": saved.Ref.Checkpoint, "step": saved.Metadata.Step, "source": saved.Metadata.Source}
	if saved.Parent.Checkpoint != "" {
		data["parent_id"] = saved.Parent.Checkpoint
	}
	return data
}

func (r *Renderer) update(e eventlog.Event) object {
	writes := decode[map[string]json.RawMessage](r, e)[e.Node]
	if string(writes) == "null" {
		writes = json.RawMessage("{}")
	}
	return object{"node": e.Node, "values": writes}
}

// pause asks each question once, where it reaches the top.
func (r *Renderer) pause(e eventlog.Event) {
	if len(e.Namespace) > 0 {
		return
	}
	for _, asked := range decode[[]stream.Interrupt](r, e) {
		// The JavaScript client reads payload, and the Python one value.
		r.emit(e, "input", "input.requested", func() any {
			return object{"interrupt_id": asked.ID, "payload": asked.Value, "value": asked.Value}
		})
	}
}

// custom sends an object with a name and a payload on that name's channel.
func (r *Renderer) custom(e eventlog.Event) {
	var named struct {
		Name    string
		Payload json.RawMessage
	}
	if json.Unmarshal(e.Data, &named) == nil && named.Name != "" && named.Payload != nil {
		r.emit(e, "custom:"+named.Name, "custom", func() any { return object{"name": named.Name, "payload": named.Payload} })
		return
	}
	r.show(e, "custom", object{"payload": e.Data})
}

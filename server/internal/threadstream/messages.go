package threadstream

import (
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
)

// reply is a message that has started and not finished.
type reply struct {
	id string
	// at is where it comes from.
	at eventlog.Event
	// index counts the finished blocks.
	index int
	// kind is "text" or "reasoning" while such a block is open, with text so far.
	kind string
	text strings.Builder
}

// tag names the message on an event, since replies may overlap. The Python client tells
// them apart by id, and the JavaScript one by run_id.
func (m *reply) tag(event string, data object) object {
	data["event"], data["id"], data["run_id"] = event, m.id, m.id
	return data
}

func (m *reply) failure(why string) object { return m.tag("error", object{"message": why}) }

func (r *Renderer) say(m *reply, event string, data object) {
	r.show(m.at, "messages", m.tag(event, data))
}

// find returns the open reply with an id, or nil.
func (r *Renderer) find(e eventlog.Event, id string) *reply {
	for _, open := range r.replies {
		if open.id == id {
			open.at.Time = e.Time
			return open
		}
	}
	return nil
}

func (r *Renderer) open(e eventlog.Event, id string, role model.Role) *reply {
	m := &reply{id: id, at: eventlog.Event{Namespace: e.Namespace, Node: e.Node, Time: e.Time}}
	r.replies = append(r.replies, m)
	r.say(m, "message-start", object{"role": role, "metadata": object{"run_id": e.Run, "langgraph_node": e.Node, "langgraph_step": e.Step}})
	return m
}

func (r *Renderer) chunk(e eventlog.Event) {
	chunk := decode[model.Chunk](r, e)
	m := r.find(e, chunk.ID)
	if m == nil {
		m = r.open(e, chunk.ID, model.RoleAssistant)
	}
	r.write(m, "reasoning", chunk.Thinking)
	r.write(m, "text", chunk.Text)
	r.calls(m, chunk.ToolCalls)
}

func (r *Renderer) message(e eventlog.Event) {
	whole := decode[model.Message](r, e)
	// A tool's result is on the tools channel, and has no role here.
	if whole.Role != model.RoleAssistant && whole.Role != model.RoleUser && whole.Role != model.RoleSystem {
		return
	}
	shown, m := langchain.MessageOf(whole), r.find(e, whole.ID)
	if m == nil {
		m = r.open(e, whole.ID, whole.Role)
		r.content(m, shown.Content)
		r.calls(m, whole.ToolCalls)
	}
	end := object{"metadata": shown.ResponseMetadata}
	if shown.Usage != nil {
		end["usage"] = shown.Usage
	}
	r.finishText(m)
	r.say(m, "message-finish", end)
	r.replies = slices.DeleteFunc(r.replies, func(open *reply) bool { return open == m })
}

// close ends the replies that match, which no task has kept. An empty failure means that
// nothing went wrong with them.
func (r *Renderer) close(e eventlog.Event, failure string, match func(*reply) bool) {
	r.replies = slices.DeleteFunc(r.replies, func(m *reply) bool {
		if !match(m) {
			return false
		}
		if m.at.Time = e.Time; failure != "" {
			r.show(m.at, "messages", m.failure(failure))
		} else {
			r.finishText(m)
			r.say(m, "message-finish", object{})
		}
		return true
	})
}

// content sends that of a message which came whole.
func (r *Renderer) content(m *reply, content any) {
	text, _ := content.(string)
	blocks, _ := content.([]langchain.Block)
	r.write(m, "text", text)
	for _, block := range blocks {
		if block.Type == "text" || block.Type == "reasoning" {
			r.write(m, block.Type, block.Text+block.Reasoning)
			continue
		}
		r.finishText(m)
		r.say(m, "content-block-start", object{"index": m.index, "content": langchain.Block{Type: block.Type, MIMEType: block.MIMEType}})
		r.say(m, "content-block-delta", object{"index": m.index, "delta": object{"type": "data-delta", "data": block.Base64}})
		r.finishBlock(m, block)
	}
}

// write adds to a block of text or of reasoning. Each keeps its words in a field that is
// named like the kind.
func (r *Renderer) write(m *reply, kind, text string) {
	if text == "" {
		return
	}
	if m.kind != kind {
		r.finishText(m)
		m.kind = kind
		r.say(m, "content-block-start", object{"index": m.index, "content": object{"type": kind, kind: ""}})
	}
	m.text.WriteString(text)
	r.emit(m.at, "messages", "messages", func() any {
		return m.tag("content-block-delta", object{"index": m.index, "delta": object{"type": kind + "-delta", kind: text}})
	})
}

func (r *Renderer) finishText(m *reply) {
	if m.kind != "" {
		r.finishBlock(m, object{"type": m.kind, m.kind: m.text.String()})
		m.kind = ""
		m.text.Reset()
	}
}

func (r *Renderer) finishBlock(m *reply, content any) {
	r.say(m, "content-block-finish", object{"index": m.index, "content": content})
	m.index++
}

func (r *Renderer) calls(m *reply, calls []model.ToolCall) {
	for _, call := range calls {
		r.finishText(m)
		piece := func(args string) object {
			return object{"type": "tool_call_chunk", "id": call.ID, "name": call.Name, "args": args}
		}
		r.say(m, "content-block-start", object{"index": m.index, "content": piece("")})
		r.say(m, "content-block-delta", object{"index": m.index, "delta": object{"type": "block-delta", "fields": piece(string(call.Args) + call.MalformedArgs)}})
		shown := langchain.MessageOf(model.Assistant("", call))
		r.finishBlock(m, slices.Concat(shown.ToolCalls, shown.InvalidToolCalls)[0])
	}
}

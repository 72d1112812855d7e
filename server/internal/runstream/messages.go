package runstream

import (
	"strings"

	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
)

// reply is a message that is arriving in chunks.
type reply struct {
	pieces langchain.Pieces
	// These add the chunks up, for the mode that sends all that has come each time.
	text, thinking strings.Builder
	calls          []model.ToolCall
}

func (r *Renderer) message(e eventlog.Event) {
	if !r.wants("messages-tuple") && !r.wants("messages") && !r.wants("events") {
		return
	}
	if e.Kind == eventlog.Chunk {
		r.chunk(e, decode[model.Chunk](r, e))
		return
	}
	m := decode[model.Message](r, e)
	whole, piece := langchain.MessageOf(m), langchain.MessageOf(m)
	if e.Kind == eventlog.Reply {
		open := r.replies[m.ID]
		if delete(r.replies, m.ID); open == nil {
			open = new(reply) // its chunks belong to an earlier attempt
		}
		piece = open.pieces.Last(m)
		r.callback(e, "on_chat_model_end", e.Node, m.ID, func() any { return object{"output": whole} })
	} else {
		r.introduce(e, m.ID)
	}
	r.emit(e, "messages-tuple", "messages", func() any { return []any{piece, r.metadata(e)} })
	r.emit(e, "messages", "messages/complete", func() any { return []any{whole} })
}

func (r *Renderer) chunk(e eventlog.Event, chunk model.Chunk) {
	open := r.replies[chunk.ID]
	if open == nil {
		open = new(reply)
		r.replies[chunk.ID] = open
		r.introduce(e, chunk.ID)
		r.callback(e, "on_chat_model_start", e.Node, chunk.ID, func() any { return object{} })
	}
	piece := open.pieces.Next(chunk)
	r.emit(e, "messages-tuple", "messages", func() any { return []any{piece, r.metadata(e)} })
	r.callback(e, "on_chat_model_stream", e.Node, chunk.ID, func() any { return object{"chunk": piece} })
	if !r.wants("messages") {
		return
	}
	open.text.WriteString(chunk.Text)
	open.thinking.WriteString(chunk.Thinking)
	open.calls = append(open.calls, chunk.ToolCalls...)
	r.emit(e, "messages", "messages/partial", func() any {
		m := model.Assistant(open.text.String(), open.calls...)
		if m.ID = chunk.ID; open.thinking.Len() > 0 {
			m.Content = append(model.Content{{Type: model.BlockThinking, Text: open.thinking.String()}}, m.Content...)
		}
		return []any{langchain.MessageOf(m)}
	})
}

func (r *Renderer) introduce(e eventlog.Event, id string) {
	r.emit(e, "messages", "messages/metadata", func() any { return object{id: object{"metadata": r.metadata(e)}} })
}

// metadata says where a message comes from.
type metadata struct {
	Run       string   `json:"run_id"`
	Thread    string   `json:"thread_id"`
	Assistant string   `json:"assistant_id"`
	Graph     string   `json:"graph_id"`
	Node      string   `json:"langgraph_node"`
	Step      int      `json:"langgraph_step"`
	Namespace string   `json:"langgraph_checkpoint_ns"`
	Agent     string   `json:"lc_agent_name,omitempty"`
	Cause     string   `json:"lc_subagent_tool_call_id,omitempty"`
	Tags      []string `json:"tags"`
}

func (r *Renderer) metadata(e eventlog.Event) metadata {
	return metadata{
		Run: e.Run, Thread: r.Thread, Assistant: r.start.Assistant, Graph: r.start.GraphID, Node: e.Node, Step: e.Step,
		Namespace: e.Namespace.String(), Agent: e.Graph, Cause: e.Cause, Tags: []string{},
	}
}

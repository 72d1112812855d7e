package telemetry

import (
	"cmp"
	"encoding/json"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// message and part have the JSON form of the conventions.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string  `json:"type"`
	Content   string  `json:"content,omitempty"`
	MIMEType  string  `json:"mime_type,omitempty"`
	ID        string  `json:"id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments any     `json:"arguments,omitempty"`
	Response  *string `json:"response,omitempty"`
}

var roles = map[model.Role]string{model.RoleSystem: "system", model.RoleUser: "user", model.RoleAssistant: "assistant", model.RoleTool: "tool"}

// input keeps the latest messages, so that a span costs no more as a thread grows.
func (t *texts) input(req model.Request) (attrs []attribute.KeyValue) {
	var kept []json.RawMessage
	room := maxHistory
	for _, messages := range [...][]model.Message{req.After, req.Messages, req.Before} {
		for i := len(messages) - 1; i >= 0 && room > 0; i-- {
			kept = append(kept, encode(t.message(messages[i])))
			room -= len(kept[len(kept)-1])
		}
	}
	slices.Reverse(kept)
	attrs = append(attrs, semconv.GenAIInputMessagesKey.String(string(encode(kept))))
	if omitted := len(req.Before) + len(req.Messages) + len(req.After) - len(kept); omitted > 0 {
		attrs = append(attrs, attribute.Int("deepstep.omitted_messages", omitted))
	}
	if len(req.System) > 0 {
		attrs = append(attrs, semconv.GenAISystemInstructionsKey.String(string(encode(t.parts(req.System)))))
	}
	return attrs
}

func (t *texts) output(reply model.Message) attribute.KeyValue {
	m := t.message(reply)
	m.FinishReason = finishReason(reply)
	return semconv.GenAIOutputMessagesKey.String(string(encode([]message{m})))
}

// exchange returns the user's last message and the agent's answer to it.
func (t *texts) exchange(messages []model.Message) []attribute.KeyValue {
	answer := t.output(model.Assistant(react.State{Messages: messages}.Answer()))
	for _, m := range slices.Backward(messages) {
		if m.Role == model.RoleUser && m.Name == "" { // one with a name is from middleware
			return append(t.input(model.Request{Messages: []model.Message{m}}), answer)
		}
	}
	return []attribute.KeyValue{answer}
}

func (t *texts) message(m model.Message) message {
	if m.Role == model.RoleTool {
		return message{Role: roles[m.Role], Parts: []part{{Type: "tool_call_response", ID: t.name(m.ToolCallID), Response: new(t.clean(m.Text(), maxText))}}}
	}
	parts := t.parts(m.Content)
	for _, call := range m.ToolCalls {
		text := t.arguments(call)
		p := part{Type: "tool_call", ID: t.name(call.ID), Name: t.name(call.Name), Arguments: text}
		if json.Valid([]byte(text)) {
			p.Arguments = json.RawMessage(text)
		}
		parts = append(parts, p)
	}
	return message{Role: roles[m.Role], Parts: parts}
}

// parts names media and leaves their bytes out.
func (t *texts) parts(content model.Content) []part {
	parts := []part{}
	for _, block := range content {
		switch block.Type {
		case model.BlockText:
			parts = append(parts, part{Type: "text", Content: t.clean(block.Text, maxText)})
		case model.BlockThinking:
			parts = append(parts, part{Type: "reasoning", Content: t.clean(block.Text, maxText)})
		default:
			parts = append(parts, part{Type: string(block.Type), MIMEType: t.name(block.MIMEType)})
		}
	}
	return parts
}

func (t *texts) arguments(call model.ToolCall) string {
	return t.clean(cmp.Or(call.MalformedArgs, string(call.Args)), maxText)
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // it holds only strings and valid JSON
	return data
}

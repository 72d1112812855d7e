package remote

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/model"
)

// The protocol has LangChain's form of a message, which differs from ours in these.
type (
	wireMessage struct {
		Type       model.Role   `json:"type"`
		ID         string       `json:"id,omitempty"`
		Name       string       `json:"name,omitempty"`
		Content    wireContent  `json:"content"`
		Calls      []wireCall   `json:"tool_calls,omitempty"`
		BadCalls   []wireCall   `json:"invalid_tool_calls,omitempty"`
		ToolCallID string       `json:"tool_call_id,omitempty"`
		Status     model.Status `json:"status,omitempty"`
		Usage      *wireUsage   `json:"usage_metadata,omitempty"`
		Metadata   struct {
			Stop       model.StopReason `json:"stop_reason,omitempty"`
			Incomplete bool             `json:"incomplete,omitempty"`
		} `json:"response_metadata"`
	}
	wireContent []wireBlock
	wireBlock   struct {
		Type      model.BlockType `json:"type"`
		Text      string          `json:"text,omitempty"`
		Reasoning string          `json:"reasoning,omitempty"`
		Data      []byte          `json:"base64,omitempty"`
		MIMEType  string          `json:"mime_type,omitempty"`
		Cache     *struct{}       `json:"cache_control,omitempty"`
	}
	// wireCall has an object as its Args, or a string if they are malformed.
	wireCall struct {
		ID   string          `json:"id"`
		Name string          `json:"name"`
		Args json.RawMessage `json:"args,omitempty"`
	}
	wireUsage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached int `json:"cache_read"`
		} `json:"input_token_details"`
	}
)

func (c *wireContent) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]wireBlock)(c))
	} else if text != "" {
		*c = wireContent{{Type: model.BlockText, Text: text}}
	}
	return nil
}

// served is a message that is read in the protocol's form, and written in ours.
type served model.Message

func (m *served) UnmarshalJSON(data []byte) error {
	var w wireMessage
	err := json.Unmarshal(data, &w)
	*m = served{ID: w.ID, Role: w.Type, Name: w.Name, ToolCallID: w.ToolCallID, Status: w.Status, Stop: w.Metadata.Stop, Incomplete: w.Metadata.Incomplete}
	for _, b := range w.Content {
		if b.Type == "reasoning" {
			b.Type = model.BlockThinking
		}
		m.Content = append(m.Content, model.Block{Type: b.Type, Text: cmp.Or(b.Text, b.Reasoning), Data: b.Data, MIMEType: b.MIMEType})
	}
	for _, c := range append(w.Calls, w.BadCalls...) {
		call := model.ToolCall{ID: c.ID, Name: c.Name}
		if json.Unmarshal(c.Args, &call.MalformedArgs) != nil {
			call.Args = c.Args
		}
		m.ToolCalls = append(m.ToolCalls, call)
	}
	if u := w.Usage; u != nil {
		m.Usage = &model.Usage{InputTokens: u.Input, OutputTokens: u.Output, CachedTokens: u.Details.Cached}
	}
	return err
}

func encodeMessage(m model.Message) wireMessage {
	w := wireMessage{Type: m.Role, ID: m.ID, Name: m.Name, ToolCallID: m.ToolCallID, Status: m.Status}
	w.Metadata.Stop, w.Metadata.Incomplete = m.Stop, m.Incomplete
	for _, b := range m.Content {
		block := wireBlock{Type: b.Type, Text: b.Text, Data: b.Data, MIMEType: b.MIMEType}
		if b.Cache {
			block.Cache = &struct{}{}
		}
		w.Content = append(w.Content, block)
	}
	for _, c := range m.ToolCalls {
		if c.MalformedArgs != "" {
			c.Args, _ = json.Marshal(c.MalformedArgs) // a string always encodes
		}
		w.Calls = append(w.Calls, wireCall{ID: c.ID, Name: c.Name, Args: c.Args})
	}
	if u := m.Usage; u != nil {
		w.Usage = &wireUsage{Input: u.InputTokens, Output: u.OutputTokens}
		w.Usage.Details.Cached = u.CachedTokens
	}
	return w
}

// encodeInput returns an object for each write, in order, or nil for none.
func encodeInput(input graph.Command) (writes []map[string]any, _ error) {
	if len(input.Next()) > 0 {
		return nil, errors.New("the input of a remote graph can only write: make it with graph.Update")
	}
	for _, w := range input.Writes() {
		value := w.Value()
		switch v := value.(type) {
		case model.Message:
			value = encodeMessage(v)
		case []model.Message:
			messages := make([]wireMessage, len(v))
			for i, m := range v {
				messages[i] = encodeMessage(m)
			}
			value = messages
		}
		if channel.Write(w).Overwrites() {
			value = map[string]any{"__overwrite__": value}
		}
		writes = append(writes, map[string]any{w.Channel(): value})
	}
	return writes, nil
}

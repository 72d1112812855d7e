package remote

import (
	"encoding/json"
	"errors"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
)

// blocks is a message's content, which the protocol shortens to a string if it can.
type blocks []langchain.Block

func (c *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]langchain.Block)(c))
	} else if text != "" {
		*c = blocks{{Type: string(model.BlockText), Text: text}}
	}
	return nil
}

// served is a message that is read in the protocol's form, and written in ours.
type served model.Message

func (m *served) UnmarshalJSON(data []byte) error {
	var w struct {
		langchain.Message
		Content blocks `json:"content"`
	}
	err := json.Unmarshal(data, &w)
	*m = served{
		ID: w.ID, Role: model.Role(w.Type), Name: w.Name, ToolCallID: w.ToolCallID, Status: w.Status,
		Stop: w.ResponseMetadata.Stop, Incomplete: w.ResponseMetadata.Incomplete,
	}
	for _, b := range w.Content {
		block := model.Block{Type: model.BlockType(b.Type), Text: b.Text, Data: b.Base64, MIMEType: b.MIMEType, Cache: b.CacheControl != nil}
		if b.Type == "reasoning" {
			block.Type, block.Text = model.BlockThinking, b.Reasoning
		}
		m.Content = append(m.Content, block)
	}
	for _, c := range append(w.ToolCalls, w.InvalidToolCalls...) {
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

// encodeInput returns an object for each write, in order, or nil for none.
func encodeInput(input graph.Command) (writes []map[string]any, _ error) {
	if len(input.Next()) > 0 {
		return nil, errors.New("the input of a remote graph can only write: make it with graph.Update")
	}
	for _, w := range input.Writes() {
		value := langchain.Value(w.Value())
		if channel.Write(w).Overwrites() {
			value = map[string]any{"__overwrite__": value}
		}
		writes = append(writes, map[string]any{w.Channel(): value})
	}
	return writes, nil
}

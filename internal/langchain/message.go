// Package langchain has the JSON form of a message that the server and its clients share.
package langchain

import (
	"encoding/json"

	"github.com/deepstep-go/deepstep/model"
)

// Message is a message, or a piece of one, as LangChain writes it.
type Message struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Content is a string if it is only text, and otherwise a list of blocks.
	Content          any              `json:"content"`
	AdditionalKwargs struct{}         `json:"additional_kwargs"`
	ResponseMetadata ResponseMetadata `json:"response_metadata"`

	ToolCalls        []ToolCall `json:"tool_calls,omitzero"`
	InvalidToolCalls []ToolCall `json:"invalid_tool_calls,omitzero"`
	ToolCallChunks   []ToolCall `json:"tool_call_chunks,omitzero"`
	Usage            *Usage     `json:"usage_metadata,omitempty"`
	ChunkPosition    string     `json:"chunk_position,omitempty"`

	ToolCallID string       `json:"tool_call_id,omitempty"`
	Status     model.Status `json:"status,omitempty"`
}

// ResponseMetadata says why a reply is not whole.
type ResponseMetadata struct {
	Stop       model.StopReason `json:"stop_reason,omitempty"`
	Incomplete bool             `json:"incomplete,omitempty"`
}

// ToolCall is a call, whose Args are an object, or else an invalid call or a piece of
// one, whose Args are a string.
type ToolCall struct {
	Type  string          `json:"type"`
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Args  json.RawMessage `json:"args"`
	Error string          `json:"error,omitempty"`
	Index *int            `json:"index,omitempty"`
}

// Usage counts tokens.
type Usage struct {
	Input   int `json:"input_tokens"`
	Output  int `json:"output_tokens"`
	Total   int `json:"total_tokens"`
	Details struct {
		Cached int `json:"cache_read"`
	} `json:"input_token_details,omitzero"`
}

// Block is one of LangChain's standard content blocks.
type Block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	Base64    []byte `json:"base64,omitempty"`
	MIMEType  string `json:"mime_type,omitempty"`
	// CacheControl is set on a block that ends a prefix worth caching.
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
	// Index lets a client join the pieces of one block.
	Index *int `json:"index,omitempty"`
}

// Value returns what to encode in place of a channel's value or update.
func Value(v any) any {
	switch v := v.(type) {
	case model.Message:
		return MessageOf(v)
	case []model.Message:
		messages := make([]Message, len(v))
		for i := range v {
			messages[i] = MessageOf(v[i])
		}
		return messages
	}
	return v
}

// MessageOf returns m as the clients read it.
func MessageOf(m model.Message) Message {
	out := Message{
		Type: string(m.Role), ID: m.ID, Name: m.Name, Content: contentOf(m.Content), ToolCallID: m.ToolCallID, Status: m.Status,
		ResponseMetadata: ResponseMetadata{Stop: m.Stop, Incomplete: m.Incomplete},
	}
	if m.Role == model.RoleAssistant {
		out.ToolCalls, out.InvalidToolCalls = callsOf(m.ToolCalls)
	}
	if u := m.Usage; u != nil {
		out.Usage = &Usage{Input: u.InputTokens, Output: u.OutputTokens, Total: u.InputTokens + u.OutputTokens}
		out.Usage.Details.Cached = u.CachedTokens
	}
	return out
}

func contentOf(content model.Content) any {
	if len(content) == 0 {
		return ""
	} else if len(content) == 1 && content[0].Type == model.BlockText && !content[0].Cache {
		return content[0].Text
	}
	blocks := make([]Block, len(content))
	for i, b := range content {
		blocks[i] = Block{Type: string(b.Type), Text: b.Text, Base64: b.Data, MIMEType: b.MIMEType}
		if b.Type == model.BlockThinking {
			blocks[i].Type, blocks[i].Reasoning, blocks[i].Text = "reasoning", b.Text, ""
		}
		if b.Cache {
			blocks[i].CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
		}
	}
	return blocks
}

func callsOf(calls []model.ToolCall) (valid, invalid []ToolCall) {
	valid, invalid = []ToolCall{}, []ToolCall{}
	for _, call := range calls {
		switch out := (ToolCall{Type: "tool_call", ID: call.ID, Name: call.Name, Args: call.Args}); {
		case call.MalformedArgs != "":
			out.Type, out.Args, out.Error = "invalid_tool_call", quote(call.MalformedArgs), "the arguments are not a JSON object"
			invalid = append(invalid, out)
		case len(call.Args) == 0:
			out.Args = json.RawMessage("{}")
			fallthrough
		default:
			valid = append(valid, out)
		}
	}
	return valid, invalid
}

func quote(text string) json.RawMessage {
	data, _ := json.Marshal(text) // a string always encodes
	return data
}

// Pieces turns the chunks of one reply into LangChain's, which a client adds up.
type Pieces struct {
	calls int
	// thought is true once content has to be sent as blocks.
	thought bool
}

// Next returns the piece for the reply's next chunk.
func (p *Pieces) Next(chunk model.Chunk) Message {
	out := Message{Type: "AIMessageChunk", ID: chunk.ID, Content: chunk.Text, ToolCallChunks: []ToolCall{}}
	if p.thought = p.thought || chunk.Thinking != ""; p.thought {
		blocks := []Block{}
		if chunk.Thinking != "" {
			blocks = append(blocks, Block{Type: "reasoning", Reasoning: chunk.Thinking, Index: new(0)})
		}
		if chunk.Text != "" {
			blocks = append(blocks, Block{Type: "text", Text: chunk.Text, Index: new(1)})
		}
		out.Content = blocks
	}
	out.ToolCalls, out.InvalidToolCalls = callsOf(chunk.ToolCalls)
	for _, call := range chunk.ToolCalls {
		args := quote(string(call.Args) + call.MalformedArgs)
		out.ToolCallChunks = append(out.ToolCallChunks, ToolCall{Type: "tool_call_chunk", ID: call.ID, Name: call.Name, Args: args, Index: new(p.calls)})
		p.calls++
	}
	return out
}

// Last returns the piece that adds what only the finished reply tells.
func (p *Pieces) Last(reply model.Message) Message {
	whole, out := MessageOf(reply), p.Next(model.Chunk{ID: reply.ID})
	out.Name, out.Usage, out.ResponseMetadata, out.ChunkPosition = whole.Name, whole.Usage, whole.ResponseMetadata, "last"
	return out
}

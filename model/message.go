package model

import (
	"encoding/json"
	"strings"
)

// Role says who a message is from. The values are LangGraph's wire names.
type Role string

// The roles of a conversation.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "human"
	RoleAssistant Role = "ai"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	// ID is unique in a conversation. A message without one gets it when it is
	// written to a messages channel.
	ID   string `json:"id,omitempty"`
	Role Role   `json:"type"`
	// Name is the agent that wrote a reply, or the tool that gave a result.
	Name    string  `json:"name,omitempty"`
	Content Content `json:"content,omitempty"`

	// ToolCalls, Usage, Stop and Incomplete describe a reply.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Usage     *Usage     `json:"usage_metadata,omitempty"`
	Stop      StopReason `json:"stop_reason,omitempty"`
	// Incomplete marks the partial text of a reply that failed or was cancelled.
	Incomplete bool `json:"incomplete,omitempty"`

	// ToolCallID and Status describe a tool's result.
	ToolCallID string `json:"tool_call_id,omitempty"`
	Status     Status `json:"status,omitempty"`
}

// Status says whether a tool call worked.
type Status string

// The outcomes of a tool call.
const (
	StatusSuccess Status = "success"
	StatusError   Status = "error"
)

// StopReason says why a model stopped before it had finished. It is empty for
// a reply that the model ended itself.
type StopReason string

// StopLength means that the reply filled its token limit or the window.
const StopLength StopReason = "length"

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is a JSON object.
	Args json.RawMessage `json:"args,omitempty"`
	// MalformedArgs holds what the model sent when that was not a JSON object.
	// Args is then empty, and the call is never run.
	MalformedArgs string `json:"malformed_args,omitempty"`
}

// Usage counts the tokens of one model call.
type Usage struct {
	// InputTokens is the whole prompt, including CachedTokens.
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	CachedTokens int `json:"cached_tokens,omitempty"`
}

// User returns a message from the user.
func User(text string) Message { return Message{Role: RoleUser, Content: Text(text)} }

// System returns an instruction to the model.
func System(text string) Message { return Message{Role: RoleSystem, Content: Text(text)} }

// Assistant returns a reply, which may call tools.
func Assistant(text string, calls ...ToolCall) Message {
	return Message{Role: RoleAssistant, Content: Text(text), ToolCalls: calls}
}

// ToolResult returns the answer to a call that worked.
func ToolResult(call ToolCall, content Content) Message {
	return Message{Role: RoleTool, Name: call.Name, ToolCallID: call.ID, Status: StatusSuccess, Content: content}
}

// ToolError returns the answer to a call that failed or was not run.
func ToolError(call ToolCall, text string) Message {
	return Message{Role: RoleTool, Name: call.Name, ToolCallID: call.ID, Status: StatusError, Content: Text(text)}
}

// Text returns the message's text blocks, joined.
func (m Message) Text() string { return m.Content.join(BlockText) }

// Thinking returns the message's thinking blocks, joined.
func (m Message) Thinking() string { return m.Content.join(BlockThinking) }

// Content is the body of a message. In JSON it is a list of blocks; a string is
// read as one text block.
type Content []Block

// Block is one piece of content.
type Block struct {
	Type BlockType `json:"type"`
	// Text is the body of a text or thinking block.
	Text string `json:"text,omitempty"`
	// Data and MIMEType are the body of any other. A thinking block keeps in them
	// what its provider wants back with it, such as a signature.
	Data     []byte `json:"base64,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	// Cache asks a provider that caches prompts only on request to do so up to the
	// end of this block. Other providers send no such mark.
	Cache bool `json:"cache,omitempty"`
}

// BlockType says what a Block holds.
type BlockType string

// The kinds of content.
const (
	BlockText     BlockType = "text"
	BlockThinking BlockType = "thinking"
	BlockImage    BlockType = "image"
	BlockAudio    BlockType = "audio"
	BlockVideo    BlockType = "video"
	BlockFile     BlockType = "file"
)

// Text returns content of one text block, or none if text is empty.
func Text(text string) Content {
	if text == "" {
		return nil
	}
	return Content{{Type: BlockText, Text: text}}
}

func (c Content) join(kind BlockType) string {
	if len(c) == 1 && c[0].Type == kind {
		return c[0].Text
	}
	var joined strings.Builder
	for _, block := range c {
		if block.Type == kind {
			joined.WriteString(block.Text)
		}
	}
	return joined.String()
}

// UnmarshalJSON reads a list of blocks or a string.
func (c *Content) UnmarshalJSON(data []byte) error {
	if len(data) == 0 || data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	var text string
	err := json.Unmarshal(data, &text)
	*c = Text(text)
	return err
}

// Package model holds the messages of a conversation and the interface of a
// chat model. Call a model with Chat. Package model/provider opens one by name,
// and model/modeltest has a scripted model for tests.
package model

import (
	"context"
	"encoding/json"
	"iter"
)

// Model is what a provider implements. Its methods are safe for concurrent use.
type Model interface {
	// Generate returns the model's reply. If emit is not nil, it is called with
	// each piece as it arrives, on the calling goroutine. With an error, the
	// message holds what had arrived. Generate does not change the request.
	Generate(ctx context.Context, req Request, emit func(Chunk)) (Message, error)

	// Describe says which model this is. It may ask the provider.
	Describe(ctx context.Context) (Info, error)
}

// Info describes a model.
type Info struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	// Window is how many tokens the prompt and the reply may hold together, or
	// zero if that is unknown.
	Window int `json:"window"`
	// Media lists the kinds of block that the model takes besides text.
	Media []BlockType `json:"media,omitempty"`
	// Format says whether the provider honours Request.Format, and FormatWithTools
	// whether the model can still call tools in such a request.
	Format          bool `json:"format,omitempty"`
	FormatWithTools bool `json:"format_with_tools,omitempty"`
	// ToolChoice says whether the provider honours Request.ToolChoice.
	ToolChoice bool `json:"tool_choice,omitempty"`
}

// Request is one call of a model. Its slices are shared with the thread's
// state: replace them or append to them, but never change their elements.
type Request struct {
	// System is the system prompt. Its text blocks are sent as paragraphs.
	System Content
	// Before, Messages and After are sent in this order. Middleware puts its own
	// messages in Before and After, so that the history is not copied.
	Before, Messages, After []Message
	Tools                   []ToolSpec
	// ToolChoice, unless empty, makes the model call the tool of that name, or any
	// tool if it is AnyTool. A provider that cannot do so refuses the request.
	ToolChoice string
	// MaxTokens, unless zero, limits the reply.
	MaxTokens int
	// Window, unless zero, lets the server hold a window this small for the request,
	// to save memory. Only Ollama has a window to shrink, and it reloads the model.
	Window int
	// Temperature, unless nil, replaces the model's own.
	Temperature *float64
	// Format, unless empty, is a JSON Schema that the reply's text must fit.
	Format json.RawMessage
	// Headers are HTTP headers for this request alone. They replace those of the
	// model's own configuration that have the same name.
	Headers map[string]string
}

// AnyTool is the ToolChoice that asks for a call of whichever tool.
const AnyTool = "*"

// Conversation yields Before, Messages and After.
func (r Request) Conversation() iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for _, part := range [...][]Message{r.Before, r.Messages, r.After} {
			for _, message := range part {
				if !yield(message) {
					return
				}
			}
		}
	}
}

// ToolSpec is a tool as a model sees it.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of the arguments, an object.
	Parameters json.RawMessage `json:"parameters"`
}

// Chunk is a piece of a reply, and the data of a messages event while a model
// is writing. The chunks of one reply share its ID.
type Chunk struct {
	// ID is set by Chat; a provider leaves it empty.
	ID       string `json:"id"`
	Text     string `json:"text,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	// ToolCalls are whole calls, each in exactly one chunk.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
}

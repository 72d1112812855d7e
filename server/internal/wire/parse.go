package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Unmarshal decodes an update for a channel. Messages may have any of the forms that
// LangChain takes.
func Unmarshal(data []byte, into any) (err error) {
	switch into := into.(type) {
	case *model.Message:
		*into, err = parseMessage(data)
		return err
	case *[]model.Message:
		items := []json.RawMessage{data}
		if data[0] == '[' || !web.Given(data) {
			items = nil
			if err := json.Unmarshal(data, &items); err != nil {
				return err
			}
		}
		*into = make([]model.Message, len(items))
		for i, item := range items {
			if (*into)[i], err = parseMessage(item); err != nil {
				return fmt.Errorf("message %d: %w", i+1, err)
			}
		}
		return nil
	}
	return web.Unmarshal(data, into)
}

var roles = map[string]model.Role{
	"human": model.RoleUser, "user": model.RoleUser, "HumanMessage": model.RoleUser,
	"ai": model.RoleAssistant, "assistant": model.RoleAssistant, "AIMessage": model.RoleAssistant, "AIMessageChunk": model.RoleAssistant,
	"system": model.RoleSystem, "developer": model.RoleSystem, "SystemMessage": model.RoleSystem,
	"tool": model.RoleTool, "ToolMessage": model.RoleTool,
	"remove": "remove", "RemoveMessage": "remove",
}

// givenMessage has every field that the clients' libraries write.
type givenMessage struct {
	Type, Role, ID, Name string
	Content              json.RawMessage
	ToolCalls            []givenCall                `json:"tool_calls"`
	InvalidToolCalls     []givenCall                `json:"invalid_tool_calls"`
	ToolCallID           string                     `json:"tool_call_id"`
	Status               model.Status               `json:"status"`
	Usage                json.RawMessage            `json:"usage_metadata"`
	ResponseMetadata     json.RawMessage            `json:"response_metadata"`
	AdditionalKwargs     map[string]json.RawMessage `json:"additional_kwargs"`
	Artifact             json.RawMessage
	// These say nothing that the fields above do not.
	Example        bool
	Metadata       struct{}
	ToolCallChunks json.RawMessage `json:"tool_call_chunks"`
	ChunkPosition  string          `json:"chunk_position"`
}

type givenCall struct {
	Type, ID, Name, Error string
	Args                  json.RawMessage
	// Function is OpenAI's form.
	Function struct{ Name, Arguments string }
}

func parseMessage(data []byte) (m model.Message, err error) {
	given, err := readMessage(data)
	if err != nil {
		return m, err
	}
	kind := cmp.Or(given.Role, given.Type)
	m = model.Message{ID: given.ID, Role: roles[kind], Name: given.Name, ToolCallID: given.ToolCallID, Status: given.Status}
	if err := given.takeKwargs(); err != nil {
		return m, err
	}
	switch {
	case m.Role == "":
		return m, fmt.Errorf("its role or type is %.100q: use human, ai, system, tool or remove", kind)
	case m.Role == model.RoleTool && m.ToolCallID == "":
		return m, errors.New("a tool message needs a tool_call_id: give that of the call it answers")
	case web.Given(given.Artifact):
		return m, errors.New("messages keep no artifact: put it in the content, or in a channel")
	}
	if err := web.OneOf("status", m.Status, model.StatusSuccess, model.StatusError); err != nil {
		return m, err
	}
	if m.Content, err = parseContent(given.Content); err != nil {
		return m, err
	}
	for _, call := range append(given.ToolCalls, given.InvalidToolCalls...) {
		m.ToolCalls = append(m.ToolCalls, call.parse())
	}
	return m, given.describe(&m)
}

// readMessage takes a string, a pair of role and content, an object, or the object in
// which LangChain serializes an instance.
func readMessage(data []byte) (given givenMessage, _ error) {
	switch data[0] {
	case '"':
		return givenMessage{Role: "user", Content: data}, nil
	case '[':
		var pair []json.RawMessage
		if json.Unmarshal(data, &pair) != nil || len(pair) != 2 || json.Unmarshal(pair[0], &given.Role) != nil {
			return given, errors.New("a list is not a message unless it is [role, content]: give that, or an object")
		}
		given.Content = pair[1]
		return given, nil
	}
	var instance struct {
		LC     int
		ID     []string
		Kwargs json.RawMessage
	}
	if json.Unmarshal(data, &instance) == nil && instance.LC == 1 && len(instance.ID) > 0 {
		given.Role, data = instance.ID[len(instance.ID)-1], instance.Kwargs
	}
	err := web.Unmarshal(data, &given)
	return given, err
}

// takeKwargs takes back the fields that Python's LangChain moves to additional_kwargs as it
// reads a message, and refuses anything else there.
func (g *givenMessage) takeKwargs() error {
	for name, value := range g.AdditionalKwargs {
		switch {
		case !web.Given(value):
		case name == "invalid_tool_calls":
			if err := web.Unmarshal(value, &g.InvalidToolCalls); err != nil {
				return err
			}
		case name == "usage_metadata":
			g.Usage = value
		case name == "tool_calls": // OpenAI's adapters repeat the calls there
		default:
			return fmt.Errorf("messages keep no additional_kwargs, such as %.100q: put it in the content, or in a channel", name)
		}
	}
	return nil
}

// describe takes what is known here from a provider's account of a reply.
func (g *givenMessage) describe(m *model.Message) error {
	if web.Given(g.Usage) {
		var u langchain.Usage
		if json.Unmarshal(g.Usage, &u) != nil {
			return errors.New("usage_metadata does not hold counts: give input_tokens and output_tokens")
		}
		m.Usage = &model.Usage{InputTokens: u.Input, OutputTokens: u.Output, CachedTokens: u.Details.Cached}
	}
	var metadata langchain.ResponseMetadata
	if web.Given(g.ResponseMetadata) && json.Unmarshal(g.ResponseMetadata, &metadata) != nil {
		return errors.New("response_metadata is not valid: leave it out")
	}
	if m.Incomplete = metadata.Incomplete; metadata.Stop == model.StopLength {
		m.Stop = model.StopLength
	}
	return nil
}

func (c givenCall) parse() model.ToolCall {
	call := model.ToolCall{ID: cmp.Or(c.ID, ids.Random("call_")), Name: cmp.Or(c.Name, c.Function.Name)}
	args := c.Function.Arguments
	if web.Given(c.Args) && json.Unmarshal(c.Args, &args) != nil {
		args = string(c.Args)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(cmp.Or(args, "{}"))) == nil && compact.Bytes()[0] == '{' {
		call.Args = compact.Bytes()
	} else {
		call.MalformedArgs = args
	}
	return call
}

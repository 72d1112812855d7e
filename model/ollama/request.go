package ollama

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// unseenImage stands in for an image that a tool gave to a model without vision.
const unseenImage = "[An image was left out, because this model cannot see images.]"

var roles = map[model.Role]string{
	model.RoleSystem:    "system",
	model.RoleUser:      "user",
	model.RoleAssistant: "assistant",
	model.RoleTool:      "tool",
}

func (m *Model) request(req model.Request, t traits) (*api.ChatRequest, error) {
	if err := wire.CheckSettings(req); err != nil {
		return nil, err
	}
	if req.ToolChoice != "" {
		return nil, errors.New("Request.ToolChoice is set, but Ollama cannot force a tool call; ask for the call in the prompt")
	}
	messages, err := encodeConversation(req, t)
	if err != nil {
		return nil, err
	}
	tools, err := encodeTools(req.Tools)
	if err != nil {
		return nil, err
	}

	options := m.remote.options(t)
	options["temperature"] = m.temperature
	if req.Temperature != nil {
		options["temperature"] = *req.Temperature
	}
	if req.MaxTokens > 0 {
		options["num_predict"] = req.MaxTokens
	}
	return &api.ChatRequest{
		Model:     m.remote.name,
		Messages:  messages,
		Tools:     tools,
		Format:    req.Format,
		Options:   options,
		KeepAlive: &m.remote.keepAlive,
		Think:     &m.think,
		Truncate:  new(false), // Or the server drops the oldest messages of a long prompt.
		Shift:     new(false), // Or it drops them when the reply fills the window.
	}, nil
}

func encodeConversation(req model.Request, t traits) ([]api.Message, error) {
	messages := make([]api.Message, 0, 1+len(req.Before)+len(req.Messages)+len(req.After))
	if len(req.System) > 0 {
		system, err := encodeMessage(model.Message{Role: model.RoleSystem, Content: req.System}, t)
		if err != nil {
			return nil, err
		}
		messages = append(messages, system)
	}
	for message := range req.Conversation() {
		encoded, err := encodeMessage(message, t)
		if err != nil {
			return nil, err
		}
		messages = append(messages, encoded)
	}
	if len(messages) == 0 {
		// The server would load the model and report an empty success.
		return nil, errors.New("the request has no messages")
	}
	return messages, nil
}

func encodeMessage(message model.Message, t traits) (api.Message, error) {
	role, ok := roles[message.Role]
	if !ok {
		return api.Message{}, fmt.Errorf("a message has the unknown role %q", message.Role)
	}
	encoded := api.Message{Role: role, Thinking: message.Thinking()}
	if message.Role == model.RoleTool {
		// Some templates match a result to its call by name, others by ID.
		encoded.ToolName, encoded.ToolCallID = message.Name, message.ToolCallID
	}
	for i, call := range message.ToolCalls {
		function := api.ToolCallFunction{Index: i, Name: call.Name, Arguments: encodeArguments(call)}
		encoded.ToolCalls = append(encoded.ToolCalls, api.ToolCall{ID: call.ID, Function: function})
	}

	var paragraphs []string
	for _, block := range message.Content {
		switch {
		case block.Type == model.BlockThinking:
		case block.Type == model.BlockText:
			paragraphs = append(paragraphs, block.Text)
		case block.Type == model.BlockImage && !t.blind:
			encoded.Images = append(encoded.Images, block.Data)
		case message.Role == model.RoleTool && block.Type == model.BlockImage:
			// The model chose to read it. An error would end the thread for good.
			paragraphs = append(paragraphs, unseenImage)
		case message.Role == model.RoleTool:
			paragraphs = append(paragraphs, wire.LeftOut(block))
		case block.Type != model.BlockImage:
			return api.Message{}, fmt.Errorf("a message has a block of type %q; Ollama takes only text and images", block.Type)
		default:
			return api.Message{}, errors.New("a message has an image, which this model cannot see; use a model with vision")
		}
	}
	encoded.Content = strings.Join(paragraphs, "\n\n")
	return encoded, nil
}

// encodeArguments keeps the arguments' order, so that the prompt repeats what the
// model wrote. Ollama takes only an object: anything else is quoted inside one.
func encodeArguments(call model.ToolCall) api.ToolCallFunctionArguments {
	arguments := api.NewToolCallFunctionArguments()
	malformed := call.MalformedArgs
	members, err := parseObject(call.Args)
	if err != nil && malformed == "" {
		malformed = string(call.Args)
	}
	if malformed != "" {
		arguments.Set("malformed_args", malformed)
	}
	for _, member := range members {
		arguments.Set(member.name, member.value)
	}
	return arguments
}

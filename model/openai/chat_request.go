package openai

import (
	"encoding/json"
	"slices"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

func (m *Model) chatParams(p wire.Prompt) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{
		Model:           m.server.Name,
		Messages:        chatMessages(p.Messages),
		ReasoningEffort: shared.ReasoningEffort(m.effort),
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	for _, tool := range p.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Parameters}) // A map would lose their order.
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	switch p.ToolChoice {
	case "":
	case model.AnyTool:
		params.ToolChoice.OfAuto = sdk.String("required")
	default:
		params.ToolChoice = sdk.ToolChoiceOptionFunctionToolChoice(sdk.ChatCompletionNamedToolChoiceFunctionParam{Name: p.ToolChoice})
	}
	if len(p.Format) > 0 {
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: formatName, Schema: p.Format, Strict: sdk.Bool(strict(p.Format))},
		}
	}
	if p.MaxTokens > 0 {
		params.MaxTokens = sdk.Int(int64(p.MaxTokens)) // More gateways know it than max_completion_tokens.
	}
	if p.Temperature != nil {
		params.Temperature = sdk.Float(*p.Temperature)
	}
	if m.server.Service == openRouter {
		// Or it takes the middle out of a prompt that is too long for a small model.
		params.SetExtraFields(map[string]any{"plugins": json.RawMessage(`[{"id":"context-compression","enabled":false}]`)})
	}
	return params
}

func chatMessages(messages []model.Message) []sdk.ChatCompletionMessageParamUnion {
	encoded := make([]sdk.ChatCompletionMessageParamUnion, 0, len(messages))
	// A tool's result can hold only text, and nothing may come between results. So
	// their media follow the last one, as if from the user.
	var attached model.Content
	for i, message := range messages {
		switch message.Role {
		case model.RoleSystem:
			encoded = append(encoded, sdk.SystemMessage(wire.Paragraphs(message.Content)))
		case model.RoleUser:
			encoded = append(encoded, userMessage(message.Content))
		case model.RoleAssistant:
			encoded = append(encoded, assistantMessage(message))
		case model.RoleTool:
			text := message.Content
			if media := wire.Media(message.Content); len(media) > 0 {
				text = slices.Concat(text, model.Text("[The attachment follows.]"))
				attached = slices.Concat(attached, model.Text("Attached to the result of "+message.Name+" ("+message.ToolCallID+"):"), media)
			}
			encoded = append(encoded, sdk.ToolMessage(wire.Paragraphs(text), message.ToolCallID))
			if attached != nil && (i+1 == len(messages) || messages[i+1].Role != model.RoleTool) {
				encoded, attached = append(encoded, userMessage(attached)), nil
			}
		}
	}
	return encoded
}

// userMessage sends plain text as a string, which every gateway takes.
func userMessage(content model.Content) sdk.ChatCompletionMessageParamUnion {
	if len(wire.Media(content)) == 0 {
		return sdk.UserMessage(wire.Paragraphs(content))
	}
	parts := make([]sdk.ChatCompletionContentPartUnionParam, len(content))
	for i, block := range content {
		switch block.Type {
		case model.BlockImage:
			parts[i] = sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: wire.DataURL(block)})
		case model.BlockFile:
			parts[i] = sdk.FileContentPart(sdk.ChatCompletionContentPartFileFileParam{FileData: sdk.String(wire.DataURL(block)), Filename: sdk.String(fileName)})
		default:
			parts[i] = sdk.TextContentPart(block.Text)
		}
	}
	return sdk.UserMessage(parts)
}

// assistantMessage sends "" for no text, since some gateways refuse null.
func assistantMessage(reply model.Message) sdk.ChatCompletionMessageParamUnion {
	message := sdk.AssistantMessage(wire.Paragraphs(reply.Content))
	for _, call := range reply.ToolCalls {
		message.OfAssistant.ToolCalls = append(message.OfAssistant.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &sdk.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.Args)},
			},
		})
	}
	if len(reply.Content) > 0 && reply.Content[0].Type == model.BlockThinking {
		message.OfAssistant.SetExtraFields(reasoningFields(reply.Content[0]))
	}
	return message
}

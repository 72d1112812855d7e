package openai

import (
	"encoding/json"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// The APIs want a name for a format and for a file, which a request has not.
const (
	formatName = "reply"
	fileName   = "document.pdf"
)

// kept is what a thinking block holds for the Responses API: a reasoning item, or
// the phase of the text that follows.
type kept struct {
	ID        string   `json:"id,omitempty"`
	Encrypted string   `json:"encrypted,omitempty"`
	Summary   []string `json:"summary,omitempty"`
	Phase     string   `json:"phase,omitempty"`
}

func (m *Model) responseParams(p wire.Prompt) responses.ResponseNewParams {
	p.MendCallIDs()
	params := responses.ResponseNewParams{
		Model:      m.server.Name,
		Store:      param.NewOpt(false),
		Truncation: responses.ResponseNewParamsTruncationDisabled,
	}
	for _, message := range p.Messages {
		params.Input.OfInputItemList = appendItems(params.Input.OfInputItemList, message)
	}
	for _, tool := range p.Tools {
		// Strict would make every optional argument required.
		function := responses.FunctionToolParam{Name: tool.Name, Description: param.NewOpt(tool.Description), Strict: param.NewOpt(false)}
		function.SetExtraFields(map[string]any{"parameters": tool.Parameters}) // A map would lose their order.
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &function})
	}
	switch p.ToolChoice {
	case "":
	case model.AnyTool:
		params.ToolChoice.OfToolChoiceMode = param.NewOpt(responses.ToolChoiceOptionsRequired)
	default:
		params.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: p.ToolChoice}
	}
	if len(p.Format) > 0 {
		format := responses.ResponseFormatTextJSONSchemaConfigParam{Name: formatName, Strict: param.NewOpt(strict(p.Format))}
		format.SetExtraFields(map[string]any{"schema": p.Format})
		params.Text.Format.OfJSONSchema = &format
	}
	if p.MaxTokens > 0 {
		params.MaxOutputTokens = param.NewOpt(int64(p.MaxTokens))
	}
	if p.Temperature != nil {
		params.Temperature = param.NewOpt(*p.Temperature)
	}
	params.Reasoning.Effort = shared.ReasoningEffort(m.effort)
	if m.effort != "" && m.effort != "none" {
		params.Reasoning.Summary = shared.ReasoningSummaryAuto
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	return params
}

type item = responses.ResponseInputItemUnionParam

func appendItems(items []item, message model.Message) []item {
	switch message.Role {
	case model.RoleAssistant:
		return appendReply(items, message)
	case model.RoleTool:
		return append(items, item{OfFunctionCallOutput: toolOutput(message)})
	case model.RoleSystem:
		return append(items, textItem(responses.EasyInputMessageRoleSystem, wire.Paragraphs(message.Content)))
	}
	user := textItem(responses.EasyInputMessageRoleUser, wire.Paragraphs(message.Content))
	if len(wire.Media(message.Content)) > 0 {
		user.OfMessage.Content = responses.EasyInputMessageContentUnionParam{OfInputItemContentList: inputParts(message.Content)}
	}
	return append(items, user)
}

func textItem(role responses.EasyInputMessageRole, text string) item {
	return item{OfMessage: &responses.EasyInputMessageParam{
		Type: responses.EasyInputMessageTypeMessage, Role: role,
		Content: responses.EasyInputMessageContentUnionParam{OfString: param.NewOpt(text)},
	}}
}

func appendReply(items []item, reply model.Message) []item {
	var phase string
	for _, block := range reply.Content {
		if block.Type == model.BlockText {
			text := textItem(responses.EasyInputMessageRoleAssistant, block.Text)
			text.OfMessage.Phase, phase = responses.EasyInputMessagePhase(phase), ""
			items = append(items, text)
			continue
		}
		var k kept
		if json.Unmarshal(block.Data, &k) != nil || k.Encrypted == "" {
			phase = k.Phase
			continue
		}
		reasoning := responses.ResponseReasoningItemParam{
			ID: k.ID, EncryptedContent: param.NewOpt(k.Encrypted), Summary: []responses.ResponseReasoningItemSummaryParam{},
		}
		for _, text := range k.Summary {
			reasoning.Summary = append(reasoning.Summary, responses.ResponseReasoningItemSummaryParam{Text: text})
		}
		items = append(items, item{OfReasoning: &reasoning})
	}
	for _, call := range reply.ToolCalls {
		items = append(items, item{OfFunctionCall: &responses.ResponseFunctionToolCallParam{CallID: call.ID, Name: call.Name, Arguments: string(call.Args)}})
	}
	// The API refuses reasoning that led to nothing, as in a reply that broke off.
	for items[len(items)-1].OfReasoning != nil {
		items = items[:len(items)-1]
	}
	return items
}

func inputParts(content model.Content) (parts responses.ResponseInputMessageContentListParam) {
	for _, block := range content {
		var part responses.ResponseInputContentUnionParam
		switch block.Type {
		case model.BlockImage:
			part.OfInputImage = &responses.ResponseInputImageParam{ImageURL: param.NewOpt(wire.DataURL(block)), Detail: responses.ResponseInputImageDetailAuto}
		case model.BlockFile:
			part.OfInputFile = &responses.ResponseInputFileParam{FileData: param.NewOpt(wire.DataURL(block)), Filename: param.NewOpt(fileName)}
		default:
			part.OfInputText = &responses.ResponseInputTextParam{Text: block.Text}
		}
		parts = append(parts, part)
	}
	return parts
}

func toolOutput(result model.Message) *responses.ResponseInputItemFunctionCallOutputParam {
	output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: param.NewOpt(result.ToolCallID)}
	if len(wire.Media(result.Content)) == 0 {
		output.Output.OfString = param.NewOpt(wire.Paragraphs(result.Content))
		return output
	}
	// The SDK has a second set of types for the same parts.
	output.Output = param.Override[responses.ResponseInputItemFunctionCallOutputOutputUnionParam](inputParts(result.Content))
	return output
}

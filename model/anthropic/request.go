package anthropic

import (
	"cmp"
	"encoding/base64"
	"encoding/json"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// leastBudget is the smallest budget for thinking that the API takes.
const leastBudget = 1024

// kept is what a thinking block holds for the API: one or the other.
type kept struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

type block = sdk.ContentBlockParamUnion

func (m *Model) params(p wire.Prompt, t traits) sdk.MessageNewParams {
	p.MendCallIDs()
	params := sdk.MessageNewParams{Model: m.server.Name, MaxTokens: cmp.Or(int64(p.MaxTokens), t.maxTokens)}
	for _, tool := range p.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: tool.Name, Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Parameters),
		}})
	}
	addConversation(&params, p)

	switch p.ToolChoice {
	case "":
	case model.AnyTool:
		params.ToolChoice.OfAny = new(sdk.ToolChoiceAnyParam)
	default:
		params.ToolChoice = sdk.ToolChoiceParamOfTool(p.ToolChoice)
	}
	if p.Temperature != nil {
		// The SDK has dropped the field, since new models refuse it. Older ones do not.
		params.SetExtraFields(map[string]any{"temperature": *p.Temperature})
	}
	m.addThinking(&params, t)
	return params
}

func (m *Model) addThinking(params *sdk.MessageNewParams, t traits) {
	switch {
	case m.think == "":
		return
	case m.think == "off":
		params.Thinking.OfDisabled = new(sdk.ThinkingConfigDisabledParam)
		return
	case t.adaptive:
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
	case params.MaxTokens > leastBudget: // A shorter reply has no room to think.
		params.Thinking.OfEnabled = &sdk.ThinkingConfigEnabledParam{BudgetTokens: max(params.MaxTokens/2, leastBudget)}
	}
	if m.think != "on" {
		params.OutputConfig.Effort = sdk.OutputConfigEffort(m.think)
	}
}

// addConversation sends the system messages at the start as the system prompt, and
// later ones as the user's, which every model takes. Neighbours of one role merge,
// since the results of a turn's calls must share a message.
func addConversation(params *sdk.MessageNewParams, p wire.Prompt) {
	var marks marks
	for _, message := range p.Messages {
		if message.Role != model.RoleSystem {
			break
		}
		for _, text := range message.Content {
			params.System = append(params.System, sdk.TextBlockParam{Text: text.Text})
			marks.system = append(marks.system, text.Cache)
		}
		p.Messages, p.Lasting = p.Messages[1:], p.Lasting-1
	}

	for i, message := range p.Messages {
		blocks := encodeMessage(message, &marks)
		if len(blocks) == 0 {
			continue
		}
		last := sdk.MessageParam{}
		if n := len(params.Messages); n > 0 {
			last = params.Messages[n-1]
		}
		switch reply := message.Role == model.RoleAssistant; {
		case reply && last.OfAssistant != nil:
			last.OfAssistant.Content = append(last.OfAssistant.Content, blocks...)
		case reply:
			marks.previousTail = marks.tail
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(blocks...))
		case last.OfUser != nil:
			last.OfUser.Content = append(last.OfUser.Content, blocks...)
		default:
			params.Messages = append(params.Messages, sdk.NewUserMessage(blocks...))
		}
		if i < p.Lasting {
			marks.tail = cmp.Or(blocks[len(blocks)-1].GetCacheControl(), marks.tail)
		}
	}
	marks.set(params)
}

func encodeMessage(message model.Message, marks *marks) (blocks []block) {
	if message.Role == model.RoleTool {
		return []block{encodeResult(message, marks)}
	}
	for _, content := range message.Content {
		if encoded, ok := encodeBlock(content); ok {
			marks.ask(content.Cache, encoded)
			blocks = append(blocks, encoded)
		}
	}
	for _, call := range message.ToolCalls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, call.Args, call.Name))
	}
	return blocks
}

func encodeResult(message model.Message, marks *marks) block {
	result := &sdk.ToolResultBlockParam{ToolUseID: message.ToolCallID}
	if message.Status == model.StatusError {
		result.IsError = sdk.Bool(true)
		if len(message.Content) == 0 {
			message.Content = model.Text("The call failed.") // The API refuses an empty error.
		}
	}
	for _, content := range message.Content {
		part, _ := encodeBlock(content)
		result.Content = append(result.Content, sdk.ToolResultBlockParamContentUnion{OfText: part.OfText, OfImage: part.OfImage, OfDocument: part.OfDocument})
		marks.ask(content.Cache, block{OfToolResult: result})
	}
	return block{OfToolResult: result}
}

func encodeBlock(content model.Block) (_ block, ok bool) {
	switch content.Type {
	case model.BlockImage:
		return sdk.NewImageBlockBase64(content.MIMEType, base64.StdEncoding.EncodeToString(content.Data)), true
	case model.BlockFile:
		return sdk.NewDocumentBlock(sdk.Base64PDFSourceParam{Data: base64.StdEncoding.EncodeToString(content.Data)}), true
	case model.BlockThinking:
		var k kept
		if json.Unmarshal(content.Data, &k) == nil && k.Redacted != "" {
			return sdk.NewRedactedThinkingBlock(k.Redacted), true
		}
		return sdk.NewThinkingBlock(k.Signature, content.Text), k.Signature != ""
	default:
		return sdk.NewTextBlock(content.Text), true
	}
}

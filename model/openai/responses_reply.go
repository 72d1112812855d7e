package openai

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// respond is one exchange on the Responses API.
func (m *Model) respond(ctx context.Context, prompt wire.Prompt, reply *wire.Reply) error {
	service := responses.NewResponseService(m.options...)
	stream := service.NewStreaming(ctx, m.responseParams(prompt))
	defer stream.Close()
	for !reply.Done && stream.Next() {
		if err := readEvent(stream.Current(), reply); err != nil {
			return err
		}
	}
	if failed, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return wire.ParseFailure(failed.Event.Data)
	}
	// Ollama calls a reply complete when it has run into the limit.
	if reply.Usage != nil && prompt.MaxTokens > 0 && reply.Usage.OutputTokens >= prompt.MaxTokens {
		reply.Stop = model.StopLength
	}
	return stream.Err()
}

func readEvent(event responses.ResponseStreamEventUnion, reply *wire.Reply) error {
	switch event.Type {
	case "response.output_text.delta":
		reply.Text(event.Delta)
	case "response.reasoning_summary_part.added":
		if event.SummaryIndex > 0 {
			reply.Thinking("\n\n")
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		reply.Thinking(event.Delta)
	case "response.refusal.delta":
		reply.Refusal += event.Delta
	case "response.output_item.added":
		if phase := event.Item.Phase; phase != "" {
			reply.EndBlock()
			keep(reply, kept{Phase: string(phase)})
		}
	case "response.output_item.done":
		readItem(event.Item, reply)
	case "response.completed", "response.incomplete":
		readEnd(event.Response, reply)
	case "response.failed":
		return wire.ParseFailure([]byte(event.Response.Error.RawJSON()))
	case "error":
		return wire.ParseFailure([]byte(event.RawJSON()))
	}
	return nil
}

func readItem(item responses.ResponseOutputItemUnion, reply *wire.Reply) {
	switch {
	case item.Type == "function_call":
		reply.Calls = append(reply.Calls, &wire.Call{ID: item.CallID, Name: item.Name, Args: []byte(item.Arguments.OfString)})
	case item.Type == "reasoning" && item.EncryptedContent != "":
		k := kept{ID: item.ID, Encrypted: item.EncryptedContent}
		for _, part := range item.Summary {
			k.Summary = append(k.Summary, part.Text)
		}
		keep(reply, k)
	}
	reply.EndBlock()
}

func keep(reply *wire.Reply, k kept) {
	data, _ := json.Marshal(k)
	reply.Sign(data)
}

func readEnd(response responses.Response, reply *wire.Reply) {
	reply.Done = true
	if usage := response.Usage; usage.InputTokens+usage.OutputTokens > 0 {
		reply.Usage = &model.Usage{
			InputTokens: int(usage.InputTokens), OutputTokens: int(usage.OutputTokens), CachedTokens: int(usage.InputTokensDetails.CachedTokens),
		}
	}
	switch response.IncompleteDetails.Reason {
	case "":
	case "content_filter":
		reply.Refusal = filtered
	default:
		reply.Stop = model.StopLength
	}
}

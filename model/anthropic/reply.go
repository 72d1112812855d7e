package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

func (m *Model) exchange(ctx context.Context, params sdk.MessageNewParams, reply *wire.Reply) error {
	stream := m.client.Messages.NewStreaming(ctx, params)
	defer stream.Close()
	r := reader{reply: reply, calls: map[int64]*wire.Call{}}
	for !reply.Done && stream.Next() {
		r.add(stream.Current())
	}
	if failed, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return wire.ParseFailure([]byte(failed.RawJSON()))
	}
	return stream.Err()
}

type reader struct {
	reply *wire.Reply
	calls map[int64]*wire.Call // by their block's index
	kept  kept                 // for the block that is arriving

	// The API counts the prompt in three parts, and may revise each at the end.
	fresh, written, cached int64
}

func (r *reader) add(event sdk.MessageStreamEventUnion) {
	switch event.Type {
	case "message_start":
		usage := event.Message.Usage
		r.fresh, r.written, r.cached = usage.InputTokens, usage.CacheCreationInputTokens, usage.CacheReadInputTokens
	case "content_block_start":
		start := event.ContentBlock
		r.kept = kept{Signature: start.Signature, Redacted: start.Data}
		r.reply.Thinking(start.Thinking)
		r.reply.Text(start.Text)
		if start.Type == "tool_use" {
			r.calls[event.Index] = &wire.Call{ID: start.ID, Name: start.Name}
			r.reply.Calls = append(r.reply.Calls, r.calls[event.Index])
		}
	case "content_block_delta":
		r.kept.Signature += event.Delta.Signature
		r.reply.Thinking(event.Delta.Thinking)
		r.reply.Text(event.Delta.Text)
		if call := r.calls[event.Index]; call != nil {
			call.Args = append(call.Args, event.Delta.PartialJSON...)
		}
	case "content_block_stop":
		if r.kept != (kept{}) {
			data, _ := json.Marshal(r.kept)
			r.reply.Sign(data)
		}
		r.reply.EndBlock()
	case "message_delta":
		r.end(event.Delta, event.Usage)
	case "message_stop":
		r.reply.Done = true
	}
}

func (r *reader) end(delta sdk.MessageStreamEventUnionDelta, usage sdk.MessageDeltaUsage) {
	cached := cmp.Or(usage.CacheReadInputTokens, r.cached)
	input := cmp.Or(usage.InputTokens, r.fresh) + cmp.Or(usage.CacheCreationInputTokens, r.written) + cached
	r.reply.Usage = &model.Usage{InputTokens: int(input), OutputTokens: int(usage.OutputTokens), CachedTokens: int(cached)}

	switch delta.StopReason {
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		r.reply.Stop = model.StopLength
	case sdk.StopReasonRefusal:
		r.reply.Refusal = cmp.Or(delta.StopDetails.Explanation, string(delta.StopDetails.Category), "it gave no reason")
	}
}

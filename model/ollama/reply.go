package ollama

import (
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/model"
)

// reply gathers the parts of a streamed answer.
type reply struct {
	text, thinking strings.Builder
	calls          []model.ToolCall
	usage          *model.Usage
	stop           model.StopReason
	timing         model.Timing
	done           bool
}

// add takes in one part and passes what is new to emit, which may be nil.
func (r *reply) add(part api.ChatResponse, emit func(model.Chunk)) error {
	chunk := model.Chunk{Text: part.Message.Content, Thinking: part.Message.Thinking}
	for _, call := range part.Message.ToolCalls {
		args, err := marshalObject(call.Function.Arguments.All())
		if err != nil {
			return err
		}
		chunk.ToolCalls = append(chunk.ToolCalls, model.ToolCall{ID: call.ID, Name: call.Function.Name, Args: args})
	}
	r.text.WriteString(chunk.Text)
	r.thinking.WriteString(chunk.Thinking)
	r.calls = append(r.calls, chunk.ToolCalls...)
	if part.Done {
		r.finish(part)
	}
	if emit != nil && (chunk.Text != "" || chunk.Thinking != "" || len(chunk.ToolCalls) > 0) {
		emit(chunk)
	}
	return nil
}

func (r *reply) finish(last api.ChatResponse) {
	r.done = true
	r.timing.Load, r.timing.Prompt, r.timing.Generate = last.LoadDuration, last.PromptEvalDuration, last.EvalDuration
	r.usage = &model.Usage{InputTokens: last.PromptEvalCount, OutputTokens: last.EvalCount}
	if cached := last.PromptEvalCachedCount; cached != nil {
		r.usage.CachedTokens = *cached
	}
	if last.DoneReason == "length" {
		r.stop = model.StopLength
	}
}

func (r *reply) message() model.Message {
	message := model.Assistant(r.text.String(), r.calls...)
	if r.thinking.Len() > 0 {
		thinking := model.Block{Type: model.BlockThinking, Text: r.thinking.String()}
		message.Content = slices.Insert(message.Content, 0, thinking)
	}
	message.Usage, message.Stop, message.Incomplete = r.usage, r.stop, !r.done
	return message
}

package modeltest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/model"
)

// stream emits reply piece by piece and returns what it had emitted, which
// matters only if ctx stopped it.
func stream(ctx context.Context, reply model.Message, delay time.Duration, emit func(model.Chunk)) (model.Message, error) {
	sent := model.Message{ID: reply.ID, Role: reply.Role, Name: reply.Name, Incomplete: true}
	var pause time.Duration // none before the first word
	for _, block := range reply.Content {
		if block.Type == model.BlockImage {
			continue
		}
		for done := 0; done < len(block.Text); {
			if err := sleep(ctx, pause); err != nil {
				return sent, err
			}
			pause = delay
			if done == 0 {
				sent.Content = append(sent.Content, model.Block{Type: block.Type})
			}
			word := firstWord(block.Text[done:])
			done += len(word)
			sent.Content[len(sent.Content)-1].Text = block.Text[:done]
			if block.Type == model.BlockThinking {
				emit(model.Chunk{Thinking: word})
			} else {
				emit(model.Chunk{Text: word})
			}
		}
	}
	for _, call := range reply.ToolCalls {
		if err := ctx.Err(); err != nil {
			return sent, err
		}
		sent.ToolCalls = append(sent.ToolCalls, call)
		call.Args = slices.Clone(call.Args)
		emit(model.Chunk{ToolCalls: []model.ToolCall{call}})
	}
	return sent, nil
}

// firstWord returns text's first word with the space around it.
func firstWord(text string) string {
	const space = " \t\r\n"
	rest := strings.TrimLeft(text, space)
	end := strings.IndexAny(rest, space)
	if end < 0 {
		return text
	}
	rest = strings.TrimLeft(rest[end:], space)
	return text[:len(text)-len(rest)]
}

func sleep(ctx context.Context, pause time.Duration) error {
	if pause > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ctx.Err()
}

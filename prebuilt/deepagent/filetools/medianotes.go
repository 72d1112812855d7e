package filetools

import (
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// textOnly marks how many messages at the start of the history hold no media, so that
// a turn does not look through them again.
var textOnly = state.Untracked[mark]("files_text_only", state.Private)

type mark struct {
	count  int
	lastID string
}

// markEvery is how far the history grows before the mark is moved, which costs more
// than looking at a few messages.
const markEvery = 64

// GuardModelCall puts a note in place of each block that the model cannot take. It is
// a guard because a wrapper may still change the model.
func (*middleware) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	found, err := historyHasMedia(ctx, call.Messages)
	if err != nil {
		return react.ModelResult{}, err
	}
	if !found && !slices.ContainsFunc(call.Before, hasMedia) && !slices.ContainsFunc(call.After, hasMedia) {
		return next(ctx, call)
	}
	info, err := call.Model.Describe(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	call.Before = withMediaNotes(call.Before, info.Media)
	call.Messages = withMediaNotes(call.Messages, info.Media)
	call.After = withMediaNotes(call.After, info.Media)
	return next(ctx, call)
}

func historyHasMedia(ctx context.Context, messages []model.Message) (bool, error) {
	if len(messages) < markEvery {
		return slices.ContainsFunc(messages, hasMedia), nil
	}
	known, err := textOnly.Read(ctx)
	if err != nil {
		return false, err
	}
	if known.lastID == "" || known.count > len(messages) || messages[known.count-1].ID != known.lastID {
		known = mark{}
	}
	count := known.count
	for count < len(messages) && !hasMedia(messages[count]) {
		count++
	}
	if count-known.count >= markEvery {
		err = graph.Write(ctx, textOnly.Write(mark{count, messages[count-1].ID}))
	}
	return count < len(messages), err
}

func hasMedia(m model.Message) bool { return slices.ContainsFunc(m.Content, isMedia) }

func isMedia(b model.Block) bool { return b.Type != model.BlockText && b.Type != model.BlockThinking }

// withMediaNotes copies only what it changes, since the messages are the thread's own.
func withMediaNotes(messages []model.Message, takes []model.BlockType) []model.Message {
	refused := func(b model.Block) bool { return isMedia(b) && !slices.Contains(takes, b.Type) }
	copied := false
	for i := range messages {
		if !slices.ContainsFunc(messages[i].Content, refused) {
			continue
		}
		if !copied {
			messages, copied = slices.Clone(messages), true
		}
		content := slices.Clone(messages[i].Content)
		for j, b := range content {
			if refused(b) {
				note := fmt.Sprintf("[Left out: %s, %s. This model cannot take %s input, so reading it again will not help.]", b.MIMEType, plural(len(b.Data), "byte"), b.Type)
				content[j] = model.Block{Type: model.BlockText, Text: note, Cache: b.Cache}
			}
		}
		messages[i].Content = content
	}
	return messages
}

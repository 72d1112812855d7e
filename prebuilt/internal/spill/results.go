package spill

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// resultStem is the start of the path of a call's result. A hash ends it, because
// models repeat call ids.
func (f Files) resultStem(callID string) string {
	name := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, compact.Head(callID, maxStem))
	return path.Join(backend.ArtifactsRoot(f.Backend), resultsDir, name+"-")
}

// Moved describes text that was to go to a file.
type Moved struct {
	Path   string
	Tokens int
	// Err says why it stayed where it was.
	Err error
}

// Result saves a tool's text, and returns a preview of at most room tokens.
func (f Files) Result(ctx context.Context, callID, text string, room int) (string, Moved) {
	data := []byte(text)
	moved := Moved{Path: f.resultStem(callID) + Hash(data), Tokens: tokens.Text(text)}
	if moved.Err = f.Write(ctx, moved.Path, data); moved.Err != nil {
		return text, moved
	}
	return f.Preview(moved.Path, text, room), moved
}

// LastResults returns the tool results at the end of messages.
func LastResults(messages []model.Message) []model.Message {
	start := len(messages)
	for start > 1 && messages[start-1].Role == model.RoleTool {
		start--
	}
	return messages[start:]
}

// Fit shortens the largest of the LastResults until together they take about room
// tokens, in the state too. A result that cannot be saved stays as it is.
func (f Files) Fit(ctx context.Context, messages []model.Message, room int) (fitted []model.Message, moves []Moved, _ error) {
	results := LastResults(messages)
	start, sizes := len(messages)-len(results), make([]int, len(results))
	for i, result := range results {
		sizes[i] = tokens.Text(Text(result.Content))
		room -= tokens.Messages(result) - sizes[i]
	}
	share := compact.Share(sizes, room)
	fitted = slices.Clone(messages)
	var changed []model.Message
	for i, result := range results {
		if sizes[i] <= max(share, leastPreview) {
			continue
		}
		text := Text(result.Content)
		short, ok := f.shorten(messages[start-1], result, text, share)
		if !ok {
			var moved Moved
			short, moved = f.Result(ctx, result.ToolCallID, text, share)
			moves = append(moves, moved)
		}
		if len(short) < len(text) {
			result.Content = WithText(result.Content, short)
			// One with no id is another middleware's, and in this request only.
			if fitted[start+i] = result; result.ID != "" {
				changed = append(changed, result)
			}
		}
	}
	if len(changed) == 0 {
		return fitted, moves, nil
	}
	return fitted, moves, graph.Write(ctx, react.Messages.Write(changed))
}

// shorten cuts text that is in a file already.
func (f Files) shorten(reply, result model.Message, text string, room int) (string, bool) {
	if strings.HasPrefix(text, savedIn+f.resultStem(result.ToolCallID)) {
		notice, _, _ := strings.Cut(text, "\n")
		return notice, true
	}
	i := slices.IndexFunc(reply.ToolCalls, func(call model.ToolCall) bool { return call.ID == result.ToolCallID })
	if i < 0 || reply.ToolCalls[i].Name != "read_file" || result.Status == model.StatusError {
		return "", false
	}
	return shortPage(text, reply.ToolCalls[i].Args, room)
}

// Text returns the text blocks of content, with a line break between them.
func Text(content model.Content) string {
	if len(content) == 1 && content[0].Type == model.BlockText {
		return content[0].Text
	}
	var texts []string
	for _, block := range content {
		if block.Type == model.BlockText {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// WithText returns content with text in place of its own. Media stay.
func WithText(content model.Content, text string) model.Content {
	media := slices.DeleteFunc(slices.Clone(content), func(block model.Block) bool { return block.Type == model.BlockText })
	return append(model.Text(text), media...)
}

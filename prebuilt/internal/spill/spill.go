// Package spill moves text out of a conversation and into a backend's files.
package spill

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

const (
	resultsDir = "large_tool_results"
	historyDir = "conversation_history"
	maxStem    = 64

	// LeastWindow is the smallest window that holds a preview, a summary and a reply.
	LeastWindow = 512
)

// Files saves text in a backend, for a model with the given window.
type Files struct {
	Backend backend.Backend
	Window  int
}

// Check returns what is wrong with the settings.
func (f Files) Check() error {
	if f.Backend == nil {
		return errors.New("the backend is nil: pass one, such as backend.State()")
	}
	if f.Window < LeastWindow {
		return fmt.Errorf("Config.Window is %d: set it to the model's window in tokens, at least %d", f.Window, LeastWindow)
	}
	return nil
}

// Channels returns those that the backend needs.
func (f Files) Channels() []state.Channel {
	if provider, ok := f.Backend.(react.ChannelProvider); ok {
		return provider.Channels()
	}
	return nil
}

// untouchable keeps a replay from changing a backend, which may be the user's. The
// thread's own files must be as they were, since the tools that change those do run.
func (f Files) untouchable(ctx context.Context) bool {
	return observe.Replaying(ctx) && !statefiles.Only(f.Backend)
}

// Write is the backend's, except that a replay writes nothing outside the thread.
func (f Files) Write(ctx context.Context, path string, data []byte) error {
	if f.untouchable(ctx) {
		return nil
	}
	return blocked(f.Backend.Write(ctx, path, data))
}

// Edit is the backend's, except that a replay changes nothing outside the thread.
func (f Files) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	if f.untouchable(ctx) {
		return nil
	}
	return blocked(f.Backend.Edit(ctx, path, change))
}

func blocked(err error) error {
	if errors.Is(err, backend.ErrNotDir) {
		return fmt.Errorf("%w: a file has the name of that folder; move it, or give a composite backend an ArtifactsRoot", err)
	}
	return err
}

// Reserve returns an error if a file at the clean path would take the place of a folder
// that text is saved in.
func (f Files) Reserve(name string) error {
	root := backend.ArtifactsRoot(f.Backend)
	for _, dir := range []string{path.Join(root, resultsDir), path.Join(root, historyDir, "media")} {
		if name != "" && strings.HasPrefix(dir+"/", name+"/") {
			return fmt.Errorf("%s is a directory for saved results and messages; choose another path", name)
		}
	}
	return nil
}

// HistoryPath returns the path of a file among the conversation's originals.
func (f Files) HistoryPath(name string) string {
	return path.Join(backend.ArtifactsRoot(f.Backend), historyDir, name)
}

// Hash names content by the start of its SHA-256.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:6])
}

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

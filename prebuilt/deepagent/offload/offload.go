// Package offload keeps large tool results and large user messages out of a model's
// window. Each is saved in a backend, under a name that ends in a hash of its content,
// and the model sees the path with the first and last lines. Give the agent the file
// tools, so that it can read the rest.
package offload

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// No window raises the limits past these, in tokens.
const maxResult, maxMessage = 20_000, 50_000

// fileTools cap their own results. To move a page that was just read would only send
// the model round again.
var fileTools = []string{"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep"}

// Config sets the limits, which all follow from the window.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Window is the model's window in tokens. It is required. A result may take a sixth
	// of it, up to 20,000 tokens; the results of one turn a third; and a user's message
	// a quarter, up to 50,000.
	Window int
}

// Event is sent to the custom stream when text is moved to a file, or cannot be.
type Event struct {
	// Type is "offload".
	Type string `json:"type"`
	Path string `json:"path"`
	// Tokens is the estimated size of the text.
	Tokens int `json:"tokens"`
	// Error says why the file could not be written. The model then gets all the text.
	Error string `json:"error,omitempty"`
}

type middleware struct {
	files                                spill.Files
	resultLimit, turnLimit, messageLimit int
}

const middlewareName = "OffloadMiddleware"

// Middleware returns the middleware, named "OffloadMiddleware". List it before
// summarization, which then works on the previews.
func Middleware(b backend.Backend, config Config) react.Middleware {
	files := spill.Files{Backend: b, Window: config.Window}
	if err := files.Check(); err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	return &middleware{
		files:       files,
		resultLimit: min(config.Window/6, maxResult), turnLimit: config.Window / 3, messageLimit: min(config.Window/4, maxMessage),
	}
}

func (*middleware) Name() string { return middlewareName }

// Files is for the agent's definition.
func (m *middleware) Files() (backend.Backend, []string) { return m.files.Backend, nil }

func (m *middleware) Declare() react.Declaration {
	return react.Declaration{Settings: map[string]any{"window": m.files.Window}}
}

func (m *middleware) Channels() []state.Channel {
	return append([]state.Channel{mirrors, savedMessages}, m.files.Channels()...)
}

func (m *middleware) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	result, failure := next(ctx, call)
	if react.Halts(ctx, failure) || slices.Contains(fileTools, call.Name) {
		return result, failure
	}
	text := spill.Text(result.Content)
	if failure != nil {
		text = failure.Error()
	}
	if !exceeds(text, m.resultLimit) {
		return result, failure
	}
	preview, moved := m.files.Result(ctx, call.ID, text, m.resultLimit)
	if err := report(ctx, moved); err != nil || moved.Err != nil {
		return result, errors.Join(failure, err)
	}
	if failure != nil {
		return result, &longError{preview: preview, cause: failure}
	}
	result.Content = spill.WithText(result.Content, preview)
	return result, nil
}

// longError is a tool's error as the model is to read it.
type longError struct {
	preview string
	cause   error
}

func (e *longError) Error() string { return e.preview }
func (e *longError) Unwrap() error { return e.cause }

func (m *middleware) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (_ react.ModelResult, err error) {
	if call.Messages, err = m.previewMessages(ctx, call.Messages); err != nil {
		return react.ModelResult{}, err
	}
	if call.Messages, err = m.fitTurn(ctx, call.Messages); err != nil {
		return react.ModelResult{}, err
	}
	return next(ctx, call)
}

// fitTurn shortens parallel results that are too large together. No call can see its
// siblings' results, so this waits until the model is about to.
func (m *middleware) fitTurn(ctx context.Context, messages []model.Message) ([]model.Message, error) {
	if results := spill.LastResults(messages); len(results) < 2 || tokens.Messages(results...) <= m.turnLimit {
		return messages, nil
	}
	fitted, moves, err := m.files.Fit(ctx, messages, m.turnLimit)
	for _, moved := range moves {
		err = errors.Join(err, report(ctx, moved))
	}
	return fitted, err
}

func exceeds(text string, limit int) bool {
	return len(text) > limit*tokens.CharsPerToken && tokens.Text(text) > limit
}

// report tells listeners of a move, and returns its failure if that must stop the task.
func report(ctx context.Context, moved spill.Moved) error {
	if react.Halts(ctx, moved.Err) {
		return moved.Err
	}
	event := Event{Type: "offload", Path: moved.Path, Tokens: moved.Tokens}
	if moved.Err != nil {
		event.Error = moved.Err.Error()
	}
	stream.Emit(ctx, event)
	return nil
}

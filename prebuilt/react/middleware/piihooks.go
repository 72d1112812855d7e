package middleware

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// Name includes the kind, so that an agent can have one filter for each.
func (f *piiFilter) Name() string { return "PIIMiddleware[" + string(f.config.Kind) + "]" }

// Channels implements react.ChannelProvider.
func (f *piiFilter) Channels() []state.Channel { return []state.Channel{f.checked} }

// BeforeModel rewrites the user's messages that have come since it last ran.
func (f *piiFilter) BeforeModel(ctx context.Context, s react.State) (graph.Command, error) {
	if f.config.SkipInput || len(s.Messages) == 0 {
		return graph.Command{}, nil
	}
	checked, err := f.checked.Read(ctx)
	if err != nil {
		return graph.Command{}, err
	}
	pass := piiPass{config: &f.config}
	writes := []state.Write{f.checked.Write(s.Messages[len(s.Messages)-1].ID)}
	for _, message := range slices.Backward(s.Messages) {
		if message.ID == checked {
			break
		}
		if known := pass.found; message.Role == model.RoleUser {
			if message.Content = pass.content(message.Content); pass.found > known {
				writes = append(writes, react.Messages.Write([]model.Message{message}))
			}
		}
	}
	if err = pass.err(); err != nil && pass.misuse == nil {
		// Left as it is, the blocked message would block every later run on the thread.
		// Failing to replace it must not hide the block.
		_ = graph.KeepPartial(ctx, writes[1:]...)
	}
	return graph.Update(writes...), err
}

// GuardModelCall cleans a reply before any wrapper, stream or checkpoint has it.
func (f *piiFilter) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	if !f.config.Output && !f.config.ToolCalls {
		return next(ctx, call)
	}
	result, err := next(stream.Mute(ctx), call)
	if err != nil {
		// A reply that broke off may end in half a value, which no detector would find.
		_ = graph.KeepPartial(ctx)
		return react.ModelResult{}, err
	}
	pass, reply := piiPass{config: &f.config}, &result.Message
	if f.config.Output {
		reply.Content = pass.content(reply.Content)
	}
	if f.config.ToolCalls {
		reply.ToolCalls = slices.Clone(reply.ToolCalls)
		for i := range reply.ToolCalls {
			call := &reply.ToolCalls[i]
			call.Args, call.MalformedArgs = pass.json(call.Args), pass.text(call.MalformedArgs)
		}
	}
	if err := pass.err(); err != nil {
		return react.ModelResult{}, tool.Fatal(err)
	}
	return result, nil
}

// GuardToolCall cleans a result before any wrapper has it, such as one that would
// move it to a file.
func (f *piiFilter) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	result, err := next(ctx, call)
	if !f.config.ToolResults {
		return result, err
	}
	pass := piiPass{config: &f.config}
	result.Content = pass.content(result.Content)
	if err != nil {
		if text := pass.text(err.Error()); text != err.Error() {
			err = &cleanedError{text, err}
		}
	}
	if blocked := pass.err(); blocked != nil && !react.Halts(ctx, err) {
		return model.Message{}, tool.Fatal(blocked)
	}
	return result, err
}

// cleanedError rewords an error, which can still be matched.
type cleanedError struct {
	text string
	err  error
}

func (e *cleanedError) Error() string { return e.text }
func (e *cleanedError) Unwrap() error { return e.err }

func (p *piiPass) content(content model.Content) model.Content {
	content = slices.Clone(content)
	for i, block := range content {
		if text := p.text(block.Text); text != block.Text {
			// Without its Data, since a signature of thinking no longer holds.
			content[i] = model.Block{Type: block.Type, Text: text, Cache: block.Cache}
		}
	}
	return content
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// json cleans each string in valid JSON, and leaves the rest byte for byte.
func (p *piiPass) json(value json.RawMessage) json.RawMessage {
	return jsonString.ReplaceAllFunc(value, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // it is a whole string
		if clean := p.text(text); clean != text {
			quoted, _ = jsonio.Marshal(clean)
		}
		return quoted
	})
}

// Package summarize keeps an agent's requests inside its model's window.
//
// When a request would fill most of the window, the older messages are appended to a
// history file, and from then on requests hold a summary in their place. The messages in
// the state stay as they are. The user's request and the to-do list are copied into the
// summary by code, so a weak model cannot lose them.
package summarize

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

const maxReserve = 16_384

// Config says when and how to summarize. Only Window is required.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Model writes the summaries. Nil means the model that the agent is calling.
	Model model.Model
	// Window is the window of the agent's model, in tokens.
	Window int
	// Trigger is the size of a request at which it is compacted. The default is 85% of
	// the window. A request that leaves less than Reserve is compacted in any case.
	Trigger middleware.ContextSize
	// Keep is how much of the conversation's end stays as it is. The default is 10% of
	// the window. Less is kept if it would take over half the conversation's room.
	Keep middleware.ContextSize
	// Reserve is the room left for the reply, in tokens. The default is an eighth of
	// the window, up to 16,384. A request's larger MaxTokens raises it.
	Reserve int
	// Prompt replaces the instructions for writing a summary.
	Prompt string
	// CompactTool offers the tool compact_conversation, with which the model can ask
	// for a summary once its requests reach half the trigger.
	CompactTool bool
}

type summarizer struct {
	Config
	files         spill.Files
	trigger, keep compact.Bound
	tools         []*tool.Tool
}

const middlewareName = "SummarizationMiddleware"

// Middleware returns the middleware, named "SummarizationMiddleware". Middleware listed
// after it sees the summarized conversation, and what that adds to a request is counted.
//
// A request that cannot be made to fit fails with a [model.OverflowError].
func Middleware(b backend.Backend, config Config) react.Middleware {
	config.Reserve = cmp.Or(config.Reserve, min(config.Window/8, maxReserve))
	trigger, keep := compact.Size(cmp.Or(config.Trigger, middleware.ContextSize{Fraction: 0.85})), compact.Size(cmp.Or(config.Keep, middleware.ContextSize{Fraction: 0.1}))
	s := &summarizer{Config: config, files: spill.Files{Backend: b, Window: config.Window}, trigger: trigger.In(config.Window), keep: keep.In(config.Window)}
	err := errors.Join(s.files.Check(), trigger.Check("Config.Trigger"), keep.Check("Config.Keep"))
	switch {
	case err != nil:
	case config.Reserve < 0 || config.Reserve > config.Window/2:
		err = fmt.Errorf("Config.Reserve is %d: pass at most half the window of %d tokens", config.Reserve, config.Window)
	case config.Keep != middleware.ContextSize{} && s.keep.Reaches(s.trigger):
		err = errors.New("Config.Keep reaches Config.Trigger, so every turn would be summarized: keep less")
	}
	if err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	if config.Keep == (middleware.ContextSize{}) {
		// A low trigger must not leave the default keeping everything.
		s.keep.Tokens = min(s.keep.Tokens, s.trigger.Tokens/4)
		if s.trigger.Messages != compact.Unbounded {
			s.keep.Messages = s.trigger.Messages / 4
		}
	}
	if config.CompactTool {
		s.tools = []*tool.Tool{s.compactTool()}
	}
	return s
}

func (*summarizer) Name() string          { return middlewareName }
func (s *summarizer) Tools() []*tool.Tool { return s.tools }

// Files is for the agent's definition.
func (s *summarizer) Files() (backend.Backend, []string) { return s.files.Backend, nil }

func (s *summarizer) Declare() react.Declaration {
	return react.Declaration{
		Models:   []model.Model{s.Model},
		Settings: map[string]any{"window": s.Window, "trigger": s.Trigger, "keep": s.Keep, "reserve": s.Reserve, "prompt": s.Prompt},
	}
}

func (s *summarizer) Channels() []state.Channel {
	return append([]state.Channel{records, samples, meters}, s.files.Channels()...)
}

// WrapModelCall applies the standing cut. Only the guard sees the whole request, so it
// is the guard that finds a request too large, and sends it back here to be compacted.
func (s *summarizer) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	c, err := s.begin(ctx, call)
	for err == nil {
		var result react.ModelResult
		result, err = next(context.WithValue(ctx, termsKey{s}, &c.terms), c.request())
		if err == nil {
			return result, nil
		}
		full, ok := errors.AsType[*crowded](err)
		if !ok || full.terms != &c.terms {
			return result, err
		}
		err = c.relieve(ctx, full)
	}
	return react.ModelResult{}, err
}

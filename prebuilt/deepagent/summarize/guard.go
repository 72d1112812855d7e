package summarize

import (
	"context"
	"errors"
	"sync"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

var (
	// samples holds the size of the last request, as estimated and as reported.
	samples = state.Value[tokens.Sample]("context_size", state.Private)
	meters  = state.Untracked[*meter]("context_meter", state.Private)
)

// Budget is sent to the custom stream before each model call. Its sizes are in tokens:
// estimates, corrected by the usage that the provider last reported.
type Budget struct {
	// Type is "context_budget".
	Type   string `json:"type"`
	Window int    `json:"window"`
	// Prompt is the sum of System, Tools, Summary and Messages.
	Prompt   int `json:"prompt"`
	System   int `json:"system"`
	Tools    int `json:"tools"`
	Summary  int `json:"summary"`
	Messages int `json:"messages"`
	// Reserve is the room that is held free for the reply.
	Reserve int `json:"reserve"`
}

func (b Budget) fits() bool { return b.Prompt+b.Reserve <= b.Window }

// meter keeps a running total of a run's messages, so that a turn counts only its own.
type meter struct {
	mu     sync.Mutex
	cursor compact.Cursor
	total  int
	// failures counts the run's failed summaries.
	failures int
}

func (m *meter) count(messages []model.Message) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := m.cursor.Advance(messages)
	if seen == 0 {
		m.total = 0
	}
	m.total += tokens.Messages(messages[seen:]...)
	return m.total
}

// failed adds n failures, and returns the count.
func (m *meter) failed(n int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failures += n
	return m.failures
}

// terms are what the wrapper tells the guard about a call.
type terms struct {
	meter  *meter
	sample tokens.Sample
	window int
	digest []model.Message
	// asked is true if the model has asked for a compaction, and settled once the
	// trigger has had its effect. final is true if a refusal is the caller's to handle.
	asked, settled, final bool
}

type termsKey struct{ *summarizer }

// estimate is a request's size by part, uncorrected.
type estimate struct{ system, tools, digest, messages int }

func (e estimate) total() int { return e.system + e.tools + e.digest + e.messages }

// crowded sends a request back from the guard to the wrapper. It travels as a fatal
// error, so that no middleware between them retries it or answers in its place.
type crowded struct {
	terms    *terms
	estimate estimate
	budget   Budget
	// refusal is the provider's, if the request was sent.
	refusal error
}

func (*crowded) Error() string { return "the request is to be compacted and sent again" }

// GuardModelCall measures the request as it will be sent.
func (s *summarizer) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	t, ok := ctx.Value(termsKey{s}).(*terms)
	if !ok {
		return react.ModelResult{}, graph.Permanent(errors.New("a model wrapper called next with a context of its own: derive it from the one given"))
	}
	e := estimate{system: tokens.Content(call.System), tools: tokens.Tools(call.Tools), digest: tokens.Messages(t.digest...)}
	e.messages = max(0, tokens.Messages(call.Before...)+t.meter.count(call.Messages)+tokens.Messages(call.After...)-e.digest)
	reserve := int(int64(s.Reserve) * int64(t.window) / int64(s.Window)) // it shrinks with the window
	budget := t.budget(e, max(reserve, min(call.MaxTokens, t.window/2)))
	triggered := t.asked || budget.Prompt >= s.trigger.Tokens || len(call.Before)+len(call.Messages) >= s.trigger.Messages
	if !budget.fits() || triggered && !t.settled {
		return react.ModelResult{}, tool.Fatal(&crowded{terms: t, estimate: e, budget: budget})
	}

	stream.Emit(ctx, budget)
	result, err := next(ctx, call)
	if err != nil {
		if _, refused := errors.AsType[*model.OverflowError](err); refused && !t.final {
			err = tool.Fatal(&crowded{terms: t, estimate: e, budget: budget, refusal: err})
		}
		return result, err
	}
	sample := tokens.Sample{Estimated: e.total()}
	if usage := result.Message.Usage; usage != nil && usage.InputTokens > 0 {
		sample.Reported = usage.InputTokens
	} else if t.sample.Reported > 0 {
		sample.Reported = budget.Prompt // What a refusal has taught must last.
	} else if !s.CompactTool {
		return result, nil
	}
	return result, graph.Write(ctx, samples.Write(sample))
}

func (t *terms) budget(e estimate, reserve int) Budget {
	b := Budget{Type: "context_budget", Window: t.window, Prompt: t.sample.Correct(e.total()), Reserve: reserve}
	share := func(part int) int { return int(int64(part) * int64(b.Prompt) / int64(max(e.total(), 1))) }
	b.System, b.Tools, b.Summary = share(e.system), share(e.tools), share(e.digest)
	b.Messages = b.Prompt - b.System - b.Tools - b.Summary
	return b
}

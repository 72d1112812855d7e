package summarize

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// call is one model call, from the standing cut to the request that is sent.
type call struct {
	*summarizer
	terms
	// given is the call as it came, with the whole conversation.
	given  react.ModelCall
	record record
	// tried counts the remedies used.
	tried int
	// retried is true after the provider's first refusal.
	retried bool
}

// remedy shortens the request if it can. room is what the digest and the kept messages
// may take together, in estimated tokens.
type remedy func(c *call, ctx context.Context, room int) (done Compaction, err error)

// remedies go from the one that loses least to the one that loses most. Each is tried
// once, and once more if the provider refuses the request, so a call cannot loop.
var remedies = [...]remedy{(*call).shrinkOlder, (*call).summarizeOlder, (*call).shortenLastTurn, (*call).summarizeAll}

const (
	// routine is how many remedies serve a request that fits, and only met the trigger.
	routine = 2
	// afterRefusal is how many are applied together before the retry.
	afterRefusal = 3
)

func (s *summarizer) begin(ctx context.Context, given react.ModelCall) (*call, error) {
	c := &call{summarizer: s, given: given, terms: terms{window: compact.WindowNow(ctx, given.Model, s.Window), asked: s.CompactTool && askedToCompact(given.Messages)}}
	stored, err := records.Read(ctx)
	if err != nil {
		return nil, err
	}
	if c.sample, err = samples.Read(ctx); err != nil {
		return nil, err
	}
	if c.meter, err = meters.Read(ctx); err == nil && c.meter == nil {
		c.meter = &meter{}
		err = graph.Write(ctx, meters.Write(c.meter))
	}
	if c.record = stored.locate(given.Messages); err == nil && len(c.record.Digest) != len(stored.Digest) {
		err = graph.Write(ctx, records.Write(c.record))
	}
	return c, err
}

func (c *call) kept() []model.Message { return c.record.kept(c.given.Messages) }

// size estimates the conversation as it would be sent.
func (c *call) size() int { return tokens.Messages(c.record.Digest...) + tokens.Messages(c.kept()...) }

func (c *call) request() react.ModelCall {
	request := c.given
	request.Messages, c.digest = c.kept(), c.record.Digest
	request.Before = append(slices.Clip(request.Before), c.digest...)
	return request
}

// relieve makes the request fit to be tried again, or says why it cannot be.
func (c *call) relieve(ctx context.Context, full *crowded) error {
	refused, fits := full.refusal != nil, full.budget.fits()
	if refused {
		c.learn(full)
	}
	overhead := max(full.estimate.total()-c.size(), 0)
	room := c.estimated(c.window-full.budget.Reserve) - overhead
	available := len(remedies)
	if fits && !refused {
		available = routine
	}
	shortened := false
	for c.tried < available && room > 0 {
		before := c.size()
		done, err := remedies[c.tried](c, ctx, room)
		if err != nil {
			return err
		}
		if c.tried++; done.Step != "" {
			shortened = true
			if err := c.commit(ctx, done, full, overhead+before, overhead+c.size()); err != nil {
				return err
			}
		}
		if shortened && (!refused || c.tried >= afterRefusal) {
			break
		}
	}
	// No estimate knows what a document or a video costs, so one may be why the retry
	// is refused too. Unless it is then cut, the thread could never go on.
	c.final = c.retried && (c.tried == len(remedies) || !slices.ContainsFunc(c.kept(), hasMedia))
	c.settled = c.settled || !shortened || c.tried >= routine
	if shortened || fits && !refused {
		return nil
	}
	return overflow(full)
}

// learn corrects the sizes from a provider's refusal.
func (c *call) learn(full *crowded) {
	refusal, _ := errors.AsType[*model.OverflowError](full.refusal)
	if refusal.Window > 0 && refusal.Window < c.window {
		// The reserve for a far larger window could fill this one.
		full.budget.Reserve = int(int64(full.budget.Reserve) * int64(refusal.Window) / int64(c.window))
		c.window = refusal.Window
	}
	c.sample = tokens.Sample{Estimated: full.estimate.total(), Reported: refusal.Tokens}
	if refusal.Tokens == 0 {
		// Anything up to the window would be a guess too low.
		c.sample.Reported = min(max(c.window, full.budget.Prompt), 2*full.budget.Prompt)
	}
	if c.tried = 0; c.retried {
		c.tried = afterRefusal
	}
	c.retried = true
}

func hasMedia(m model.Message) bool {
	return slices.ContainsFunc(m.Content, func(b model.Block) bool { return b.Type != model.BlockText && b.Type != model.BlockThinking })
}

// estimated converts real tokens to estimated ones.
func (c *call) estimated(size int) int { return int(float64(size) / c.sample.Rate()) }

func overflow(full *crowded) error {
	b, cause := full.budget, full.refusal
	if cause == nil {
		cause = &model.OverflowError{Tokens: b.Prompt + b.Reserve, Window: b.Window}
	}
	advice := "send a shorter message, or add the offload middleware"
	if b.System+b.Tools > b.Summary+b.Messages {
		advice = "shorten the system prompt, offer fewer tools or lower the reserve"
	}
	return graph.Permanent(fmt.Errorf("%w. No summary can help: the system prompt takes about %d tokens, the tools %d, "+
		"the conversation %d and the reserve for the reply %d; %s", cause, b.System, b.Tools, b.Summary+b.Messages, b.Reserve, advice))
}

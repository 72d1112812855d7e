package summarize

import (
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
)

// maxRefusedResults is what the last results may take after a refusal, in tokens, if
// Keep sets no such size.
const maxRefusedResults = 5000

// Compaction is sent to the custom stream each time that a request is shortened.
type Compaction struct {
	// Type is "compaction".
	Type string `json:"type"`
	// Reason is "trigger", "asked" (by the model's tool), "window" (the request would
	// not fit) or "refused" (the provider said that it did not).
	Reason string `json:"reason"`
	// Step is what was shortened: "arguments" of old file writes, older messages by a
	// "summary", or the "last_turn".
	Step string `json:"step"`
	// Before and After are the sizes of the prompt, in tokens.
	Before int `json:"before"`
	After  int `json:"after"`

	// Messages counts those summarized, Path is the file that holds them, and Summary
	// is the text of the message that stands in for them.
	Messages int    `json:"messages,omitempty"`
	Path     string `json:"path,omitempty"`
	Summary  string `json:"summary,omitempty"`
}

func (c *call) commit(ctx context.Context, done Compaction, full *crowded, before, after int) error {
	if err := graph.Write(ctx, records.Write(c.record)); err != nil {
		return err
	}
	done.Type, done.Before, done.After = "compaction", c.sample.Correct(before), c.sample.Correct(after)
	switch {
	case full.refusal != nil:
		done.Reason = "refused"
	case c.asked:
		done.Reason = "asked"
	case full.budget.fits():
		done.Reason = "trigger"
	default:
		done.Reason = "window"
	}
	stream.Emit(ctx, done)
	return nil
}

// cut returns how many of the kept messages are older than Keep.
func (c *call) cut(room int) int {
	return compact.Cut(c.kept(), compact.Bound{Tokens: c.estimated(c.keep.Tokens), Messages: c.keep.Messages}, room/2)
}

func (c *call) shrinkOlder(_ context.Context, room int) (done Compaction, _ error) {
	if c.shrink(c.cut(room)) {
		done.Step = "arguments"
	}
	return done, nil
}

// shrink cuts the long arguments of the first n kept messages, from now on.
func (c *call) shrink(n int) bool {
	kept, limit := c.kept(), min(c.Window/16, maxArgument)
	// Shrunk arguments must not count as long themselves.
	limit = max(limit, argumentHead+len(argumentGap))
	_, last := shrinkArguments(kept, n, limit)
	if last < 0 || kept[last].ID == "" {
		return false
	}
	c.record.Shrunk, c.record.MaxArgument = kept[last].ID, limit
	return true
}

func (c *call) summarizeOlder(ctx context.Context, room int) (Compaction, error) {
	cut := c.cut(room)
	if kept := c.kept(); cut == 0 && (c.retried || c.asked) {
		cut = compact.TurnStart(kept, max(len(kept)-1, 0))
	}
	if cut == 0 {
		return Compaction{}, nil
	}
	return c.summarize(ctx, cut, room)
}

// shortenLastTurn moves the newest results to files, and cuts all long arguments.
func (c *call) shortenLastTurn(ctx context.Context, room int) (done Compaction, _ error) {
	before := c.size()
	if before > room {
		c.shrink(len(c.kept()))
	}
	results := tokens.Messages(spill.LastResults(c.kept())...)
	// A quarter is left over, or the next turn would be in the same place.
	allowed := (room - (c.size() - results)) * 3 / 4
	if c.retried && c.keep.Tokens == compact.Unbounded {
		allowed = min(allowed, c.estimated(maxRefusedResults))
	} else if c.retried {
		allowed = min(allowed, c.estimated(c.keep.Tokens))
	}
	if results > max(allowed, 0) {
		fitted, moves, err := c.files.Fit(ctx, c.given.Messages, allowed)
		if err != nil {
			return done, err
		}
		if i := slices.IndexFunc(moves, func(m spill.Moved) bool { return m.Err != nil }); i >= 0 {
			return done, fmt.Errorf("save a result that does not fit the window: %w", moves[i].Err)
		}
		c.given.Messages = fitted
	}
	if c.size() < before {
		done.Step = "last_turn"
	}
	return done, nil
}

// summarizeAll spares only a message that the user has just sent.
func (c *call) summarizeAll(ctx context.Context, room int) (Compaction, error) {
	return c.summarize(ctx, unanswered(c.kept()), room)
}

// unanswered returns the index of the user's last request if no reply follows it, and
// otherwise len(messages).
func unanswered(messages []model.Message) int {
	for i := len(messages) - 1; i >= 0 && messages[i].Role == model.RoleUser; i-- {
		if compact.IsRequest(messages[i]) {
			return i
		}
	}
	return len(messages)
}

// summarize moves the cut forward by n messages, if that helps.
func (c *call) summarize(ctx context.Context, n, room int) (done Compaction, err error) {
	kept, next := c.kept(), c.record
	job := compact.Job{
		Model: c.given.Model, Window: c.window, Prompt: c.Prompt, Sample: c.sample, Try: c.meter.failed(0),
		Older: slices.Concat(next.Digest, kept[:n]), Kept: kept[n:],
		Room: min(room*2/3, room-tokens.Messages(kept[max(n, unanswered(kept)):]...)),
	}
	if job.Room < compact.LeastRoom || !job.Worthwhile() {
		return done, nil
	}
	if err := c.complete(ctx, &job); err != nil {
		return done, err
	}

	all := c.given.Messages
	if n > 0 {
		// The summary does not stand in for anything that cannot be read back.
		if next.History, err = next.History.add(ctx, c.files, all[next.Index:next.Index+n]); err != nil {
			return done, fmt.Errorf("save the messages that are to be summarized: %w", err)
		}
		next.Index += n
		next.LastCut, next.FirstKept = all[next.Index-1].ID, ""
		if next.Index < len(all) {
			next.FirstKept = all[next.Index].ID
		}
	}
	job.Pointer = next.History.pointer(c.files)
	digest, err := compact.Summarize(ctx, job)
	if err != nil {
		c.meter.failed(1)
		return done, err
	}
	next.Digest = []model.Message{digest}
	if !slices.ContainsFunc(job.Kept, func(m model.Message) bool { return m.ID == next.Shrunk }) {
		next.Shrunk, next.MaxArgument = "", 0
	}
	c.record = next
	return Compaction{Step: "summary", Messages: n, Path: next.History.path(c.files, next.History.Parts), Summary: digest.Text()}, nil
}

// complete gives a job the to-do list, and the summary's own model if there is one.
func (c *call) complete(ctx context.Context, job *compact.Job) (err error) {
	if job.Todos, err = compact.Todos(ctx, middleware.Todos); err != nil || c.Model == nil {
		return err
	}
	info, err := c.Model.Describe(ctx)
	if err != nil {
		return fmt.Errorf("describe the model that writes summaries: %w", err)
	}
	if job.Model = c.Model; info.Window > 0 {
		job.Window = min(job.Window, info.Window)
	}
	return nil
}

package ui

import (
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

const (
	// pageSteps is how many checkpoints a page of the timeline has.
	pageSteps = 30
	// briefChanges is how many changes it shows of each.
	briefChanges = 3
)

type step struct {
	ID     int64         `json:"id"`
	Step   int           `json:"step"`
	Source stream.Source `json:"source"`
	Saved  time.Time     `json:"saved_at"`
	Ran    []string      `json:"ran"`
	// Took is the milliseconds since the parent, or zero if that is not the step before.
	Took float64 `json:"took"`
	// ForkedFrom is the parent's step, if that is not the checkpoint listed next.
	ForkedFrom *int `json:"forked_from,omitempty"`
	changes
}

// showTimeline lists the checkpoints from the given one back. That one need not exist,
// so that the page can jump to any number.
func showTimeline(r *reading) (any, error) {
	from, err := number(r.Request, "checkpoint", checkpoint.MaxSeq)
	if err != nil {
		return nil, err
	}
	// One more than is listed: it is the last one's parent.
	var positions []*journal.Position
	if from > 0 {
		from++
	}
	for p, err := range r.reader.History(r.Context(), r.ref.Namespace, int64(from)) {
		if err != nil {
			return nil, err
		}
		if positions = append(positions, p); len(positions) > pageSteps {
			break
		}
	}
	steps := make([]step, min(len(positions), pageSteps))
	for i := range steps {
		p := positions[i]
		steps[i] = step{ID: p.Seq, Step: p.Step, Source: p.Origin(), Saved: time.Unix(0, p.Time).UTC(), Ran: wire.List(p.Ran)}
		var older *journal.Position
		if i+1 < len(positions) {
			older = positions[i+1]
		}
		parent, err := r.parentOf(p, older)
		switch {
		case err != nil:
			return nil, err
		case parent == nil:
		case parent != older:
			steps[i].ForkedFrom = &parent.Step
		case p.Origin() == stream.SourceLoop && parent.Step == p.Step-1:
			steps[i].Took = time.Duration(p.Time-parent.Time).Seconds() * 1000
		}
		if steps[i].changes, err = r.describe(p, parent, briefChanges, brief); err != nil {
			return nil, err
		}
	}
	return map[string]any{"steps": steps, "more": len(positions) > pageSteps}, nil
}

func brief(kind, before, after string) string {
	if kind == "removed" {
		return oneLine(before)
	}
	return oneLine(after)
}

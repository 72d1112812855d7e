package summarize

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

var records = state.Value[record]("summarization", state.Private)

// record is the standing cut. It changes only in a compaction, so between two the
// requests start with the same bytes, and the provider's cache holds.
type record struct {
	// Digest holds the message that stands in for those cut, if any are.
	Digest []model.Message `json:"digest,omitempty"`
	// LastCut and FirstKept are the ids on either side of the cut. Either is enough to
	// find it once messages have been removed. Index is where it was.
	LastCut   string `json:"last_cut,omitempty"`
	FirstKept string `json:"first_kept,omitempty"`
	Index     int    `json:"index,omitempty"`

	// Shrunk is the id of the last message whose arguments are cut to MaxArgument
	// characters.
	Shrunk      string `json:"shrunk,omitempty"`
	MaxArgument int    `json:"max_argument,omitempty"`

	History history `json:"history,omitzero"`
}

// locate returns the record as it applies to messages. If nothing is left of the
// messages around the cut, the conversation has been replaced, and the summary lapses.
func (r record) locate(messages []model.Message) record {
	if len(r.Digest) == 0 || r.Index > 0 && r.Index <= len(messages) && messages[r.Index-1].ID == r.LastCut {
		return r
	}
	for i := len(messages) - 1; i >= 0; i-- {
		switch messages[i].ID {
		case "":
		case r.LastCut:
			r.Index = compact.TurnStart(messages, i+1)
			return r
		case r.FirstKept:
			r.Index = i
			return r
		}
	}
	return record{History: r.History}
}

// kept returns the messages that follow the digest in a request.
func (r record) kept(messages []model.Message) []model.Message {
	kept := messages[r.Index:]
	if r.Shrunk == "" {
		return kept
	}
	last := slices.IndexFunc(kept, func(m model.Message) bool { return m.ID == r.Shrunk })
	shrunk, _ := shrinkArguments(kept, last+1, r.MaxArgument)
	return shrunk
}

// View returns the conversation as the model last saw it, and what has been added
// since: the summary, if there is one, and the messages after the cut. Call it from a
// tool or a hook. For an agent without this middleware it returns all the messages.
func View(ctx context.Context) ([]model.Message, error) {
	messages, err := react.Messages.Read(ctx)
	if err != nil {
		return nil, err
	}
	r, err := records.Read(ctx)
	if err != nil && !errors.Is(err, graph.ErrMisuse) {
		return nil, err
	}
	r = r.locate(messages)
	return slices.Concat(r.Digest, r.kept(messages)), nil
}

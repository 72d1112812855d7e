package ui

import (
	"cmp"
	"context"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

type listed struct {
	ID      string    `json:"thread_id"`
	Updated time.Time `json:"updated_at"`
	Title   string    `json:"title"`
}

type group struct {
	Status  checkpoint.Status `json:"status"`
	Threads []listed          `json:"threads"`
	More    bool              `json:"more"`
}

func (in Inspector) list(r *web.Request) (any, error) {
	limit, err := number(r, "limit", web.MaxPage)
	if err != nil {
		return nil, err
	}
	limit = cmp.Or(limit, 20)
	groups, titled := []group{}, declare(in.Graphs).shows(messagesChannel)
	for _, status := range []checkpoint.Status{checkpoint.Interrupted, checkpoint.Busy, checkpoint.Failed, checkpoint.Stopped, checkpoint.Idle} {
		found, err := in.source().List(r, status, limit+1)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			continue
		}
		g := group{Status: status, More: len(found) > limit}
		for _, thread := range found[:min(limit, len(found))] {
			shown := listed{ID: thread.ID, Updated: thread.Updated}
			if titled {
				shown.Title = title(r.Context(), &journal.Reader{Saver: in.Saver, Thread: thread.ID})
			}
			g.Threads = append(g.Threads, shown)
		}
		groups = append(groups, g)
	}
	return map[string]any{"groups": groups, "read_only": in.Source == nil}, nil
}

// title is the start of the user's first message, if a thread's first step saved one. A
// thread that cannot be read has none: opening it says why.
func title(ctx context.Context, reader *journal.Reader) string {
	for step, err := range reader.Steps(ctx, "", 2) {
		if err != nil {
			break
		}
		for _, change := range step.Changes {
			if change.Channel != messagesChannel {
				continue
			}
			items, _ := codec.SplitList(change.Data) // a splice has items in place of data
			for _, item := range append(items, change.Items...) {
				if m, ok := storedMessage(item); ok && m.Role == model.RoleUser {
					return oneLine(m.Text())
				}
			}
		}
	}
	return ""
}

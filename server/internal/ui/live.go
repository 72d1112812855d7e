package ui

import (
	"encoding/json"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
)

// News sums up the events that the page has not been sent. So a page that opens late in a
// long run, or reads slowly, is spared the tokens of replies that are saved by now.
type News struct {
	// Started voids what the page knew of earlier runs.
	Started bool           `json:"started"`
	Outcome *queue.Outcome `json:"outcome"`
	// Scopes are by namespace.
	Scopes map[string]*scope `json:"scopes"`
}

type scope struct {
	// Cause is the tool call that runs a sub-agent, which may speak before it saves anything.
	Cause string `json:"cause"`
	// Saved is true if the stored state has changed, and Settled if a step has ended, and
	// with it the drafts sent so far.
	Saved   bool `json:"saved"`
	Settled bool `json:"settled"`
	// Drafts add to the replies that are being written.
	Drafts []*draft `json:"drafts,omitempty"`
	// Budget is a deep agent's last context_budget event.
	Budget json.RawMessage `json:"budget,omitempty"`
}

type draft struct {
	ID       string   `json:"id"`
	Text     []string `json:"text,omitempty"`
	Thinking []string `json:"thinking,omitempty"`
}

// Add takes the next event of a thread.
func (n *News) Add(e eventlog.Event) (err error) {
	switch e.Kind {
	case eventlog.RunStart:
		*n = News{Started: true}
		n.scope(e).Saved = true
	case eventlog.RunEnd:
		n.scope(e).Saved, n.Outcome = true, new(queue.Outcome)
		*n.Outcome, err = eventlog.Decode[queue.Outcome](e)
	case eventlog.Checkpoint, eventlog.Pause, eventlog.SubgraphEnd:
		s := n.scope(e)
		s.Saved, s.Settled, s.Drafts = true, true, nil
	case eventlog.TaskEnd:
		n.scope(e).Saved = true
	case eventlog.Custom:
		if kind, _ := eventlog.Decode[struct{ Type string }](e); kind.Type == "context_budget" {
			n.scope(e).Budget = e.Data
		}
	case eventlog.Chunk:
		var chunk model.Chunk
		chunk, err = eventlog.Decode[model.Chunk](e)
		n.scope(e).write(chunk)
	}
	return err
}

func (n *News) scope(e eventlog.Event) *scope {
	namespace := e.Namespace.String()
	if n.Scopes == nil {
		n.Scopes = map[string]*scope{}
	}
	if n.Scopes[namespace] == nil {
		n.Scopes[namespace] = &scope{Cause: e.Cause}
	}
	return n.Scopes[namespace]
}

func (s *scope) write(chunk model.Chunk) {
	i := slices.IndexFunc(s.Drafts, func(d *draft) bool { return d.ID == chunk.ID })
	if i < 0 {
		i, s.Drafts = len(s.Drafts), append(s.Drafts, &draft{ID: chunk.ID})
	}
	if d := s.Drafts[i]; chunk.Text != "" {
		d.Text = append(d.Text, chunk.Text)
	}
	if d := s.Drafts[i]; chunk.Thinking != "" {
		d.Thinking = append(d.Thinking, chunk.Thinking)
	}
}

package graph

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
)

// thread is what a root run shares with its subgraphs.
type thread struct {
	id string
	// session is nil if nothing is saved.
	session    *journal.Session
	durability SaveMode
	// gate holds the answers of a resume; it is nil if there are none.
	gate *gate
	// replayed numbers the root checkpoint that the call replays, if it does.
	replayed int64

	mu sync.Mutex
	// claims says who last called each PerThread subgraph, by namespace.
	claims map[string]claim
}

// hold takes the call's thread, if the graph saves any, for as long as fn runs.
// fn returns the status to leave it in.
func (p *program) hold(ctx context.Context, c *call, fn func(*thread) (checkpoint.Status, error)) (err error) {
	t := &thread{id: c.thread, durability: cmp.Or(c.durability, p.config.Durability, Sync)}
	if p.config.Checkpointer != nil {
		if t.session, err = journal.Begin(ctx, p.config.Checkpointer, c.thread); err != nil {
			return err
		}
		t.session.Describe(c.metadata)
	}
	status := checkpoint.Stopped
	if t.session != nil {
		defer func() {
			if ended := t.session.End(status); ended != nil && !errors.Is(err, ended) {
				err = errors.Join(err, ended)
			}
		}()
	}
	status, err = fn(t)
	return err
}

// save commits what is queued, as the durability asks.
func (t *thread) save() error {
	switch t.durability {
	case Async:
		return t.session.FlushInBackground()
	case Exit:
		return nil
	default:
		return t.session.Flush()
	}
}

// saveErr returns the error of a save that has failed.
func (t *thread) saveErr() error {
	if t.session == nil {
		return nil
	}
	return t.session.Err()
}

// locate returns the checkpoint that ref addresses, or nil if the namespace has none.
func locate(ctx context.Context, reader *journal.Reader, c *call) (*journal.Position, error) {
	if c.at.Thread != "" && c.at.Thread != reader.Thread {
		return nil, mistake("graph.At addresses thread %q, but the call is for %q: make them agree", c.at.Thread, reader.Thread)
	}
	if c.at.Checkpoint != "" {
		seq, err := reader.ParseID(c.at.Checkpoint)
		if err != nil {
			return nil, err
		}
		return reader.At(ctx, c.at.Namespace, seq)
	}
	position, err := reader.Head(ctx, c.at.Namespace)
	if err == nil && position == nil && c.at.Namespace != "" {
		err = mistake("%w: thread %q has no namespace %q (its snapshots list those of their tasks)", checkpoint.ErrNoCheckpoint, reader.Thread, c.at.Namespace)
	}
	return position, err
}

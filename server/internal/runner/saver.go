package runner

import (
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
)

// runKey names, in a checkpoint's metadata, the run that saved it. In the saver's
// metadata of a thread it names the last run that has committed, which tells a run that
// was cut off whether its input is applied.
const runKey = "run_id"

// heldSaver lends the engine the lease that an attempt holds, and sees each commit first.
type heldSaver struct {
	checkpoint.Saver
	thread, run string
	events      *eventlog.Writer
	undo        undoLog

	// lease is nil once released, with status.
	lease     checkpoint.Lease
	status    checkpoint.Status
	committed bool
}

func (s *heldSaver) Acquire(context.Context, string) (checkpoint.Lease, error) { return s, nil }

func (s *heldSaver) Commit(ctx context.Context, batch checkpoint.Batch) error {
	// A client's metadata stays out of the saver's, where the command keeps its settings.
	if batch.Metadata = nil; !s.committed {
		batch.Metadata = map[string]any{runKey: s.run}
	}
	for _, edit := range batch.Edits {
		if err := s.prepareUndo(ctx, edit); err != nil {
			return err
		}
	}
	if err := s.events.Sync(); err != nil {
		return err
	}
	err := s.lease.Commit(ctx, batch)
	s.committed = s.committed || err == nil
	return err
}

func (s *heldSaver) Release(_ context.Context, status checkpoint.Status) error {
	s.status = status
	return nil
}

func (s *heldSaver) release(ctx context.Context) error {
	lease := s.lease
	if s.lease = nil; lease == nil {
		return nil
	}
	return lease.Release(ctx, s.status)
}

package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
)

// undoLog holds, by namespace, the edit that puts a log back as it was before the run.
// Cutting off the run's records is not enough: its first checkpoint replaces the notes
// that hold a paused step's questions and results.
type undoLog map[string]checkpoint.Edit

// add extends a namespace's edit backwards.
func (u undoLog) add(earlier checkpoint.Edit) {
	if later, ok := u[earlier.Namespace]; ok {
		earlier.Base, earlier.Records = later.Base, slices.Concat(earlier.Records, later.Records)
	}
	u[earlier.Namespace] = earlier
}

// prepareUndo logs the records from before the run that edit is about to drop.
func (s *heldSaver) prepareUndo(ctx context.Context, edit checkpoint.Edit) error {
	known, touched := s.undo[edit.Namespace]
	if touched && known.From <= edit.From {
		return nil
	}
	undo := checkpoint.Edit{Namespace: edit.Namespace, From: edit.From}
	if edit.From > 1 {
		log, err := s.Read(ctx, s.thread, edit.Namespace, checkpoint.Span{From: edit.From, To: max(known.From-1, 0)})
		if err != nil {
			return err
		}
		undo.Base, undo.Records = log.Base, log.Records
	}
	data, err := json.Marshal(undo)
	if err != nil {
		return err
	}
	s.undo.add(undo)
	return s.events.Append(eventlog.Event{Kind: eventlog.Undo, Data: data})
}

// rollBack undoes all of the run's commits, and leaves the thread with the given status.
// It takes the lease anew, and then asks fence whether the attempt is still the run's.
func (s *heldSaver) rollBack(ctx context.Context, status string, fence func() error) (err error) {
	if len(s.undo) == 0 {
		return nil
	}
	if s.lease, err = s.Saver.Acquire(ctx, s.thread); err != nil {
		return err
	}
	if err := fence(); err != nil {
		return err
	}
	s.status = checkpoint.Status(status)
	if s.undo[""].From == 1 {
		return s.lease.Commit(ctx, checkpoint.Batch{Delete: true})
	}
	var batch checkpoint.Batch
	for _, edit := range s.undo {
		// An edit must add a record, so it starts with the last one that stays.
		if edit.From > 1 {
			edit.From--
			log, err := s.Read(ctx, s.thread, edit.Namespace, checkpoint.Span{From: edit.From, To: edit.From})
			if err != nil {
				return err
			} else if len(log.Records) == 0 {
				return &checkpoint.DamagedError{Thread: s.thread, Namespace: edit.Namespace, Err: errors.New("a record from before the run is gone")}
			}
			edit.Records = slices.Concat(log.Records, edit.Records)
		}
		batch.Edits = append(batch.Edits, edit)
	}
	return s.lease.Commit(ctx, batch)
}

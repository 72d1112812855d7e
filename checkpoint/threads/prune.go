package threads

import (
	"context"
	"errors"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
)

// Keep says which checkpoints a prune leaves in each namespace. It needs at least one
// field. With both, a checkpoint stays if either asks for it.
type Keep struct {
	// Last keeps so many of the newest, from whichever branch.
	Last int
	// Since keeps those saved at that time or later.
	Since time.Time
}

func (k Keep) wants(newer int, saved time.Time) bool {
	return newer < k.Last || (!k.Since.IsZero() && !saved.Before(k.Since))
}

// Pruned says what a prune removed.
type Pruned struct {
	// Checkpoints counts those of all namespaces.
	Checkpoints int `json:"checkpoints"`
	// Subgraphs counts the subgraph runs that went altogether.
	Subgraphs int `json:"subgraphs"`
	// BytesBefore and BytesAfter are the size of the thread's records.
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}

// Prune drops a thread's other checkpoints, all at once or not at all. Those that stay
// keep their ids and values, and can be resumed and forked as before. The thread keeps
// its status and times.
//
// The newest checkpoint always stays, with its pending work. So do the subgraphs of
// the tasks that stay, each with the checkpoint that called it, and what each
// PerThread subgraph remembered at the checkpoints that stay. Other subgraph runs go.
//
// Prune fails with a *checkpoint.NotFoundError or, if a run holds the thread, a
// *checkpoint.BusyError. It reads the whole thread into memory.
func Prune(ctx context.Context, saver checkpoint.Saver, id string, keep Keep) (Pruned, error) {
	if keep.Last < 0 || (keep.Last == 0 && keep.Since.IsZero()) {
		return Pruned{}, errors.New("a prune must be told what to keep: give a count of 1 or more, or a time")
	}
	var plan journal.Pruning
	err := hold(ctx, saver, id, "", func(lease checkpoint.Lease) error {
		thread, err := saver.Thread(ctx, id)
		if err != nil {
			return err
		}
		reader := journal.Reader{Saver: saver, Thread: id}
		if plan, err = reader.Prune(ctx, keep.wants); err != nil || len(plan.Edits) == 0 {
			return err
		}
		return lease.Commit(ctx, checkpoint.Batch{Edits: plan.Edits, Updated: thread.Updated})
	})
	if err != nil {
		return Pruned{}, err
	}
	return Pruned{Checkpoints: plan.Checkpoints, Subgraphs: plan.Namespaces, BytesBefore: plan.Before, BytesAfter: plan.After}, nil
}

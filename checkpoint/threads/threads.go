// Package threads reads and looks after stored threads. It works on any
// checkpoint.Saver, and needs neither the graph that wrote a thread nor its types.
//
// To list threads, use the saver's Threads method.
package threads

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// Delete removes a thread, even a damaged one. It fails with a
// *checkpoint.NotFoundError or, if a run holds the thread, a *checkpoint.BusyError.
func Delete(ctx context.Context, saver checkpoint.Saver, id string) error {
	return hold(ctx, saver, id, "", func(lease checkpoint.Lease) error {
		_, err := saver.Thread(ctx, id)
		if _, damaged := errors.AsType[*checkpoint.DamagedError](err); err != nil && !damaged {
			return err
		}
		return lease.Commit(ctx, checkpoint.Batch{Delete: true})
	})
}

// hold runs fn under a thread's lease. If fn commits, the thread is left with the
// given status, or with its own if that is empty.
func hold(ctx context.Context, saver checkpoint.Saver, id string, status checkpoint.Status, fn func(checkpoint.Lease) error) (err error) {
	lease, err := saver.Acquire(ctx, id)
	if err != nil {
		return err
	}
	defer func() {
		if released := lease.Release(ctx, status); err == nil {
			err = released
		}
	}()
	return fn(lease)
}

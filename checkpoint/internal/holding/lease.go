package holding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// Lease is what a holder knows of its lease. A saver's own lease embeds it.
type Lease struct {
	Thread string
	// Token is in the thread's row of leases until another holder replaces it.
	Token int64
	// Wrote is true once a commit has been applied, and Dated once a batch has set
	// Updated, which the release then must not.
	Wrote, Dated bool

	keeper            *Keeper
	before            checkpoint.Status // the status that the first commit replaced
	deleted, released bool
}

// Acquire makes a lease, if grant manages to store it.
func (k *Keeper) Acquire(ctx context.Context, thread string, grant func(token int64) (bool, error)) (Lease, error) {
	if err := cmp.Or(ctx.Err(), checkpoint.ValidateThreadID(thread)); err != nil {
		return Lease{}, err
	}
	token, busy := rand.Int64(), &checkpoint.BusyError{Thread: thread}
	if !k.add(thread, token) {
		return Lease{}, busy
	}
	if granted, err := grant(token); err != nil || !granted {
		k.remove(thread)
		return Lease{}, cmp.Or(err, error(busy))
	}
	return Lease{Thread: thread, Token: token, keeper: k}, nil
}

// Apply checks a batch, and has store commit it.
func (l *Lease) Apply(batch checkpoint.Batch, store func(checkpoint.Batch) error) error {
	err := batch.Validate()
	if err != nil {
		return err
	}
	if l.released || l.deleted {
		return fmt.Errorf("the lease on thread %q has ended: acquire the thread again", l.Thread)
	}
	if len(batch.Metadata) > 0 {
		if batch.Metadata, err = jsonvalue.OfObject(batch.Metadata); err != nil {
			return fmt.Errorf("invalid batch: metadata must hold JSON values: %w", err)
		}
	}
	// Only the wall clock goes on while a machine sleeps.
	sent := time.Now().Round(0)
	if err := store(batch); err != nil {
		return err
	}
	l.Wrote, l.Dated, l.deleted = true, l.Dated || !batch.Updated.IsZero(), batch.Delete
	if !l.deleted && time.Since(sent) > l.keeper.Length {
		// The process may have frozen with the reply unread. It would now start the next task,
		// which another holder may have saved since, so it asks again.
		if lost, is := errors.AsType[*checkpoint.LeaseLostError](store(checkpoint.Batch{})); is {
			return lost
		}
	}
	return nil
}

// Describes reports whether a batch changes the thread's row. Most leave it and its
// indexes alone.
func (l *Lease) Describes(batch checkpoint.Batch) bool {
	return !batch.Delete && (!l.Wrote || len(batch.Metadata) > 0 || !batch.Created.IsZero() || !batch.Updated.IsZero())
}

// Describe returns the thread's row after a batch. The row of an unknown thread is zero.
func (l *Lease) Describe(row checkpoint.Thread, batch checkpoint.Batch) checkpoint.Thread {
	now := time.Now()
	if row.ID == "" {
		row = checkpoint.Thread{ID: l.Thread, Status: checkpoint.Idle, Metadata: map[string]any{}, Created: now}
	}
	if !l.Wrote {
		l.before, row.Updated = row.Status, now
	}
	row.Status = checkpoint.Stopped // which is what a crash must leave behind
	if !batch.Created.IsZero() {
		row.Created = batch.Created
	}
	if !batch.Updated.IsZero() {
		row.Updated = batch.Updated
	}
	row.Metadata = maps.Clone(row.Metadata)
	maps.Copy(row.Metadata, batch.Metadata)
	return row
}

// End has free delete the lease and store the thread's status. If that fails, the lease
// expires.
func (l *Lease) End(status checkpoint.Status, free func(checkpoint.Status) error) error {
	switch status {
	case "", checkpoint.Idle, checkpoint.Interrupted, checkpoint.Failed, checkpoint.Stopped:
	default:
		return fmt.Errorf("cannot release thread %q as %q: use idle, interrupted, error or stopped", l.Thread, status)
	}
	if l.released {
		return nil
	}
	l.released = true
	defer l.keeper.remove(l.Thread)
	return free(cmp.Or(status, l.before))
}

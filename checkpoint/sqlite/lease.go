package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

type lease struct {
	db     *DB
	thread string
	token  int64 // in the thread's row of leases until another holder replaces it

	wrote    bool              // a commit has been applied
	before   checkpoint.Status // the status that the first commit replaced
	dated    bool              // a batch has set Updated, so the release must not
	deleted  bool
	released bool
}

// Acquire implements checkpoint.Saver. A damaged thread can be acquired, so
// that it can be deleted.
func (db *DB) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	if err := cmp.Or(ctx.Err(), checkpoint.ValidateThreadID(thread)); err != nil {
		return nil, err
	}
	token := rand.Int64()
	if !db.leases.add(thread, token) {
		return nil, &checkpoint.BusyError{Thread: thread}
	}
	var granted int64
	err := db.file.Write(ctx, func(c *sqlitefile.Conn) (err error) {
		granted, err = c.Change(`
			INSERT INTO leases (thread, token, expires) VALUES (?2, ?3, ?4)
			ON CONFLICT DO UPDATE SET token = ?3, expires = ?4 WHERE NOT `+live,
			time.Now().UnixNano(), thread, token, db.leases.expiry())
		return err
	})
	if err == nil && granted == 0 {
		err = &checkpoint.BusyError{Thread: thread}
	}
	if err != nil {
		db.leases.remove(thread)
		return nil, err
	}
	return &lease{db: db, thread: thread, token: token}, nil
}

func (l *lease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	err := batch.Validate()
	if err != nil {
		return err
	}
	if l.released || l.deleted {
		return fmt.Errorf("the lease on thread %q has ended: acquire the thread again", l.thread)
	}
	if len(batch.Metadata) > 0 {
		if batch.Metadata, err = jsonvalue.OfObject(batch.Metadata); err != nil {
			return fmt.Errorf("invalid batch: metadata must hold JSON values: %w", err)
		}
	}
	if err := l.db.file.Write(ctx, func(c *sqlitefile.Conn) error { return l.apply(c, batch) }); err != nil {
		return err
	}
	l.wrote = true
	l.dated = l.dated || !batch.Updated.IsZero()
	l.deleted = batch.Delete
	return nil
}

func (l *lease) apply(c *sqlitefile.Conn, batch checkpoint.Batch) error {
	holder, err := c.Get(`SELECT token FROM leases WHERE thread = ?`, l.thread)
	if err != nil {
		return err
	}
	if holder == nil || holder.Int(0) != l.token {
		return &checkpoint.LeaseLostError{Thread: l.thread}
	}

	t := thread{c, l.thread}
	if batch.Delete {
		return t.delete()
	}
	// Most commits leave the thread's row and its indexes alone.
	if !l.wrote || len(batch.Metadata) > 0 || !batch.Created.IsZero() || !batch.Updated.IsZero() {
		if err := l.describe(t, batch); err != nil {
			return err
		}
	}
	for _, edit := range batch.Edits {
		if err := t.edit(edit); err != nil {
			return err
		}
	}
	return nil
}

// describe writes the thread's row. Its status is Stopped, which is what a
// crash must leave behind.
func (l *lease) describe(t thread, batch checkpoint.Batch) error {
	now := time.Now()
	row, err := t.describe(now)
	if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); unknown {
		if l.wrote {
			return t.missing()
		}
		row.Thread = checkpoint.Thread{Status: checkpoint.Idle, Metadata: map[string]any{}, Created: now}
	} else if err != nil {
		return err
	}
	if !l.wrote {
		l.before, row.Updated = row.Status, now
	}
	maps.Copy(row.Metadata, batch.Metadata)
	metadata, err := json.Marshal(row.Metadata)
	if err != nil {
		return err
	}
	return t.Exec(`
		INSERT INTO threads (id, status, created, updated, metadata) VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT DO UPDATE SET status = ?2, created = ?3, updated = ?4, metadata = ?5`,
		t.id, string(checkpoint.Stopped), nanos(batch.Created, row.Created), nanos(batch.Updated, row.Updated), string(metadata))
}

// nanos returns t, or else fallback, as it is stored.
func nanos(t, fallback time.Time) int64 {
	if t.IsZero() {
		t = fallback
	}
	return t.UnixNano()
}

func (l *lease) Release(ctx context.Context, status checkpoint.Status) error {
	switch status {
	case "", checkpoint.Idle, checkpoint.Interrupted, checkpoint.Failed, checkpoint.Stopped:
	default:
		return fmt.Errorf("cannot release thread %q as %q: use idle, interrupted, error or stopped", l.thread, status)
	}
	if l.released {
		return nil
	}
	l.released = true
	defer l.db.leases.remove(l.thread) // if the write fails, the lease expires

	return l.db.file.Write(context.WithoutCancel(ctx), func(c *sqlitefile.Conn) error {
		if held, err := free(c, l.thread, l.token); err != nil || !held || !l.wrote {
			return err
		}
		return c.Exec(`UPDATE threads SET status = ?, updated = iif(?, updated, ?) WHERE id = ?`,
			string(cmp.Or(status, l.before)), l.dated, time.Now().UnixNano(), l.thread)
	})
}

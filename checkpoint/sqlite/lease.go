package sqlite

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

type lease struct {
	holding.Lease
	db *DB
}

// Acquire implements checkpoint.Saver. A damaged thread can be acquired, so
// that it can be deleted.
func (db *DB) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	held, err := db.leases.Acquire(ctx, thread, func(token int64) (bool, error) {
		var granted int64
		err := db.file.Write(ctx, func(c *sqlitefile.Conn) (err error) {
			granted, err = c.Change(`
				INSERT INTO leases (thread, token, expires) VALUES (?2, ?3, ?4)
				ON CONFLICT DO UPDATE SET token = ?3, expires = ?4 WHERE NOT `+live,
				time.Now().UnixNano(), thread, token, db.expiry())
			return err
		})
		return granted > 0, err
	})
	if err != nil {
		return nil, err
	}
	return &lease{held, db}, nil
}

func (l *lease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	return l.Apply(batch, func(batch checkpoint.Batch) error {
		return l.db.file.Write(ctx, func(c *sqlitefile.Conn) error { return l.store(c, batch) })
	})
}

func (l *lease) store(c *sqlitefile.Conn, batch checkpoint.Batch) error {
	holder, err := c.Get(`SELECT token FROM leases WHERE thread = ?`, l.Thread)
	if err != nil {
		return err
	}
	if holder == nil || holder.Int(0) != l.Token {
		return &checkpoint.LeaseLostError{Thread: l.Thread}
	}

	t := thread{c, l.Thread}
	if batch.Delete {
		return t.delete()
	}
	if l.Describes(batch) {
		if err := l.storeRow(t, batch); err != nil {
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

func (l *lease) storeRow(t thread, batch checkpoint.Batch) error {
	stored, err := t.describe(time.Now())
	if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); unknown && l.Wrote {
		return t.missing()
	} else if err != nil && !unknown {
		return err
	}
	row := l.Describe(stored.Thread, batch)
	metadata, err := json.Marshal(row.Metadata)
	if err != nil {
		return err
	}
	return t.Exec(`
		INSERT INTO threads (id, status, created, updated, metadata) VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT DO UPDATE SET status = ?2, created = ?3, updated = ?4, metadata = ?5`,
		t.id, string(row.Status), row.Created.UnixNano(), row.Updated.UnixNano(), string(metadata))
}

func (l *lease) Release(ctx context.Context, status checkpoint.Status) error {
	return l.End(status, func(status checkpoint.Status) error {
		return l.db.file.Write(context.WithoutCancel(ctx), func(c *sqlitefile.Conn) error {
			if held, err := free(c, l.Thread, l.Token); err != nil || !held || !l.Wrote {
				return err
			}
			return c.Exec(`UPDATE threads SET status = ?, updated = iif(?, updated, ?) WHERE id = ?`,
				string(status), l.Dated, time.Now().UnixNano(), l.Thread)
		})
	})
}

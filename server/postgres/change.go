package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/pgdb"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// Change takes effect once, also if the connection is lost as it commits.
func (d database) Change(ctx context.Context, lock string, fn func(tables.Tx) error) error {
	c := change{lock: lock, fn: fn}
	return d.pool.Retry(ctx, func() error {
		return d.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return c.try(ctx, conn.Conn()) })
	})
}

type change struct {
	lock string
	fn   func(tables.Tx) error
	// sent is the receipt of the last try that got as far as its commit.
	sent *receipt
}

func (c *change) try(ctx context.Context, conn *pgx.Conn) error {
	mine, err := newReceipt(ctx, conn)
	if err != nil {
		return err
	}
	key := fnv.New64a()
	key.Write([]byte(c.lock))
	begun, err := conn.BeginTx(ctx, pgx.TxOptions{
		// The timeout takes the lock from a process that has frozen.
		BeginQuery: fmt.Sprintf(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = '4s'; SELECT pg_advisory_xact_lock(%d)`, int64(key.Sum64())),
		// A notice inside the transaction would make all commits take turns at the disk.
		CommitQuery: fmt.Sprintf(`%s; COMMIT; NOTIFY %s, '%.1000x'`, mine.statement(), channel, c.lock),
	})
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	defer begun.Rollback(lasting) //nolint:errcheck // a failure closes the connection, which rolls back too
	if c.sent != nil {
		// That try held the same lock, so it has ended one way or the other.
		if stored, err := c.sent.stored(lasting, begun); err != nil || stored {
			return err
		}
	}
	t := &tx{ctx: lasting, tx: begun}
	if err := c.fn(t); t.failure != nil {
		return t.failure
	} else if err != nil {
		return pgdb.Final{Err: err}
	}
	c.sent = &mine
	return begun.Commit(lasting)
}

type tx struct {
	ctx context.Context
	tx  pgx.Tx
	// failure is the first of a statement, which has aborted the transaction.
	failure error
}

func (t *tx) note(err error) error {
	if t.failure == nil {
		t.failure = err
	}
	return err
}

func (t *tx) exec(sql string, args ...any) error {
	_, err := t.tx.Exec(t.ctx, sql, args...)
	return t.note(err)
}

func (t *tx) Get(kind, id string) (tables.Row, error) {
	rows, _ := t.tx.Query(t.ctx, selectRow, kind, []byte(id)) // the rows carry the error
	found, err := pgx.CollectRows(rows, scanRow)
	return only(found, t.note(err))
}

func (t *tx) Put(row tables.Row) (err error) {
	if row.Metadata, err = jsonvalue.OfObject(row.Metadata); err != nil {
		return err
	}
	metadata, err := json.Marshal(row.Metadata)
	if err != nil {
		return err
	}
	return t.exec(`
		INSERT INTO deepstep.server_rows VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (kind, id) DO UPDATE SET (parent, owner, status, hidden, rank, created, updated, due, metadata, data, prints)
			= ($3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		row.Kind, []byte(row.ID), []byte(row.Parent), []byte(row.Owner), []byte(row.Status), row.Hidden, row.Rank,
		row.Created.UnixNano(), row.Updated.UnixNano(), pgdb.Nanos(row.Due), metadata, row.Data, jsonvalue.Fingerprints(row.Metadata))
}

func (t *tx) Delete(kind, id string) error {
	return t.exec(`DELETE FROM deepstep.server_rows WHERE kind = $1 AND id = $2`, kind, []byte(id))
}

func (t *tx) DeleteChildren(kind, parent string) error {
	return t.exec(`DELETE FROM deepstep.server_rows WHERE kind = $1 AND parent = $2 AND parent != ''`, kind, []byte(parent))
}

func (t *tx) Append(thread string, batch tables.Batch) error {
	return t.exec(`INSERT INTO deepstep.server_events VALUES ($1, $2, $3)`, []byte(thread), batch.Last, batch.Data)
}

func (t *tx) Trim(thread string, upTo int64) error {
	return t.exec(`DELETE FROM deepstep.server_events WHERE thread = $1 AND last <= $2`, []byte(thread), upTo)
}

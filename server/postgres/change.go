package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/pgdb"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// Change tries again only while it is sure that nothing was committed.
func (d database) Change(ctx context.Context, lock string, fn func(tables.Tx) error) error {
	key := fnv.New64a()
	key.Write([]byte(lock))
	options := pgx.TxOptions{
		// The timeout takes the lock from a process that has frozen.
		BeginQuery: fmt.Sprintf(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = '4s'; SELECT pg_advisory_xact_lock(%d)`, int64(key.Sum64())),
		// A notice inside the transaction would make all commits take turns at the disk.
		CommitQuery: fmt.Sprintf(`COMMIT; NOTIFY %s, '%.1000x'`, channel, lock),
	}
	return d.pool.Retry(ctx, func() error {
		begun, err := d.pool.BeginTx(ctx, options)
		if err != nil {
			return err
		}
		lasting := context.WithoutCancel(ctx)
		defer begun.Rollback(lasting) //nolint:errcheck // a failure closes the connection, which rolls back too
		t := &tx{ctx: lasting, tx: begun}
		if err := fn(t); t.failure != nil {
			return t.failure
		} else if err != nil {
			return pgdb.Final{Err: err}
		}
		if err := begun.Commit(lasting); err != nil {
			return pgdb.Final{Err: err}
		}
		return nil
	})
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

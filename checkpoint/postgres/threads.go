package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/pgdb"
)

// threadRow is a thread with its stored status, which is never Busy.
type threadRow struct {
	checkpoint.Thread
	held bool
	// damage is why Metadata is unset.
	damage error
}

const selectThreads = `
	SELECT id, status, created, updated, metadata,` + live + `
	FROM deepstep.threads LEFT JOIN deepstep.leases ON thread = id WHERE `

func scanThread(row pgx.CollectableRow) (t threadRow, err error) {
	var created, updated int64
	var metadata []byte
	err = row.Scan(&t.ID, &t.Status, &created, &updated, &metadata, &t.held)
	t.Created, t.Updated = pgdb.Time(&created), pgdb.Time(&updated)
	t.Metadata, t.damage = jsonvalue.DecodeObject(metadata)
	return t, err
}

func (r threadRow) public() checkpoint.Thread {
	if r.held {
		r.Status = checkpoint.Busy
	}
	return r.Thread
}

func (db *DB) row(ctx context.Context, id string) (threadRow, error) {
	rows, err := pgdb.Select(ctx, db.pool, scanThread, selectThreads+`id = $1`, asText(id))
	switch {
	case err != nil:
		return threadRow{}, err
	case len(rows) == 0:
		return threadRow{}, &checkpoint.NotFoundError{Thread: id}
	case rows[0].damage != nil:
		return threadRow{}, &checkpoint.DamagedError{Thread: id, Err: fmt.Errorf("its metadata does not decode: %w", rows[0].damage)}
	}
	return rows[0], nil
}

// Thread implements checkpoint.Saver.
func (db *DB) Thread(ctx context.Context, id string) (checkpoint.Thread, error) {
	row, err := db.row(ctx, id)
	return row.public(), err
}

// Threads implements checkpoint.Saver. Status, time and metadata are all indexed. A thread
// whose metadata is damaged is listed with none, so that it cannot hide the others.
func (db *DB) Threads(ctx context.Context, query checkpoint.Query) ([]checkpoint.Thread, error) {
	if err := query.Validate(); err != nil {
		return nil, err
	}
	metadata, err := jsonvalue.OfObject(query.Metadata)
	if err != nil {
		return nil, fmt.Errorf("invalid query: metadata must hold JSON values: %w", err)
	}
	var where pgdb.Where
	where.And(query.Status == checkpoint.Busy, `thread IS NOT NULL AND`+live+`= ?`, true)
	where.And(query.Status != checkpoint.Busy && query.Status != "", `status = ? AND NOT`+live, string(query.Status))
	where.And(!query.UpdatedBefore.IsZero(), `updated < ?`, query.UpdatedBefore.UnixNano())
	where.And(len(metadata) > 0, `prints @> ?`, jsonvalue.Fingerprints(metadata))
	sql := selectThreads + where.String() + ` ORDER BY updated DESC, id` + where.Page(query.Limit, query.Offset)
	return pgdb.Select(ctx, db.pool, func(row pgx.CollectableRow) (checkpoint.Thread, error) {
		t, err := scanThread(row)
		return t.public(), err
	}, sql, where.Args...)
}

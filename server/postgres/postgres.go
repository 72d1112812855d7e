// Package postgres keeps a server's threads, runs and events in a PostgreSQL database,
// beside the checkpoints. Any number of servers and workers may share it.
package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/pgdb"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// New returns the server's tables in db. They share db's connections and its errors, and
// can be used until db is closed.
func New(db *postgres.DB) server.Tables { return tables.Hide(database{pgdb.Of(db)}) }

type database struct{ pool *pgdb.DB }

const (
	selectRows = `SELECT kind, id, parent, owner, status, hidden, rank, created, updated, due, metadata, data FROM deepstep.server_rows WHERE `
	selectRow  = selectRows + `kind = $1 AND id = $2`
)

func scanRow(from pgx.CollectableRow) (row tables.Row, err error) {
	var id, parent, owner, status, metadata []byte
	var created, updated, due *int64
	if err := from.Scan(&row.Kind, &id, &parent, &owner, &status, &row.Hidden, &row.Rank, &created, &updated, &due, &metadata, &row.Data); err != nil {
		return row, err
	}
	row.ID, row.Parent, row.Owner, row.Status = string(id), string(parent), string(owner), string(status)
	row.Created, row.Updated, row.Due = pgdb.Time(created), pgdb.Time(updated), pgdb.Time(due)
	row.Metadata, err = jsonvalue.DecodeObject(metadata)
	return row, err
}

func only(rows []tables.Row, err error) (tables.Row, error) {
	if err != nil || len(rows) == 0 {
		return tables.Row{}, cmp.Or(err, tables.ErrNotFound)
	}
	return rows[0], nil
}

func (d database) Get(ctx context.Context, kind, id string) (tables.Row, error) {
	return only(pgdb.Select(ctx, d.pool, scanRow, selectRow, kind, []byte(id)))
}

func (d database) List(ctx context.Context, q tables.Query) ([]tables.Row, error) {
	direction := "ASC"
	if q.Descending {
		direction = "DESC"
	}
	column := pgx.Identifier{string(cmp.Or(q.Order, tables.ByCreated))}.Sanitize()
	if q.Order == tables.ByDue && q.DueBy.IsZero() {
		column = "coalesce(due, 0)"
	}
	where := matching(q)
	sql := fmt.Sprintf(`%s%s ORDER BY %s %s, id %[4]s%s`, selectRows, where.String(), column, direction, where.Page(q.Limit, q.Offset))
	return pgdb.Select(ctx, d.pool, scanRow, sql, where.Args...)
}

func (d database) Count(ctx context.Context, q tables.Query) (n int, err error) {
	where := matching(q)
	err = d.pool.Retry(ctx, func() error {
		return d.pool.QueryRow(ctx, `SELECT count(*) FROM deepstep.server_rows WHERE `+where.String(), where.Args...).Scan(&n)
	})
	return n, err
}

func matching(q tables.Query) (where pgdb.Where) {
	where.And(true, `kind = ?`, q.Kind)
	where.And(q.Parent != "", `parent = ?`, []byte(q.Parent))
	where.And(q.Owner != "", `owner = ?`, []byte(q.Owner))
	where.And(len(q.IDs) > 0, `id = ANY(?)`, asBytes(q.IDs))
	where.And(len(q.Statuses) > 0, `status = ANY(?)`, asBytes(q.Statuses))
	where.And(len(q.Metadata) > 0, `prints @> ?`, jsonvalue.Fingerprints(q.Metadata))
	where.And(!q.DueBy.IsZero(), `due <= ?`, q.DueBy.UnixNano())
	where.And(!q.Hidden, `hidden = ?`, false)
	return where
}

func asBytes(texts []string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func (d database) Batches(ctx context.Context, thread string, after int64, limit int) ([]tables.Batch, error) {
	return pgdb.Select(ctx, d.pool, pgx.RowToStructByPos[tables.Batch],
		`SELECT last, data FROM deepstep.server_events WHERE thread = $1 AND last > $2 ORDER BY last LIMIT $3`, []byte(thread), after, limit)
}

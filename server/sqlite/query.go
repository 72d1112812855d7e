package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

const columns = `kind, id, parent, owner, status, hidden, rank, created, updated, due, metadata, data`

func rowOf(row sqlitefile.Row) (tables.Row, error) {
	metadata, err := jsonvalue.DecodeObject(row.Bytes(10))
	return tables.Row{
		Kind: row.Text(0), ID: row.Text(1), Parent: row.Text(2), Owner: row.Text(3), Status: row.Text(4),
		Hidden: row.Bool(5), Rank: row.Int(6), Created: row.Time(7), Updated: row.Time(8), Due: row.Time(9),
		Metadata: metadata, Data: row.Bytes(11),
	}, err
}

func (f file) List(ctx context.Context, q tables.Query) (rows []tables.Row, err error) {
	direction := "ASC"
	if q.Descending {
		direction = "DESC"
	}
	order := fmt.Sprintf(` ORDER BY "%s" %s, id %[2]s`, cmp.Or(q.Order, tables.ByCreated), direction)
	err = f.Read(ctx, func(c *sqlitefile.Conn) error {
		skip := q.Offset
		for id, err := range matching(c, q, order) {
			if err != nil {
				return err
			}
			if skip--; skip >= 0 {
				continue
			}
			row, err := tx{c}.Get(q.Kind, id)
			if rows = append(rows, row); err != nil || len(rows) == q.Limit {
				return err
			}
		}
		return nil
	})
	return rows, err
}

func (f file) Count(ctx context.Context, q tables.Query) (n int, err error) {
	err = f.Read(ctx, func(c *sqlitefile.Conn) error {
		if len(q.Metadata) == 0 {
			from, args := from(q)
			row, err := c.Get(`SELECT count(*)`+from, args...)
			if err == nil {
				n = int(row.Int(0))
			}
			return err
		}
		for _, err := range matching(c, q, "") {
			if n++; err != nil {
				return err
			}
		}
		return nil
	})
	return n, err
}

// matching yields ids only, so that sorting moves no data. Metadata is compared here
// rather than in SQL, so that every database agrees on what is equal.
func matching(c *sqlitefile.Conn, q tables.Query, order string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		from, args := from(q)
		for row, err := range c.Query(`SELECT id, metadata`+from+order, args...) {
			var metadata map[string]any
			if err == nil && len(q.Metadata) > 0 {
				metadata, err = jsonvalue.DecodeObject(row.Bytes(1))
			}
			if err != nil {
				yield("", err)
				return
			}
			if jsonvalue.Contains(metadata, q.Metadata) && !yield(row.Text(0), nil) {
				return
			}
		}
	}
}

func from(q tables.Query) (sql string, args []any) {
	sql, args = ` FROM server_rows WHERE kind = ?`, []any{q.Kind}
	and := func(wanted bool, condition string, arg any) {
		if wanted {
			sql, args = sql+" AND "+condition, append(args, arg)
		}
	}
	// The tests for '' let SQLite use the partial indexes.
	and(q.Parent != "", `parent = ? AND parent != ''`, q.Parent)
	and(q.Owner != "", `owner = ? AND owner != ''`, q.Owner)
	and(len(q.IDs) > 0, `id IN (SELECT value FROM json_each(?))`, list(q.IDs))
	and(len(q.Statuses) > 0, `status IN (SELECT value FROM json_each(?))`, list(q.Statuses))
	and(!q.DueBy.IsZero(), `due <= ?`, q.DueBy.UnixNano())
	and(!q.Hidden, `hidden = ?`, false)
	return sql, args
}

func list(texts []string) string {
	data, _ := json.Marshal(texts) // strings always encode
	return string(data)
}

// Package sqlite keeps a server's threads, runs and events in a SQLite file, beside
// the checkpoints.
package sqlite

import (
	"context"
	"encoding/json"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// New returns the server's tables in db's file. They share db's commits, its backups
// and its errors, and can be used until db is closed.
func New(db *sqlite.DB) server.Tables { return tables.Hide(file{sqlitefile.Of(db)}) }

type file struct{ *sqlitefile.File }

func (f file) Get(ctx context.Context, kind, id string) (row tables.Row, err error) {
	err = f.Read(ctx, func(c *sqlitefile.Conn) (err error) {
		row, err = tx{c}.Get(kind, id)
		return err
	})
	return row, err
}

func (f file) Batches(ctx context.Context, thread string, after int64, limit int) (batches []tables.Batch, err error) {
	err = f.Read(ctx, func(c *sqlitefile.Conn) error {
		for row, err := range c.Query(`SELECT last, data FROM server_events WHERE thread = ? AND last > ? ORDER BY last LIMIT ?`, thread, after, int64(limit)) {
			if err != nil {
				return err
			}
			batches = append(batches, tables.Batch{Last: row.Int(0), Data: row.Bytes(1)})
		}
		return nil
	})
	return batches, err
}

// Change needs no lock, since the file has one writer at a time.
func (f file) Change(ctx context.Context, _ string, fn func(tables.Tx) error) error {
	return f.Write(ctx, func(c *sqlitefile.Conn) error { return fn(tx{c}) })
}

type tx struct{ conn *sqlitefile.Conn }

func (t tx) Get(kind, id string) (tables.Row, error) {
	row, err := t.conn.Get(`SELECT `+columns+` FROM server_rows WHERE kind = ? AND id = ?`, kind, id)
	if err != nil {
		return tables.Row{}, err
	} else if row == nil {
		return tables.Row{}, tables.ErrNotFound
	}
	return rowOf(row)
}

func (t tx) Put(row tables.Row) (err error) {
	metadata := []byte("{}")
	if len(row.Metadata) > 0 {
		if metadata, err = json.Marshal(row.Metadata); err != nil {
			return err
		}
	}
	var due any
	if !row.Due.IsZero() {
		due = row.Due.UnixNano()
	}
	return t.conn.Exec(`REPLACE INTO server_rows (`+columns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		row.Kind, row.ID, row.Parent, row.Owner, row.Status, row.Hidden, row.Rank,
		row.Created.UnixNano(), row.Updated.UnixNano(), due, metadata, row.Data)
}

func (t tx) Delete(kind, id string) error {
	return t.conn.Exec(`DELETE FROM server_rows WHERE kind = ? AND id = ?`, kind, id)
}

func (t tx) DeleteChildren(kind, parent string) error {
	return t.conn.Exec(`DELETE FROM server_rows WHERE kind = ? AND parent = ? AND parent != ''`, kind, parent)
}

func (t tx) Append(thread string, batch tables.Batch) error {
	return t.conn.Exec(`INSERT INTO server_events VALUES (?, ?, ?)`, thread, batch.Last, batch.Data)
}

func (t tx) Trim(thread string, upTo int64) error {
	return t.conn.Exec(`DELETE FROM server_events WHERE thread = ? AND last <= ?`, thread, upTo)
}

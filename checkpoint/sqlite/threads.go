package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// thread is the rows of one thread, within a transaction.
type thread struct {
	*sqlitefile.Conn
	id string
}

func (t thread) damaged(namespace string, err error) error {
	return &checkpoint.DamagedError{Thread: t.id, Namespace: namespace, Err: err}
}

func (t thread) missing() error {
	return t.damaged("", errors.New("its row in table threads is missing"))
}

// checkUnknown tells a thread that never existed from one that lost its row.
func (t thread) checkUnknown() error {
	log, err := t.Get(`SELECT 1 FROM logs WHERE thread = ?`, t.id)
	if log != nil {
		return t.missing()
	}
	return err
}

// threadRow is a thread with its stored status, which is never Busy.
type threadRow struct {
	checkpoint.Thread
	held bool
}

const (
	threadColumns = `SELECT id, status, created, updated, metadata, ` + live
	withLeases    = ` FROM threads LEFT JOIN leases ON leases.thread = id`
)

// scanThread reads threadColumns. If it fails, only Metadata is unset.
func scanThread(row sqlitefile.Row) (threadRow, error) {
	metadata, err := jsonvalue.DecodeObject([]byte(row.Text(4)))
	return threadRow{
		Thread: checkpoint.Thread{
			ID:       row.Text(0),
			Status:   checkpoint.Status(row.Text(1)),
			Created:  row.Time(2),
			Updated:  row.Time(3),
			Metadata: metadata,
		},
		held: row.Bool(5),
	}, err
}

func (r threadRow) public() checkpoint.Thread {
	if r.held {
		r.Status = checkpoint.Busy
	}
	return r.Thread
}

func (t thread) describe(now time.Time) (threadRow, error) {
	row, err := t.Get(threadColumns+withLeases+` WHERE id = ?2`, now.UnixNano(), t.id)
	if err != nil {
		return threadRow{}, err
	}
	if row == nil {
		if err := t.checkUnknown(); err != nil {
			return threadRow{}, err
		}
		return threadRow{}, &checkpoint.NotFoundError{Thread: t.id}
	}
	found, err := scanThread(row)
	if err != nil {
		return threadRow{}, t.damaged("", fmt.Errorf("its metadata does not decode: %w", err))
	}
	return found, nil
}

// Thread implements checkpoint.Saver.
func (db *DB) Thread(ctx context.Context, id string) (checkpoint.Thread, error) {
	var row threadRow
	err := db.file.Read(ctx, func(c *sqlitefile.Conn) (err error) {
		row, err = thread{c, id}.describe(time.Now())
		return err
	})
	return row.public(), err
}

// Threads implements checkpoint.Saver. Status and time are indexed; metadata is
// matched by reading threads until enough are found. A thread whose metadata is
// damaged is listed with none, so that it cannot hide the others.
func (db *DB) Threads(ctx context.Context, query checkpoint.Query) ([]checkpoint.Thread, error) {
	if err := query.Validate(); err != nil {
		return nil, err
	}
	metadata, err := jsonvalue.OfObject(query.Metadata)
	if err != nil {
		return nil, fmt.Errorf("invalid query: metadata must hold JSON values: %w", err)
	}
	var found []checkpoint.Thread
	err = db.file.Read(ctx, func(c *sqlitefile.Conn) error {
		skip := query.Offset
		sql, args := listing(query)
		for row, err := range c.Query(sql, args...) {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			t, _ := scanThread(row)
			if !jsonvalue.Contains(t.Metadata, metadata) {
				continue
			}
			if skip--; skip >= 0 {
				continue
			}
			if found = append(found, t.public()); len(found) == query.Limit {
				break
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// listing returns the statement for a query's status and time.
func listing(query checkpoint.Query) (sql string, args []any) {
	const inOrder = ` updated < ?2 ORDER BY updated DESC, id`
	args = []any{time.Now().UnixNano(), cmp.Or(query.UpdatedBefore.UTC(), time.Unix(0, math.MaxInt64)).UnixNano()}
	switch query.Status {
	case "":
		return threadColumns + withLeases + ` WHERE` + inOrder, args
	case checkpoint.Busy: // CROSS JOIN makes SQLite start from the few leases
		return threadColumns + ` FROM leases CROSS JOIN threads ON leases.thread = id WHERE ` + live + ` AND` + inOrder, args
	default:
		return threadColumns + withLeases + ` WHERE status = ?3 AND NOT ` + live + ` AND` + inOrder, append(args, string(query.Status))
	}
}

// delete removes whatever there is of the thread.
func (t thread) delete() error {
	_, err := t.namespaces()
	_, damaged := errors.AsType[*checkpoint.DamagedError](err)
	if err != nil && !damaged {
		return err
	}
	if err := t.dropRecords(`SELECT id FROM logs WHERE thread = ?`, t.id); err != nil {
		return err
	}
	if damaged {
		if err := t.dropRecords(lostLogs); err != nil {
			return err
		}
	}
	if err := t.Exec(`DELETE FROM logs WHERE thread = ?`, t.id); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM threads WHERE id = ?`, t.id)
}

// lostLogs selects the ids of logs that have records but no row, and so no
// thread. It visits one record of each log.
const lostLogs = `
	WITH RECURSIVE used (id) AS (
		SELECT min(key) >> 28 FROM records
		UNION ALL
		SELECT (SELECT min(key) >> 28 FROM records WHERE key >= (id + 1) << 28) FROM used WHERE id NOT NULL
	)
	SELECT id FROM used WHERE id NOT NULL AND id NOT IN (SELECT id FROM logs)`

// dropRecords empties the logs whose ids a statement selects.
func (t thread) dropRecords(sql string, args ...any) error {
	var logs []int64
	for row, err := range t.Query(sql, args...) {
		if err != nil {
			return err
		}
		logs = append(logs, row.Int(0))
	}
	for _, log := range logs {
		if err := t.truncate(log, 0); err != nil {
			return err
		}
	}
	return nil
}

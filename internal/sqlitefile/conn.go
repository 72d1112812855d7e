package sqlitefile

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"
)

// Conn is one connection, lent to one goroutine at a time. It calls the driver
// directly and prepares each statement once.
//
// Arguments are nil, bool, int64, string or []byte.
type Conn struct {
	raw     driver.Conn
	stmts   map[string]statement
	args    []driver.NamedValue
	changes int64 // counts the statements that may have changed something
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

// connect opens path with the given URI parameters. SQLite waits up to timeout
// for any lock that the connection needs.
func connect(path, params string, timeout time.Duration) (*Conn, error) {
	// The slash comes before a Windows drive letter too.
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("%s&_sync=FULL&_mutex=no&_busy_timeout=%d", params, min(timeout.Milliseconds(), 1<<31-1)),
	}
	raw, err := new(sqlite3.SQLiteDriver).Open(uri.String())
	if err != nil {
		return nil, err
	}
	return &Conn{raw: raw, stmts: map[string]statement{}}, nil
}

func (c *Conn) close() error {
	for _, stmt := range c.stmts {
		_ = stmt.Close() // only repeats the statement's last error
	}
	return c.raw.Close()
}

// script runs statements that are not worth keeping prepared.
func (c *Conn) script(ctx context.Context, sql string, args ...any) error {
	_, err := c.raw.(driver.ExecerContext).ExecContext(ctx, sql, c.bind(args))
	return err
}

func (c *Conn) prepare(sql string) (statement, error) {
	if stmt, ok := c.stmts[sql]; ok {
		return stmt, nil
	}
	stmt, err := c.raw.Prepare(sql)
	if err != nil {
		return nil, err
	}
	c.stmts[sql] = stmt.(statement)
	return c.stmts[sql], nil
}

func (c *Conn) bind(args []any) []driver.NamedValue {
	c.args = c.args[:0]
	for i, arg := range args {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return c.args
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(sql string, args ...any) error {
	_, err := c.Change(sql, args...)
	return err
}

// Change runs an INSERT, UPDATE or DELETE and returns how many rows it changed.
func (c *Conn) Change(sql string, args ...any) (int64, error) {
	stmt, err := c.prepare(sql)
	if err != nil {
		return 0, err
	}
	c.changes++
	// A context that can end would cost the driver a goroutine per statement.
	result, err := stmt.ExecContext(context.Background(), c.bind(args))
	clear(c.args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query yields the rows of a statement that changes nothing. The next row
// overwrites a Row, but not the values taken from it.
func (c *Conn) Query(sql string, args ...any) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := c.query(sql, args, func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Get returns the first row of a statement that changes nothing, or nil.
func (c *Conn) Get(sql string, args ...any) (first Row, err error) {
	err = c.query(sql, args, func(row Row) bool {
		first = row
		return false
	})
	return first, err
}

func (c *Conn) query(sql string, args []any, yield func(Row) bool) error {
	stmt, err := c.prepare(sql)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), c.bind(args))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // only repeats the error of Next
	row := make(Row, len(rows.Columns()))
	for {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !yield(row) {
			return nil
		}
	}
}

// Row is one row of a result. Its methods give the zero value for NULL.
type Row []driver.Value

// Int returns column i.
func (r Row) Int(i int) int64 { return column[int64](r, i) }

// Bool returns column i.
func (r Row) Bool(i int) bool { return r.Int(i) != 0 }

// Text returns column i.
func (r Row) Text(i int) string { return column[string](r, i) }

// Bytes returns column i, which the caller may keep.
func (r Row) Bytes(i int) []byte { return column[[]byte](r, i) }

// Time returns column i, which holds Unix nanoseconds, in UTC.
func (r Row) Time(i int) time.Time {
	if r[i] == nil {
		return time.Time{}
	}
	return time.Unix(0, r.Int(i)).UTC()
}

func column[T any](r Row, i int) T {
	v, _ := r[i].(T)
	return v
}

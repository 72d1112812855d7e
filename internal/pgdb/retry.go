package pgdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/deepstep-go/deepstep/internal/outage"
)

// Failures of the database as a whole. Package checkpoint/postgres documents them.
var (
	ErrUnreachable = outage.Err
	ErrNewerFormat = errors.New("a later version of Deepstep has migrated it")
	ErrClosed      = errors.New("the database is closed")
)

// Retry calls fn until the database has been reached or patience has run out. A statement
// may take effect although its reply is lost, so fn must be safe to repeat.
func (db *DB) Retry(ctx context.Context, fn func() error) error {
	var since time.Time
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second/2) {
		if db.closed.Err() != nil {
			return ErrClosed
		}
		err := fn()
		final, isFinal := errors.AsType[Final](err)
		if isFinal {
			err = final.Err
		}
		if err == nil || ctx.Err() != nil || !passing(err) {
			return err
		} else if isFinal {
			return fmt.Errorf("%w any longer (%w): try again", ErrUnreachable, err)
		}
		if since.IsZero() {
			since = time.Now()
		} else if time.Since(since) > db.patience {
			return fmt.Errorf("%w for %s (%w): see to the server, then resume", ErrUnreachable, db.patience, err)
		}
		select {
		case <-time.After(delay):
		case <-db.closed.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Final makes Retry give up at once, with Err.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }

// passing reports whether the same statement may well succeed on another connection.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A broken connection; a shutdown, crash or start; a stall in a transaction; a
		// deadlock; too many connections.
		return strings.HasPrefix(refusal.Code, "08") || slices.Contains([]string{"57P01", "57P02", "57P03", "25P03", "40P01", "53300"}, refusal.Code)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// Do runs a statement that is safe to repeat.
func (db *DB) Do(ctx context.Context, sql string, args ...any) error {
	return db.Retry(ctx, func() error {
		_, err := db.Exec(ctx, sql, args...)
		return err
	})
}

// Select returns the rows of a statement that is safe to repeat.
func Select[T any](ctx context.Context, db *DB, scan pgx.RowToFunc[T], sql string, args ...any) (found []T, err error) {
	err = db.Retry(ctx, func() (err error) {
		rows, _ := db.Query(ctx, sql, args...) // the rows carry the error
		found, err = pgx.AppendRows(found[:0], rows, scan)
		return err
	})
	return found, err
}

// Text scans a row that is one column of bytes.
func Text(row pgx.CollectableRow) (string, error) {
	text, err := pgx.RowTo[[]byte](row)
	return string(text), err
}

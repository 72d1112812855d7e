// Package pgdb is the connection to a PostgreSQL database that the saver, the store and
// the server's tables share. It owns the schema, and waits out a restart of the database.
package pgdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// poolSize replaces pgx's default, which follows the number of cores, although a commit
// spends its time waiting for another machine's disk.
const poolSize = 16

// DB is safe for concurrent use.
type DB struct {
	*pgxpool.Pool
	// Urgent has one connection, for work that must not queue behind the rest.
	Urgent *pgxpool.Pool

	patience time.Duration
	closed   context.Context
	close    context.CancelFunc
}

// Options adjusts Open.
type Options struct {
	// MustExist refuses a database without Deepstep's tables.
	MustExist bool
	// ReadOnly implies MustExist, and refuses an older format and every write too.
	ReadOnly bool
	// Patience is how long a call is tried again while the database is out of reach.
	Patience time.Duration
}

// Handle lets a public type carry a DB that only this module can reach.
type Handle struct{ db *DB }

// Handle returns a handle on db, to be embedded.
func (db *DB) Handle() Handle { return Handle{db} }

func (h Handle) database() *DB { return h.db }

// Of returns the DB of a value that embeds a Handle.
func Of(owner interface{ database() *DB }) *DB { return owner.database() }

// Open connects, and brings the schema to the newest format.
func Open(ctx context.Context, address string, o Options) (*DB, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// pgx quotes the address, and cannot always find the password in a malformed one.
		return nil, errors.New("the PostgreSQL address is not valid: use postgres://USER@HOST:PORT/DATABASE, with odd characters percent-encoded, and check its parameters and the PG* variables")
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	// The statements rely on seeing what the holder of a lock has just committed.
	conn.RuntimeParams["default_transaction_isolation"] = "read committed"
	if o.ReadOnly {
		conn.RuntimeParams["default_transaction_read_only"] = "on"
	}
	urgent := config.Copy()
	urgent.MinConns, urgent.MinIdleConns, urgent.MaxConns = 0, 0, 1

	db := &DB{patience: cmp.Or(o.Patience, 30*time.Second)}
	db.closed, db.close = context.WithCancel(context.Background())
	if db.Pool, err = pgxpool.NewWithConfig(db.closed, config); err != nil {
		return nil, err
	}
	if db.Urgent, err = pgxpool.NewWithConfig(db.closed, urgent); err != nil {
		db.Pool.Close()
		return nil, err
	}
	if err = db.Ping(ctx); err != nil {
		err = fmt.Errorf("%w (%w): check the address, the password, and that the server runs", ErrUnreachable, err)
	} else if err = db.migrate(ctx, o); err != nil {
		err = fmt.Errorf("database %q: %w", conn.Database, err)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Close waits for the statements under way. Later calls fail with ErrClosed.
func (db *DB) Close() {
	db.close()
	db.Urgent.Close()
	db.Pool.Close()
}

// Time returns a time as it is read from a column of Unix nanoseconds, where NULL is zero.
func Time(nanos *int64) time.Time {
	if nanos == nil {
		return time.Time{}
	}
	return time.Unix(0, *nanos).UTC()
}

// Nanos is the inverse of Time.
func Nanos(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixNano())
}

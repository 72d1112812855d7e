// Package postgres keeps threads in a PostgreSQL database, version 13 or later, which
// processes on many machines may share. Its tables are in the schema deepstep.
//
// Leases follow the database's clock, not the machines'. A call waits out a restart of
// the database, so runs carry on through one.
package postgres

import (
	"context"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
	"github.com/deepstep-go/deepstep/internal/pgdb"
)

// Failures of the database as a whole, to match with errors.Is.
var (
	// ErrUnreachable means that Open could not connect, or that a later call could not
	// for the whole of Config.Patience. A commit that fails so may have been stored.
	ErrUnreachable = pgdb.ErrUnreachable
	// ErrNewerFormat means that a later version of Deepstep has migrated the tables.
	ErrNewerFormat = pgdb.ErrNewerFormat
	// ErrClosed means that the database was used after Close.
	ErrClosed = pgdb.ErrClosed
)

// DB is a checkpoint.Saver on a pool of connections. It is safe for concurrent use.
type DB struct {
	handle
	pool   *pgdb.DB
	leases holding.Keeper
}

// handle lets the store and the server share the pool, without adding to DB's API.
type handle = pgdb.Handle

var _ checkpoint.Saver = (*DB)(nil)

// Config tunes Open. The zero Config opens the tables for writing, and creates them
// if need be.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// MustExist makes missing tables an error.
	MustExist bool
	// ReadOnly opens existing tables of the newest format, and makes every write fail.
	ReadOnly bool
	// Patience is how long a call tries again while the database is out of reach,
	// before it fails with ErrUnreachable. The default is 30 s.
	Patience time.Duration
}

// Open connects to an address such as "postgres://user@host/database". It takes what
// libpq does, the PG* variables and the password file too, and pool_max_conns, which
// is 16 by default. It creates missing tables and migrates older ones, also when several
// processes start at once.
func Open(ctx context.Context, address string, config Config) (*DB, error) {
	pool, err := pgdb.Open(ctx, address, pgdb.Options{MustExist: config.MustExist, ReadOnly: config.ReadOnly, Patience: config.Patience})
	if err != nil {
		return nil, err
	}
	db := &DB{handle: pool.Handle(), pool: pool}
	db.leases.Length, db.leases.Renew = holding.Length, db.renew
	return db, nil
}

// Close waits for the statements under way and closes the connections. Threads that are
// still held become free, as after a crash but at once. Closing again does nothing.
func (db *DB) Close() error {
	defer db.pool.Close()
	return db.abandon(db.leases.Close())
}

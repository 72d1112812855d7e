// Package sqlite keeps threads in a SQLite file.
//
// A commit is on disk when it returns. Concurrent threads share commits, and
// several processes on one machine may share the file, which must be on a local
// disk. While it is open SQLite keeps two more files beside it, so copy it with
// DB.Backup. Space freed by a delete goes back to the disk by itself.
//
// The package needs cgo. Without it the package still builds, and Open fails.
package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// Failures of the file as a whole, to match with errors.Is. Damage to a single
// thread is a *checkpoint.DamagedError.
var (
	// ErrNotDeepstep means that the file is no database, or another program's.
	ErrNotDeepstep = sqlitefile.ErrNotDeepstep
	// ErrNewerFormat means that a later version of Deepstep wrote the file.
	ErrNewerFormat = sqlitefile.ErrNewerFormat
	// ErrLocked means that another process kept the file locked for the whole of
	// Config.LockTimeout. Nothing was written.
	ErrLocked = sqlitefile.ErrLocked
	// ErrDiskFull means that a write found no room. Earlier commits are intact.
	ErrDiskFull = sqlitefile.ErrDiskFull
	// ErrCorrupt means that SQLite's own structure in the file is damaged.
	ErrCorrupt = sqlitefile.ErrCorrupt
	// ErrClosed means that the database was used after Close.
	ErrClosed = sqlitefile.ErrClosed
)

// DB is a checkpoint.Saver on one file. It is safe for concurrent use.
type DB struct {
	handle
	file   *sqlitefile.File
	leases holding.Keeper
}

// handle lets the long-term store share the file, without adding to DB's API.
type handle = sqlitefile.Handle

var _ checkpoint.Saver = (*DB)(nil)

// Config tunes Open. The zero Config opens the file for writing, and creates it if
// need be.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// MustExist makes a missing file an error that matches fs.ErrNotExist.
	MustExist bool
	// ReadOnly leaves the file as it is: it is not created or migrated, and every write
	// fails. Other processes may go on writing to it.
	ReadOnly bool
	// LockTimeout is how long a call waits for another process to unlock the file
	// before it fails with ErrLocked. The default is 10 s.
	LockTimeout time.Duration
}

// Open opens the database at path. Unless config says otherwise, it creates a missing
// file, readable by its owner only, and migrates one of an older format. A file that it
// refuses with ErrNotDeepstep or ErrNewerFormat is left untouched.
func Open(path string, config Config) (*DB, error) {
	file, err := sqlitefile.Open(path, sqlitefile.Options{MustExist: config.MustExist, ReadOnly: config.ReadOnly, LockTimeout: config.LockTimeout})
	if err != nil {
		return nil, err
	}
	db := &DB{handle: file.Handle(), file: file}
	db.leases.Length, db.leases.Renew = holding.Length, db.renew
	return db, nil
}

// Backup copies the database, as of one moment, to a new file at path, while
// runs go on. No thread is busy in the copy. If path exists, Backup fails with
// an error that matches fs.ErrExist.
func (db *DB) Backup(ctx context.Context, path string) error {
	return db.file.Backup(ctx, path)
}

// Close waits for the calls under way and closes the file. Threads that are
// still held become free, as after a crash but at once. Closing again does
// nothing.
func (db *DB) Close() error {
	return cmp.Or(db.abandon(db.leases.Close()), db.file.Close())
}

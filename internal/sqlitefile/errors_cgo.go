//go:build cgo

package sqlitefile

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"
)

const haveSQLite = true

// busy reports whether another connection holds the lock that was asked for.
func busy(err error) bool {
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && (e.Code == sqlite3.ErrBusy || e.Code == sqlite3.ErrProtocol)
}

// fromSQLite reports whether err is a failed statement, after which SQLite may
// have ended the transaction.
func fromSQLite(err error) bool {
	_, ok := errors.AsType[sqlite3.Error](err)
	return ok
}

// explain gives an error of SQLite's its cause and remedy, and leaves others be.
func explain(err error, path string, timeout time.Duration) error {
	e, ok := errors.AsType[sqlite3.Error](err)
	switch {
	case !ok:
		return err
	case busy(e):
		return problem(ErrLocked, "database %q stayed locked for %s: end or resume the process that is writing to it, then try again", path, timeout)
	case e.Code == sqlite3.ErrFull, e.SystemErrno == syscall.ENOSPC, e.SystemErrno == syscall.EDQUOT, e.SystemErrno == syscall.EFBIG:
		return problem(ErrDiskFull, "no room to write database %q (%v): free disk space, then try again", path, e)
	case e.Code == sqlite3.ErrNotADB:
		return notDatabase(path)
	case e.Code == sqlite3.ErrCorrupt:
		return problem(ErrCorrupt, "database %q is corrupt (%v): restore it from a backup", path, e)
	case e.Code == sqlite3.ErrCantOpen, e.Code == sqlite3.ErrReadonly, e.Code == sqlite3.ErrPerm:
		return fmt.Errorf("cannot use database %q (%w): check that the file and its folder exist and are writable", path, err)
	}
	return fmt.Errorf("database %q: %w", path, err)
}

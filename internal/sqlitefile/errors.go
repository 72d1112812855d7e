package sqlitefile

import (
	"errors"
	"fmt"
)

// The kinds of failure. Package checkpoint/sqlite exports and documents them.
var (
	ErrNotDeepstep = errors.New("not a Deepstep database")
	ErrNewerFormat = errors.New("database format is too new")
	ErrLocked      = errors.New("database is locked")
	ErrDiskFull    = errors.New("disk is full")
	ErrCorrupt     = errors.New("database is corrupt")
	ErrClosed      = errors.New("database is closed")
)

// problem returns an error that matches kind but reads as its own one line.
func problem(kind error, format string, args ...any) error {
	return &fileError{kind: kind, text: fmt.Sprintf(format, args...)}
}

type fileError struct {
	kind error
	text string
}

func (e *fileError) Error() string { return e.text }
func (e *fileError) Unwrap() error { return e.kind }

func notDatabase(path string) error {
	return problem(ErrNotDeepstep, "%q is not a database: check the path, or name a new file", path)
}

package backend

import (
	"errors"
	"fmt"
	"io/fs"
)

var (
	// ErrInvalidPath means that a path is not in a form that [Clean] accepts,
	// or cannot be used for the operation.
	ErrInvalidPath = errors.New("invalid path")

	// ErrIsDir means that a file was needed and the path is a directory.
	ErrIsDir = errors.New("is a directory")

	// ErrNotDir means that a directory was to be listed or written into, and
	// a file is in its place.
	ErrNotDir = errors.New("not a directory")

	// ErrChanged means that an edit was given up because something else
	// changed the file meanwhile.
	ErrChanged = errors.New("the file changed during the edit")
)

var (
	errRoot    = fmt.Errorf("%w: the root cannot be deleted", ErrInvalidPath)
	errCycle   = fmt.Errorf("%w: its links form a cycle", ErrInvalidPath)
	errOutside = fmt.Errorf("%w: a link leads outside the root", fs.ErrPermission)
	errSpecial = fmt.Errorf("%w: it is a pipe, socket or device, not a regular file", fs.ErrPermission)
)

// Code returns the wire name of a failure: "file_not_found",
// "permission_denied", "is_directory" or "invalid_path". It returns "" for nil
// and "error" for anything else.
func Code(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, fs.ErrNotExist):
		return "file_not_found"
	case errors.Is(err, fs.ErrPermission):
		return "permission_denied"
	case errors.Is(err, ErrIsDir):
		return "is_directory"
	case errors.Is(err, ErrInvalidPath), errors.Is(err, ErrNotDir):
		return "invalid_path"
	}
	return "error"
}

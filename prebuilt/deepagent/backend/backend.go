// Package backend holds the files that an agent works on. [State] keeps them in
// the thread and [Dir] in a directory on disk.
//
// A [Backend] only stores bytes. Paging, replacing text and searching are built
// on it once, in package filetools, so they behave alike everywhere. To add a
// backend, implement the four methods and run package backendtest on it.
package backend

import (
	"context"
	"io"
	"time"
)

// Backend is a tree of files whose root is "/". It is safe for concurrent use.
//
// Every method passes its path through [Clean]. Failures match the errors of
// this package, [io/fs.ErrNotExist] or [io/fs.ErrPermission] where one applies.
// A model reads their text, so it names no path outside the tree.
//
// Further abilities are optional: see [Deleter], [Batcher] and [Ranker]. A
// backend that keeps data in the graph's state also has the method
//
//	Channels() []state.Channel
type Backend interface {
	// List returns the direct children of a directory, sorted by path.
	List(ctx context.Context, path string) ([]Entry, error)

	// Open streams a file. The caller closes it.
	Open(ctx context.Context, path string) (io.ReadCloser, error)

	// Write creates or replaces a file, all at once, and makes its parents.
	Write(ctx context.Context, path string, data []byte) error

	// Edit replaces the content of an existing file with what change makes of
	// it. Of concurrent edits, each either builds on the others or fails. If
	// change fails, the file stays as it was and the result wraps that error.
	// change must not call the backend.
	Edit(ctx context.Context, path string, change func(old []byte) ([]byte, error)) error
}

// Deleter is a Backend that can remove files.
type Deleter interface {
	// Delete removes a file, or a directory with all that it holds. The root
	// cannot be deleted.
	Delete(ctx context.Context, path string) error
}

// Ranker is a Backend whose glob results have a better order than by path.
type Ranker interface {
	// Rank is negative if a comes before b. Ties are ordered by path.
	Rank(a, b Entry) int
}

// Entry describes a child of a directory.
type Entry struct {
	// Path is absolute and clean, with no slash at the end.
	Path  string `json:"path"`
	IsDir bool   `json:"is_dir"`
	// Size is the length of a file in bytes.
	Size int64 `json:"size"`
	// ModifiedAt is zero if it is not known.
	ModifiedAt time.Time `json:"modified_at,omitzero"`
	// IsLink marks a symbolic link. The other fields describe its target.
	IsLink bool `json:"is_link,omitempty"`
	// IsSpecial marks what can be deleted but not read: a pipe, a device, a
	// socket, or a link that leads nowhere or out of the tree.
	IsSpecial bool `json:"is_special,omitempty"`
}

// Package backend holds the files that an agent works on. [State] keeps them in
// the thread, [Store] in the long-term store and [Dir] in a directory on disk.
// [Composite] joins several into one tree. Packages shell and sandbox have
// backends that also run commands.
//
// A [Backend] only stores bytes. Paging, replacing text and searching are built
// on it once, in package filetools, so they behave alike everywhere. To add a
// backend, implement the four methods and run package backendtest on it.
package backend

import (
	"context"
	"io"
	"slices"
	"time"
)

// Backend is a tree of files whose root is "/". It is safe for concurrent use.
//
// Every method passes its path through [Clean]. Failures match the errors of
// this package, [io/fs.ErrNotExist] or [io/fs.ErrPermission] where one applies.
// A model reads their text, so it names no path outside the tree.
//
// Further abilities are optional: see [Deleter], [Executor], [Resolver] and
// [Ranker]. A backend that keeps data in the graph's state also has the method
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

// CanDelete reports whether b is a [Deleter] that works. A composite is one if
// any of its parts is.
func CanDelete(b Backend) bool {
	if c, ok := b.(*composite); ok {
		return slices.ContainsFunc(c.mounts, func(m mount) bool { return CanDelete(m.Backend) })
	}
	_, ok := b.(Deleter)
	return ok
}

// Resolver is a Backend that has links. Path permissions rely on it.
type Resolver interface {
	// Resolve keeps the promises of the function [Resolve], which calls it.
	Resolve(ctx context.Context, path string) (string, error)
}

// Resolve returns the clean path that path names once every link in it is
// followed, the last part included. The path need not exist. A link that leads
// out of the tree is an [io/fs.ErrPermission], and a cycle an [ErrInvalidPath].
func Resolve(ctx context.Context, b Backend, path string) (string, error) {
	if resolver, ok := b.(Resolver); ok {
		return resolver.Resolve(ctx, path)
	}
	return Clean(path)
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
	// Updated is zero if it is not known.
	Updated time.Time `json:"modified_at,omitzero"`
	// IsLink marks a symbolic link. The other fields describe its target.
	IsLink bool `json:"is_link,omitempty"`
	// IsSpecial marks what can be deleted but not read: a pipe, a device, a
	// socket, or a link that leads nowhere or out of the tree.
	IsSpecial bool `json:"is_special,omitempty"`
}

package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// The limits of one copy.
const (
	maxEntries = 10_000
	maxBytes   = 32 << 20
)

var (
	errTooLarge = errors.New("it holds over 10,000 entries or 32 MiB: move what the agent need not read")
	errInState  = errors.New("it is kept in the thread's state, which exists only during a run: route it to backend.Dir, or to a Store with a store of its own")
)

// clutter differs between checkouts of the same files.
var clutter = []string{".git", ".DS_Store"}

// Copy is a file or a directory tree, as it was when it was read.
type Copy struct {
	// Files holds the contents, by path.
	Files map[string][]byte

	top           backend.Entry
	dirs          map[string][]backend.Entry
	entries, size int
}

// Read copies what lies at a clean path. A file may be spelt in another letter case,
// as memory can.
func Read(ctx context.Context, b backend.Backend, name string) (c *Copy, err error) {
	defer func() {
		// A store's Namespace function may take a run's context for granted.
		if value := recover(); value != nil {
			c, err = nil, fmt.Errorf("its backend panicked outside a run: %v", value)
		}
	}()
	for dir, part := range parts(b) {
		if at, _ := owner(b, name); kindOf(part) == State && (dir == at || pathtree.Within(dir, name)) {
			return nil, errInState
		}
	}
	c = &Copy{Files: map[string][]byte{}, dirs: map[string][]backend.Entry{}}
	if c.top, err = find(ctx, b, name); err != nil {
		return nil, err
	}
	if err := c.add(ctx, b, c.top, nil); err != nil {
		return nil, err
	}
	return c, nil
}

func find(ctx context.Context, b backend.Backend, name string) (backend.Entry, error) {
	if dir, _ := owner(b, name); dir == name {
		return backend.Entry{Path: name, IsDir: true}, nil
	}
	siblings, err := b.List(ctx, path.Dir(name))
	if err != nil {
		return backend.Entry{}, err
	}
	i := slices.IndexFunc(siblings, func(e backend.Entry) bool { return e.Path == name })
	if i < 0 {
		i = slices.IndexFunc(siblings, func(e backend.Entry) bool { return !e.IsDir && strings.EqualFold(e.Path, name) })
	}
	if i < 0 || siblings[i].IsSpecial {
		return backend.Entry{}, fmt.Errorf("%w among the agent's files: create it, or mend the path", fs.ErrNotExist)
	}
	return siblings[i], nil
}

// add copies an entry. above holds where the directories that lead to it really are.
func (c *Copy) add(ctx context.Context, b backend.Backend, entry backend.Entry, above []string) error {
	switch c.entries++; {
	case c.entries > maxEntries || int64(c.size)+entry.Size > maxBytes:
		return errTooLarge
	case entry.IsSpecial:
		return nil
	case !entry.IsDir:
		return c.addFile(ctx, b, entry.Path)
	}
	target, err := backend.Resolve(ctx, b, entry.Path)
	if c.dirs[entry.Path] = nil; err != nil || slices.Contains(above, target) {
		return err // a link back up holds nothing new
	}
	children, err := b.List(ctx, entry.Path)
	if err != nil {
		return err
	}
	children = slices.DeleteFunc(children, func(e backend.Entry) bool { return slices.Contains(clutter, path.Base(e.Path)) })
	c.dirs[entry.Path] = children
	for _, child := range children {
		if err := c.add(ctx, b, child, append(above, target)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) addFile(ctx context.Context, b backend.Backend, name string) error {
	file, err := b.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if c.Files[name], err = io.ReadAll(io.LimitReader(file, int64(maxBytes-c.size+1))); err != nil {
		return err
	}
	if c.size += len(c.Files[name]); c.size > maxBytes {
		return errTooLarge
	}
	return nil
}

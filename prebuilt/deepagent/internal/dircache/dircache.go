// Package dircache speeds up a search that opens many neighbouring files.
//
// An os.Root opens every directory on the way to every file, which is a third
// of the time of a large grep. The cache keeps the last directory open. It
// travels in the context, so it passes through backends that wrap others, and
// it lasts for one search, so it cannot go stale.
package dircache

import (
	"context"
	"os"
	"path"
	"sync"
)

type key struct{}

type cache struct {
	mu   sync.Mutex
	root *os.Root
	name string
	dir  *os.Root // name, opened in root
}

// With returns a context with a cache. Call release after its last use.
func With(ctx context.Context) (_ context.Context, release func()) {
	c := &cache{}
	return context.WithValue(withMemo(ctx), key{}, c), c.drop
}

// OpenFile is root.OpenFile for an existing file, through ctx's cache if any.
func OpenFile(ctx context.Context, root *os.Root, name string, flag int) (*os.File, error) {
	if c, ok := ctx.Value(key{}).(*cache); ok {
		// This fails for a link to another directory, which root can follow.
		if file, err := c.open(root, name, flag); err == nil {
			return file, nil
		}
	}
	return root.OpenFile(name, flag, 0)
}

func (c *cache) open(root *os.Root, name string, flag int) (*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	dirName, base := path.Split(name)
	if c.root != root || c.name != dirName {
		// The final dot makes a pipe fail where opening it would block.
		dir, err := root.OpenRoot(dirName + ".")
		if err != nil {
			return nil, err
		}
		c.drop()
		c.root, c.name, c.dir = root, dirName, dir
	}
	return c.dir.OpenFile(base, flag, 0)
}

func (c *cache) drop() {
	if c.dir != nil {
		_ = c.dir.Close()
	}
	c.root, c.dir = nil, nil
}

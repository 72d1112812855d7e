package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/state"
)

type composite struct {
	// mounts is in reverse order of path: children first, and the default last.
	mounts    []mount
	artifacts string
	channels  []state.Channel
}

// mount is a backend and the directory at which a composite shows it.
type mount struct {
	dir string
	Backend
}

func (m mount) inner(name string) string { return path.Join("/", name[len(m.dir):]) }
func (m mount) outer(name string) string { return path.Join(m.dir, name) }

// restore makes a failure of the part name the path that the caller knows.
func (m mount) restore(err error) error {
	if e, ok := err.(*fs.PathError); ok { //nolint:errorlint // A deeper one is not the part's own.
		return &fs.PathError{Op: e.Op, Path: m.outer(e.Path), Err: e.Err}
	}
	return err
}

func (c *composite) owner(name string) mount {
	return c.mounts[slices.IndexFunc(c.mounts, func(m mount) bool { return pathtree.Within(name, m.dir) })]
}

// below returns the routes that lie strictly below dir.
func (c *composite) below(dir string) (routes []mount) {
	for _, m := range c.mounts {
		if m.dir != dir && pathtree.Within(m.dir, dir) {
			routes = append(routes, m)
		}
	}
	return routes
}

// route returns the clean form of name, and its part.
func (c *composite) route(ctx context.Context, name string) (mount, string, error) {
	if err := ctx.Err(); err != nil {
		return mount{}, "", err
	}
	name, err := Clean(name)
	if err != nil {
		return mount{}, "", err
	}
	return c.owner(name), name, nil
}

// routeFile returns the part that holds a file, and the file's path there.
func (c *composite) routeFile(ctx context.Context, op, name string) (mount, string, error) {
	m, name, err := c.route(ctx, name)
	if err != nil {
		return m, "", err
	}
	if len(c.below(name)) > 0 {
		return m, "", &fs.PathError{Op: op, Path: name, Err: ErrIsDir}
	}
	return m, m.inner(name), nil
}

func (c *composite) Channels() []state.Channel { return slices.Clone(c.channels) }

func (c *composite) List(ctx context.Context, dir string) ([]Entry, error) {
	m, dir, err := c.route(ctx, dir)
	if err != nil {
		return nil, err
	}
	routes := c.below(dir)
	own, err := m.List(ctx, m.inner(dir))
	if err != nil && (len(routes) == 0 || !errors.Is(absent(err), fs.ErrNotExist)) {
		return nil, m.restore(err)
	}
	entries := make([]Entry, 0, len(routes)+len(own))
	for _, route := range routes {
		child, _, _ := strings.Cut(route.dir[len(pathtree.Inside(dir)):], "/")
		entries = append(entries, Entry{Path: pathtree.Inside(dir) + child, IsDir: true})
	}
	for _, entry := range own {
		entry.Path = m.outer(entry.Path)
		entries = append(entries, entry)
	}
	// Of two entries with one path, the route's comes first and stays.
	slices.SortStableFunc(entries, byPath)
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path }), nil
}

func (c *composite) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	m, name, err := c.routeFile(ctx, "read", name)
	if err != nil {
		return nil, err
	}
	r, err := m.Open(ctx, name)
	return r, m.restore(err)
}

func (c *composite) Write(ctx context.Context, name string, data []byte) error {
	m, name, err := c.routeFile(ctx, "write", name)
	if err != nil {
		return err
	}
	return m.restore(m.Write(ctx, name, data))
}

func (c *composite) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	m, name, err := c.routeFile(ctx, "edit", name)
	if err != nil {
		return err
	}
	return m.restore(m.Edit(ctx, name, change))
}

// Delete empties each route at or below name. The routes themselves stay.
func (c *composite) Delete(ctx context.Context, name string) error {
	m, name, err := c.route(ctx, name)
	if err != nil {
		return err
	}
	if name == "/" {
		return &fs.PathError{Op: "delete", Path: name, Err: errRoot}
	}
	routes := c.below(name)
	for _, part := range append(routes, m) {
		if !CanDelete(part.Backend) {
			return &fs.PathError{Op: "delete", Path: name, Err: fmt.Errorf("%w: files under %s cannot be deleted", fs.ErrPermission, part.dir)}
		}
	}
	if name == m.dir {
		routes = append(routes, m)
	} else if err := m.remove(ctx, m.inner(name)); err != nil && (len(routes) == 0 || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	for _, route := range routes {
		if err := route.empty(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m mount) remove(ctx context.Context, name string) error {
	return m.restore(m.Backend.(Deleter).Delete(ctx, name))
}

func (m mount) empty(ctx context.Context) error {
	entries, err := m.List(ctx, "/")
	if err != nil {
		return m.restore(err)
	}
	for _, entry := range entries {
		if err := m.remove(ctx, entry.Path); err != nil {
			return err
		}
	}
	return nil
}

func (c *composite) Resolve(ctx context.Context, name string) (string, error) {
	m, name, err := c.route(ctx, name)
	if err != nil {
		return "", err
	}
	resolved, err := Resolve(ctx, m.Backend, m.inner(name))
	if err != nil {
		return "", m.restore(err)
	}
	if resolved = m.outer(resolved); c.owner(resolved).dir != m.dir {
		// A route covers the link's target, which so has no path in this tree.
		return "", &fs.PathError{Op: "resolve", Path: name, Err: errOutside}
	}
	return resolved, nil
}

func (c *composite) Execute(ctx context.Context, command string, timeout time.Duration) (Execution, error) {
	executor, ok := c.owner("/").Backend.(Executor)
	if !ok {
		return Execution{}, fmt.Errorf("%w: the composite's default backend cannot run commands", errors.ErrUnsupported)
	}
	return executor.Execute(ctx, command, timeout)
}

// Rank keeps the files of each part that is a Ranker together, in its order,
// after the files of the other parts.
func (c *composite) Rank(a, b Entry) int {
	first, second := c.owner(a.Path), c.owner(b.Path)
	if ranker, ok := first.Backend.(Ranker); ok && first.dir == second.dir {
		a.Path, b.Path = first.inner(a.Path), first.inner(b.Path)
		return ranker.Rank(a, b)
	}
	return strings.Compare(first.rankGroup(), second.rankGroup())
}

func (m mount) rankGroup() string {
	if _, ok := m.Backend.(Ranker); ok {
		return m.dir
	}
	return ""
}

package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/dircache"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// Directory is a [Backend], [Deleter] and [Resolver] over a directory on disk,
// which it presents as "/". No path or link reaches outside that directory.
type Directory struct {
	root *os.Root
	// hostPaths are the ways in which an absolute link may spell the root.
	hostPaths []string
}

// Dir opens an existing directory, or the working directory if path is empty.
// The caller closes it. With "/", the agent's paths are the host's own.
func Dir(path string) (*Directory, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("open directory %s: %w", path, err)
	}
	// The final dot makes anything but a directory fail without being opened.
	root, err := os.OpenRoot(absolute + string(filepath.Separator) + ".")
	if err != nil {
		return nil, fmt.Errorf("open directory %s: %w", absolute, cause(err))
	}
	d := &Directory{root: root, hostPaths: []string{filepath.ToSlash(absolute)}}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		d.hostPaths = append(d.hostPaths, filepath.ToSlash(resolved))
	}
	return d, nil
}

// Root returns the directory's path on the host, with its links followed.
func (d *Directory) Root() string { return filepath.FromSlash(d.hostPaths[len(d.hostPaths)-1]) }

// Close releases the directory. Later calls fail.
func (d *Directory) Close() error { return d.root.Close() }

// List implements [Backend].
func (d *Directory) List(ctx context.Context, path string) (entries []Entry, err error) {
	err = at(ctx, "list", path, func(path string) error {
		dir, info, err := d.open(ctx, path)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		if !info.IsDir() {
			return ErrNotDir
		}
		children, err := dir.Readdir(0)
		if err != nil {
			return cause(err)
		}
		entries = make([]Entry, len(children))
		for i, child := range children {
			entries[i] = d.describe(pathtree.Inside(path)+child.Name(), child)
		}
		slices.SortFunc(entries, byPath)
		return nil
	})
	return entries, err
}

func (d *Directory) describe(path string, info fs.FileInfo) Entry {
	entry := Entry{Path: path, IsLink: info.Mode()&fs.ModeSymlink != 0}
	if entry.IsLink {
		target, err := d.resolve(path)
		if err == nil {
			info, err = d.root.Lstat(local(target))
		}
		if err != nil {
			entry.IsSpecial = true
			return entry
		}
	}
	entry.Updated = info.ModTime()
	switch {
	case info.IsDir():
		entry.IsDir = true
	case info.Mode().IsRegular():
		entry.Size = info.Size()
	default:
		entry.IsSpecial = true
	}
	return entry
}

// Open implements [Backend].
func (d *Directory) Open(ctx context.Context, path string) (r io.ReadCloser, err error) {
	err = at(ctx, "read", path, func(path string) error {
		file, _, err := d.openRegular(ctx, path)
		if err == nil {
			r = diskFile{file}
		}
		return err
	})
	return r, err
}

func (d *Directory) openRegular(ctx context.Context, path string) (*os.File, fs.FileInfo, error) {
	file, info, err := d.open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	if err := regular(info); err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// noWait keeps the opening of a pipe or a terminal from blocking.
const noWait = syscall.O_NONBLOCK | syscall.O_NOCTTY

func (d *Directory) open(ctx context.Context, path string) (*os.File, fs.FileInfo, error) {
	file, err := dircache.OpenFile(ctx, d.root, local(path), os.O_RDONLY|noWait)
	if err != nil {
		// An os.Root refuses absolute links, and its errors cannot be told apart.
		if path, err = d.resolve(path); err != nil {
			return nil, nil, err
		}
		if file, err = d.root.OpenFile(local(path), os.O_RDONLY|noWait, 0); err != nil {
			return nil, nil, absent(cause(err))
		}
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, nil, cause(err)
	}
	return file, info, nil
}

func regular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return ErrIsDir
	case !info.Mode().IsRegular():
		return errSpecial
	}
	return nil
}

// diskFile keeps the host's path out of a file's errors.
type diskFile struct{ file *os.File }

func (f diskFile) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	return n, cause(err)
}

func (f diskFile) Close() error { return cause(f.file.Close()) }

// cause strips an error of package os of the host paths that it names.
func cause(err error) error {
	switch e := err.(type) { //nolint:errorlint // Only the outer layers hold paths.
	case *fs.PathError:
		return cause(e.Err)
	case *os.LinkError:
		return cause(e.Err)
	}
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return ErrNotDir
	case errors.Is(err, syscall.ENXIO):
		return errSpecial
	case errors.Is(err, syscall.ENAMETOOLONG):
		return fmt.Errorf("%w: %w", ErrInvalidPath, err)
	}
	return err
}

// absent reports a path that leads through a file as missing.
func absent(err error) error {
	if errors.Is(err, ErrNotDir) {
		return fs.ErrNotExist
	}
	return err
}

package setup

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// fencedDir is a directory less the command's own files: the database, its key and
// the config file.
//
// Even reading is harmful. When a process closes any descriptor of a file it loses its
// locks on it, so one grep of the database would let another process corrupt it.
type fencedDir struct {
	*backend.Directory
	root    string
	private []string
}

func openFenced(root string, private []string) (*fencedDir, error) {
	dir, err := backend.Dir(root)
	if err != nil {
		return nil, err
	}
	d := &fencedDir{Directory: dir, root: resolve(root)}
	for _, path := range private {
		d.private = append(d.private, resolve(path))
	}
	return d, nil
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// isPrivate ignores case, as some file systems do.
func (d *fencedDir) isPrivate(hostPath string) bool {
	return slices.ContainsFunc(d.private, func(p string) bool { return strings.EqualFold(p, hostPath) })
}

// check refuses a path that is a private file, or a directory that holds one.
func (d *fencedDir) check(path string) error {
	clean, err := backend.Clean(path)
	if err != nil {
		return err
	}
	target := strings.ToLower(resolve(filepath.Join(d.root, clean))) + string(filepath.Separator)
	for _, private := range d.private {
		if strings.HasPrefix(strings.ToLower(private)+string(filepath.Separator), target) {
			return fmt.Errorf("%s: %w: Deepstep keeps its own data there", clean, fs.ErrPermission)
		}
	}
	return nil
}

func (d *fencedDir) List(ctx context.Context, path string) ([]backend.Entry, error) {
	entries, err := d.Directory.List(ctx, path)
	if len(entries) == 0 {
		return entries, err
	}
	parent := resolve(filepath.Join(d.root, filepath.Dir(entries[0].Path)))
	return slices.DeleteFunc(entries, func(e backend.Entry) bool {
		return d.isPrivate(filepath.Join(parent, filepath.Base(e.Path)))
	}), err
}

func (d *fencedDir) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	// A directory must still fail as one: the tools tell it from a file that way.
	if clean, err := backend.Clean(path); err == nil && d.isPrivate(resolve(filepath.Join(d.root, clean))) {
		return nil, d.check(clean)
	}
	return d.Directory.Open(ctx, path)
}

func (d *fencedDir) Write(ctx context.Context, path string, data []byte) error {
	if err := d.check(path); err != nil {
		return err
	}
	return d.Directory.Write(ctx, path, data)
}

func (d *fencedDir) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	if err := d.check(path); err != nil {
		return err
	}
	return d.Directory.Edit(ctx, path, change)
}

func (d *fencedDir) Delete(ctx context.Context, path string) error {
	if err := d.check(path); err != nil {
		return err
	}
	return d.Directory.Delete(ctx, path)
}

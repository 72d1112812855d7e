package backend

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// maxLinks is how many links one path may pass through, as on Linux.
const maxLinks = 40

// Resolve implements [Resolver].
func (d *Directory) Resolve(ctx context.Context, name string) (resolved string, err error) {
	err = at(ctx, "resolve", name, func(name string) error {
		resolved, err = d.resolve(name)
		return err
	})
	return resolved, err
}

// resolve returns the path that name leads to, which holds no links and need
// not exist. It only picks the path: the os.Root confines what is done with it,
// even if a link is swapped in afterwards.
func (d *Directory) resolve(name string) (string, error) {
	resolved, rest := "/", name
	for links := 0; rest != ""; {
		var segment string
		segment, rest, _ = strings.Cut(rest, "/")
		if segment == ".." && resolved == "/" {
			return "", errOutside
		}
		next := path.Join(resolved, segment)
		target, err := d.readLink(next)
		if err != nil {
			return "", err
		}
		if target == "" {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", errCycle
		}
		if path.IsAbs(target) || filepath.VolumeName(target) != "" {
			if target, err = d.fromHost(target); err != nil {
				return "", err
			}
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// readLink returns the target of a link, or "" if there is no link at name.
func (d *Directory) readLink(name string) (string, error) {
	info, err := d.root.Lstat(local(name))
	switch err = absent(cause(err)); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink == 0:
		return "", nil
	}
	target, err := d.root.Readlink(local(name))
	return filepath.ToSlash(target), cause(err)
}

// fromHost makes the target of an absolute link relative to the root.
func (d *Directory) fromHost(target string) (string, error) {
	for _, root := range d.hostPaths {
		if rest, ok := strings.CutPrefix(target+"/", pathtree.Inside(root)); ok {
			return rest, nil
		}
	}
	return "", errOutside
}

// local turns a clean path into a name for the os.Root.
func local(name string) string {
	if name == "/" {
		return "."
	}
	return name[1:]
}

package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// maxEdit bounds the one operation that holds a whole file in memory.
const maxEdit = 64 << 20

// diskLocks is shared because several Directory values can hold one file.
var diskLocks locks

// Write implements [Backend]. A file that is replaced keeps its mode, and a
// link stays a link to the new content.
func (d *Directory) Write(ctx context.Context, path string, data []byte) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "write", path, func(path string) error {
		path, err := d.resolve(path)
		if err != nil {
			return err
		}
		defer diskLocks.lock(path)()

		old, err := d.root.Lstat(local(path))
		switch {
		case err == nil:
			err = regular(old)
		case errors.Is(err, fs.ErrNotExist):
			err = d.root.MkdirAll(local(parent(path)), 0o777)
		}
		if err != nil {
			return cause(err)
		}
		return cause(d.replace(path, data, old, func() error { return nil }))
	})
}

// Edit implements [Backend] for files of up to 64 MiB. Edits from this process
// take turns. If another process writes meanwhile, the error is [ErrChanged].
func (d *Directory) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "edit", path, func(path string) error {
		path, err := d.resolve(path)
		if err != nil {
			return err
		}
		defer diskLocks.lock(path)()

		data, old, err := d.load(ctx, path)
		if err != nil {
			return err
		}
		if data, err = change(data); err != nil {
			return err
		}
		return cause(d.replace(path, data, old, func() error {
			now, err := d.root.Lstat(local(path))
			if err != nil || !os.SameFile(old, now) || now.Size() != old.Size() || !now.ModTime().Equal(old.ModTime()) {
				return ErrChanged
			}
			return nil
		}))
	})
}

// Delete implements [Deleter]. It removes a link, never the link's target.
func (d *Directory) Delete(ctx context.Context, name string) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "delete", name, func(name string) error {
		if name == "/" {
			return errRoot
		}
		dir, err := d.resolve(parent(name))
		if err != nil {
			return err
		}
		name = path.Join(dir, path.Base(name))
		defer diskLocks.lock(name)()

		if _, err := d.root.Lstat(local(name)); err != nil {
			return absent(cause(err))
		}
		return cause(d.root.RemoveAll(local(name)))
	})
}

func (d *Directory) load(ctx context.Context, path string) ([]byte, fs.FileInfo, error) {
	file, info, err := d.openRegular(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	if info.Size() > maxEdit {
		return nil, nil, fmt.Errorf("the file is over %d MiB, too large to edit", maxEdit>>20)
	}
	data, err := io.ReadAll(file)
	return data, info, cause(err)
}

// replace moves a finished temporary file into place, if ready agrees, so that
// neither a reader nor a crash sees half a write. old is nil for a new file.
func (d *Directory) replace(path string, data []byte, old fs.FileInfo, ready func() error) (err error) {
	perm := fs.FileMode(0o666)
	if old != nil {
		if d.readOnly(path) {
			return fs.ErrPermission
		}
		perm = 0o600 // until it has the old file's owner and mode
	}
	name := local(pathtree.Inside(parent(path)) + ".deepstep-" + rand.Text() + ".tmp")
	temp, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = temp.Close()
			_ = d.root.Remove(name)
		}
	}()

	if err := fill(temp, data, old); err != nil {
		return err
	}
	if err := ready(); err != nil {
		return err
	}
	if err := d.root.Rename(name, local(path)); err != nil {
		return err
	}
	d.syncDir(parent(path))
	return nil
}

// readOnly asks the system, since a rename would ignore the file's own mode.
func (d *Directory) readOnly(path string) bool {
	file, err := d.root.OpenFile(local(path), os.O_WRONLY|noWait, 0)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

// fill writes data to disk with the owner and mode of old, and closes the file.
func fill(file *os.File, data []byte, old fs.FileInfo) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	if old != nil {
		keepOwner(file, old)
		if err := file.Chmod(old.Mode()); err != nil {
			return err
		}
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}

// syncDir makes a rename outlast a power cut where the system can. The write
// has happened either way, so a failure here must not report that it has not.
func (d *Directory) syncDir(path string) {
	if dir, err := d.root.OpenFile(local(path), os.O_RDONLY|noWait, 0); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func parent(name string) string { return path.Dir(name) }

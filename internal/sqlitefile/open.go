package sqlitefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Options adjusts Open.
type Options struct {
	// MustExist makes a missing file an error.
	MustExist bool
	// ReadOnly opens an existing file, of any format so far, and fails every write.
	ReadOnly bool
	// LockTimeout is how long to wait for another process. Zero means 10 s.
	LockTimeout time.Duration
}

// Open opens the database at path, creating or migrating it as needed. A file
// that it refuses is left as it was.
func Open(path string, opts Options) (*File, error) {
	switch {
	case !haveSQLite:
		return nil, errors.New("this program was built without cgo, which SQLite needs: install a C compiler and rebuild with CGO_ENABLED=1")
	case path == "" || path == ":memory:":
		return nil, fmt.Errorf("%q is not a file's path: name a file, or use checkpoint.NewMemory", path)
	case opts.LockTimeout < 0:
		return nil, fmt.Errorf("the lock timeout is %s: it must not be negative", opts.LockTimeout)
	}
	timeout := cmp.Or(opts.LockTimeout, 10*time.Second)
	path, err := locate(path, opts.MustExist || opts.ReadOnly)
	if err != nil {
		return nil, err
	}
	if err := inspect(path, timeout); err != nil {
		return nil, err
	} else if opts.ReadOnly {
		return openReadOnly(path, timeout)
	}

	var conn *Conn // the writer's: it does its own waiting
	if _, err := retry(context.Background(), time.Now().Add(timeout), func() (err error) {
		conn, err = connect(path, readWrite+"&_cache_size=-16384", 0)
		return err
	}); err != nil {
		return nil, explain(err, path, timeout)
	}
	f := newFile(path, timeout, conn)
	if err := f.setUp(); err != nil {
		_ = f.Close()
		return nil, f.explain(err)
	}
	return f, nil
}

// locate returns the real path of the file, which it creates if need be.
func locate(path string, mustExist bool) (string, error) {
	if !mustExist {
		if err := create(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("cannot create the database (%w): check that its folder exists and is writable", err)
		}
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", problem(err, "database %q does not exist: check the path", path)
	case err != nil:
		return "", fmt.Errorf("cannot open the database (%w): check the path and its permissions", err)
	case !info.Mode().IsRegular(), info.Size() == 1: // SQLite would take one byte for an empty file
		return "", notDatabase(path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// creating keeps a new file from being opened as a database before create has
// closed it. Closing any descriptor drops all of a process's locks on a file,
// which is also why nothing but SQLite ever opens an existing one.
var creating sync.Mutex

// create makes an empty private file. SQLite gives its side files the same mode.
func create(path string) error {
	creating.Lock()
	defer creating.Unlock()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// inspect refuses a file that is not ours to open, without the traces that a
// normal connection leaves: side files, and a log folded into the database.
func inspect(path string, timeout time.Duration) error {
	modes := []string{immutable}
	if info, err := os.Stat(path + "-wal"); err == nil && info.Size() > 0 {
		modes = append(modes, readOnly)
	}
	for _, mode := range modes {
		c, err := connect(path, mode, timeout)
		if err == nil {
			_, err = c.snapshotFormat(path)
			_ = c.close()
		}
		// With no lock taken, a file in the middle of a write can look corrupt
		// or half made. Whatever is not a refusal, the real connection judges.
		if err = explain(err, path, timeout); errors.Is(err, ErrNotDeepstep) || errors.Is(err, ErrNewerFormat) {
			return err
		}
	}
	return nil
}

// snapshotFormat is format outside a transaction. It starts one so as not to
// see half of another process's migration.
func (c *Conn) snapshotFormat(path string) (int, error) {
	if err := c.Exec("BEGIN"); err != nil {
		return 0, err
	}
	version, err := c.format(path)
	return version, cmp.Or(err, c.Exec("ROLLBACK"))
}

// setUp readies the file for use. For a current one it takes no write lock.
func (f *File) setUp() error {
	ctx, c := context.Background(), f.writer.conn
	var version int
	_, err := retry(ctx, time.Now().Add(f.timeout), func() (err error) {
		if version, err = c.snapshotFormat(f.path); err != nil {
			return err
		}
		if version == 0 {
			if err := c.script(ctx, layout); err != nil {
				return err
			}
		}
		return c.script(ctx, "PRAGMA journal_mode = WAL")
	})
	if err != nil || version == len(migrations) {
		return err
	}
	return f.Write(ctx, func(c *Conn) error { return c.migrate(f.path) })
}

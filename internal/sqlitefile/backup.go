package sqlitefile

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes a snapshot, without its leases, to a new file at path. The file
// appears only once it is complete.
func (f *File) Backup(ctx context.Context, path string) error {
	if err := f.enter(ctx); err != nil {
		return err
	}
	defer f.calls.Done()
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// SQLite would apply a stale side file to the copy.
	for _, taken := range []string{path, path + "-wal", path + "-journal"} {
		if _, err := os.Lstat(taken); err == nil {
			return problem(fs.ErrExist, "cannot back up over %q: remove it or name a new file", taken)
		}
	}

	draft := filepath.Join(filepath.Dir(path), ".backup-"+rand.Text())
	if err := create(draft); err != nil {
		return fmt.Errorf("cannot back up to %q (%w): check that its folder exists and is writable", path, err)
	}
	defer func() { _ = os.Remove(draft) }()
	if err := f.copyTo(ctx, draft); err != nil {
		return fmt.Errorf("cannot back up to %q: %w", path, f.explain(err))
	}
	if err := publish(draft, path); err != nil {
		return fmt.Errorf("cannot back up to %q: %w", path, err)
	}
	return nil
}

func (f *File) copyTo(ctx context.Context, draft string) error {
	run := func(path, sql string, args ...any) error {
		c, err := connect(path, "mode=rw", f.timeout)
		if err != nil {
			return err
		}
		return cmp.Or(c.script(ctx, sql, args...), c.close())
	}
	if err := run(f.path, "VACUUM INTO ?", draft); err != nil {
		return err
	}
	return run(draft, "DELETE FROM leases; PRAGMA journal_mode = WAL")
}

// publish moves draft to path durably, unless path has appeared meanwhile.
func publish(draft, path string) error {
	if err := flush(draft, os.O_RDWR); err != nil {
		return err
	}
	if err := create(path); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		_ = os.Remove(path)
		return err
	}
	_ = flush(filepath.Dir(path), os.O_RDONLY) // not every system can sync a folder
	return nil
}

func flush(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}

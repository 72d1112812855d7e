package sqlitefile

import (
	"os"
	"time"
)

// The ways to open a file, as URI parameters.
const (
	readWrite = "mode=rw"
	// readOnly never folds the log into the file, but makes the side files if they are missing.
	readOnly = "mode=ro"
	// immutable touches nothing, but cannot see the log.
	immutable = "mode=ro&immutable=1"
)

func openReadOnly(path string, timeout time.Duration) (*File, error) {
	f, err := openAs(readOnly, path, timeout)
	// On a disk where side files cannot be made, no writer can have the file open either.
	if _, noLog := os.Stat(path + "-wal"); err != nil && noLog != nil {
		return openAs(immutable, path, timeout)
	}
	return f, err
}

func openAs(mode, path string, timeout time.Duration) (*File, error) {
	conn, err := connect(path, mode, timeout)
	if err != nil {
		return nil, explain(err, path, timeout)
	}
	version, err := conn.snapshotFormat(path)
	if err == nil && version == 0 {
		err = problem(ErrNotDeepstep, "database %q is empty: check the path", path)
	}
	if err != nil {
		_ = conn.close()
		return nil, explain(err, path, timeout)
	}
	f := newFile(path, timeout, conn)
	f.reading = mode
	return f, nil
}

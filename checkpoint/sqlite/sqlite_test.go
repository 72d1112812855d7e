//go:build cgo

package sqlite_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/checkpointtest"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	checkpointtest.Run(t, func(t *testing.T) checkpoint.Saver { return open(t, newPath(t)) })
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "threads.db") }

func open(t testing.TB, path string, config ...sqlite.Config) *sqlite.DB {
	t.Helper()
	db, err := sqlite.Open(path, append(config, sqlite.Config{})[0])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// openRaw opens a file behind the saver's back.
func openRaw(t testing.TB, path string) *sql.DB {
	t.Helper()
	raw, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	raw.SetMaxOpenConns(1)
	t.Cleanup(func() { require.NoError(t, raw.Close()) })
	return raw
}

func execRaw(t testing.TB, path, statements string) {
	t.Helper()
	raw := openRaw(t, path)
	_, err := raw.ExecContext(t.Context(), statements)
	require.NoError(t, err)
	require.NoError(t, raw.Close())
}

func queryRaw[T any](t testing.TB, path, query string) (value T) {
	t.Helper()
	raw := openRaw(t, path)
	require.NoError(t, raw.QueryRowContext(t.Context(), query).Scan(&value))
	require.NoError(t, raw.Close())
	return value
}

func acquire(t testing.TB, db *sqlite.DB, thread string) checkpoint.Lease {
	t.Helper()
	lease, err := db.Acquire(t.Context(), thread)
	require.NoError(t, err)
	return lease
}

// record returns a batch that puts one record of the given size in a log.
func record(namespace string, seq int64, size int) checkpoint.Batch {
	return checkpoint.Batch{Edits: []checkpoint.Edit{{
		Namespace: namespace,
		From:      seq,
		Records:   []checkpoint.Record{{Seq: seq, Data: bytes.Repeat([]byte{byte(seq)}, size)}},
	}}}
}

// write commits batches under a lease of their own.
func write(t testing.TB, db *sqlite.DB, thread string, batches ...checkpoint.Batch) {
	t.Helper()
	lease := acquire(t, db, thread)
	for _, batch := range batches {
		require.NoError(t, lease.Commit(t.Context(), batch))
	}
	require.NoError(t, lease.Release(t.Context(), checkpoint.Idle))
}

// length returns the number of records in a thread's root log, which must be whole.
func length(t testing.TB, db *sqlite.DB, thread string) int64 {
	t.Helper()
	log, err := db.Read(t.Context(), thread, "", checkpoint.Span{})
	require.NoError(t, err)
	require.Equal(t, log.Last, int64(len(log.Records)))
	return log.Last
}

func status(t testing.TB, db *sqlite.DB, id string) checkpoint.Status {
	t.Helper()
	thread, err := db.Thread(t.Context(), id)
	require.NoError(t, err)
	return thread.Status
}

func size(t testing.TB, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Size()
}

// folder returns the contents of the files beside path, and of path, by name.
func folder(t testing.TB, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

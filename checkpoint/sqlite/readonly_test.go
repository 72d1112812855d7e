//go:build cgo

package sqlite_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

func TestReadOnlyFollowsAWriterAndLeavesItsLogAlone(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	writer := open(t, path)
	write(t, writer, "t", record("", 1, 10))
	reader := open(t, path, sqlite.Config{ReadOnly: true})
	write(t, writer, "t", record("", 2, 10))
	assert.EqualValues(t, 2, length(t, reader, "t"))
	_, err := reader.Acquire(t.Context(), "t")
	require.ErrorContains(t, err, "read-only")

	// A copy of an open database is what a crash leaves.
	require.NoError(t, reader.Close())
	crashed, before := newPath(t), folder(t, path)
	for name, data := range before {
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(crashed), name), []byte(data), 0o600))
	}
	reader = open(t, crashed, sqlite.Config{ReadOnly: true})
	assert.EqualValues(t, 2, length(t, reader, "t"))
	require.NoError(t, reader.Close())
	for _, name := range []string{"threads.db", "threads.db-wal"} {
		assert.True(t, before[name] == folder(t, crashed)[name], name) //nolint:testifylint // a diff of bytes tells nothing
	}
}

func TestReadOnlyNeitherCreatesNorMigrates(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	_, err := sqlite.Open(path, sqlite.Config{ReadOnly: true})
	require.ErrorIs(t, err, fs.ErrNotExist)

	db := open(t, path)
	write(t, db, "t", record("", 1, 10))
	require.NoError(t, db.Close())
	execRaw(t, path, "DROP TABLE items; PRAGMA user_version = 1")
	// Unless the test runs as root, side files cannot be made now.
	require.NoError(t, os.Chmod(filepath.Dir(path), 0o500))
	db = open(t, path, sqlite.Config{ReadOnly: true})
	assert.EqualValues(t, 1, length(t, db, "t"))
	require.NoError(t, db.Close())
	require.NoError(t, os.Chmod(filepath.Dir(path), 0o700))
	assert.Equal(t, 1, queryRaw[int](t, path, "PRAGMA user_version"))
}

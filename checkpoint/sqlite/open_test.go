//go:build cgo

package sqlite_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

func TestOpenRefusesAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	file := func(text string) func(*testing.T, string) {
		return func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	}
	database := func(statements string) func(*testing.T, string) {
		return func(t *testing.T, path string) { execRaw(t, path, statements) }
	}
	// crashed leaves the statements in the write-ahead log only.
	crashed := func(statements string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			source := newPath(t)
			require.NoError(t, open(t, source).Close())
			_, err := openRaw(t, source).ExecContext(t.Context(), statements)
			require.NoError(t, err)
			for name, data := range folder(t, source) {
				file(data)(t, filepath.Join(filepath.Dir(path), name))
			}
		}
	}
	for name, test := range map[string]struct {
		make func(*testing.T, string)
		want error
	}{
		"text":             {file(strings.Repeat("notes\n", 1000)), sqlite.ErrNotDeepstep},
		"short text":       {file("hello"), sqlite.ErrNotDeepstep},
		"one byte":         {file("\n"), sqlite.ErrNotDeepstep},
		"foreign":          {database("CREATE TABLE threads (x)"), sqlite.ErrNotDeepstep},
		"foreign with WAL": {database("PRAGMA journal_mode = WAL; CREATE TABLE t (x)"), sqlite.ErrNotDeepstep},
		"foreign id":       {database("PRAGMA application_id = 7"), sqlite.ErrNotDeepstep},
		"newer": {func(t *testing.T, path string) {
			require.NoError(t, open(t, path).Close())
			execRaw(t, path, "PRAGMA user_version = 99")
		}, sqlite.ErrNewerFormat},
		"newer in its log": {crashed("PRAGMA user_version = 99"), sqlite.ErrNewerFormat},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := newPath(t)
			test.make(t, path)
			before := folder(t, path)

			_, err := sqlite.Open(path, sqlite.Config{})
			require.ErrorIs(t, err, test.want)
			assert.ErrorContains(t, err, filepath.Base(path))
			assert.NotContains(t, err.Error(), "\n")

			after := folder(t, path)
			if index := filepath.Base(path) + "-shm"; before[index] != "" {
				after[index] = before[index] // scratch memory, which any reader of the log rebuilds
			}
			assert.True(t, maps.Equal(before, after), "files now: %v", slices.Sorted(maps.Keys(after)))
		})
	}
}

func TestOpenTakesPathsLiterally(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a?mode=ro.db", "a#b.db", "100%25 %.db", " two  words.db", "file:世界'.db"} {
		path := filepath.Join(t.TempDir(), name)
		db := open(t, path)
		write(t, db, "t", record("", 1, 10))
		require.NoError(t, db.Backup(t.Context(), path+"2"))
		require.NoError(t, db.Close())
		assert.Equal(t, []string{name, name + "2"}, slices.Sorted(maps.Keys(folder(t, path))))
		assert.EqualValues(t, 1, length(t, open(t, path, sqlite.Config{MustExist: true}), "t"))
	}
}

func TestOpenCreatesPrivateFiles(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	require.NoError(t, db.Backup(t.Context(), path+".copy"))
	for _, suffix := range []string{"", "-wal", "-shm", ".copy"} {
		info, err := os.Stat(path + suffix)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode(), suffix)
	}
}

func TestOpenExplainsBadPaths(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	_, err := sqlite.Open(path, sqlite.Config{MustExist: true})
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = sqlite.Open(filepath.Join(path, "below.db"), sqlite.Config{})
	require.ErrorContains(t, err, "check that its folder exists")
	_, err = sqlite.Open(filepath.Dir(path), sqlite.Config{})
	require.ErrorIs(t, err, sqlite.ErrNotDeepstep)
	_, err = sqlite.Open(":memory:", sqlite.Config{})
	require.ErrorContains(t, err, "NewMemory")
	_, err = sqlite.Open(path, sqlite.Config{LockTimeout: -1})
	require.ErrorContains(t, err, "negative")
	assert.Empty(t, folder(t, path))
}

func TestGoroutinesCreateOneFileAtOnce(t *testing.T) {
	t.Parallel()
	for range 10 {
		path := newPath(t)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if db, err := sqlite.Open(path, sqlite.Config{}); assert.NoError(t, err) {
					assert.NoError(t, db.Close())
				}
			})
		}
		wg.Wait()
		assert.Equal(t, 8192, queryRaw[int](t, path, "PRAGMA page_size"))
		assert.Equal(t, 1, queryRaw[int](t, path, "PRAGMA auto_vacuum"))
		assert.Equal(t, "wal", queryRaw[string](t, path, "PRAGMA journal_mode"))
	}
}

func TestWritesStopWhenANewerProgramMigrates(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	execRaw(t, path, "PRAGMA user_version = 99")
	_, err := db.Acquire(t.Context(), "t")
	assert.ErrorIs(t, err, sqlite.ErrNewerFormat)
}

func TestCloseFreesThreadsAndEndsUse(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	lease := acquire(t, db, "t")
	require.NoError(t, lease.Commit(t.Context(), record("", 1, 10)))
	require.NoError(t, db.Close())

	assert.ErrorIs(t, lease.Commit(t.Context(), record("", 2, 10)), sqlite.ErrClosed)
	assert.ErrorIs(t, lease.Release(t.Context(), checkpoint.Idle), sqlite.ErrClosed)
	_, err := db.Acquire(t.Context(), "t")
	assert.ErrorIs(t, err, sqlite.ErrClosed)
	_, err = db.Thread(t.Context(), "t")
	assert.ErrorIs(t, err, sqlite.ErrClosed)
	assert.Equal(t, checkpoint.Stopped, status(t, open(t, path), "t"))
}

func TestBackup(t *testing.T) {
	t.Parallel()
	db := open(t, newPath(t))
	lease := acquire(t, db, "t")
	require.NoError(t, lease.Commit(t.Context(), record("", 1, 10)))
	var wg sync.WaitGroup
	wg.Go(func() {
		for seq := int64(2); seq <= 100; seq++ {
			assert.NoError(t, lease.Commit(t.Context(), record("", seq, 1000)))
		}
	})
	path := newPath(t)
	require.NoError(t, db.Backup(t.Context(), path))
	wg.Wait()

	before := folder(t, path)
	assert.Len(t, before, 1)
	assert.ErrorIs(t, db.Backup(t.Context(), path), fs.ErrExist)
	assert.True(t, maps.Equal(before, folder(t, path)))
	assert.Equal(t, 1, queryRaw[int](t, path, "PRAGMA auto_vacuum"))

	restored := open(t, path)
	assert.Equal(t, checkpoint.Busy, status(t, db, "t"))
	assert.Equal(t, checkpoint.Stopped, status(t, restored, "t"))
	write(t, restored, "t", record("", length(t, restored, "t")+1, 10))
}

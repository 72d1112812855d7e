//go:build cgo

package sqlite_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
	"github.com/deepstep-go/deepstep/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var notes = []string{"notes"}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

func open(t testing.TB, path string) *sqlite.DB {
	t.Helper()
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func openRaw(t *testing.T, path string) *sql.DB {
	t.Helper()
	raw, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, raw.Close()) })
	return raw
}

func addThread(t *testing.T, db *sqlite.DB) {
	t.Helper()
	lease, err := db.Acquire(t.Context(), "t")
	require.NoError(t, err)
	require.NoError(t, lease.Commit(t.Context(), checkpoint.Batch{}))
	require.NoError(t, lease.Release(t.Context(), checkpoint.Idle))
}

func requireItemAndThread(t *testing.T, db *sqlite.DB) {
	t.Helper()
	_, found, err := sqlitestore.New(db, store.Config{}).Get(t.Context(), notes, "k")
	require.NoError(t, err)
	require.True(t, found)
	_, err = db.Thread(t.Context(), "t")
	require.NoError(t, err)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T, config store.Config) *store.Store {
		return sqlitestore.New(open(t, newPath(t)), config)
	})
}

func TestSharesTheFileAndItsBackup(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	db := open(t, path)
	s := sqlitestore.New(db, store.Config{})
	addThread(t, db)
	require.NoError(t, s.Put(t.Context(), notes, "k", []byte(`{}`)))
	require.NoError(t, db.Backup(t.Context(), backup))
	require.NoError(t, db.Close())

	_, err := s.Search(t.Context(), store.Query{})
	require.ErrorIs(t, err, sqlite.ErrClosed)
	requireItemAndThread(t, open(t, path))
	requireItemAndThread(t, open(t, backup))
}

func TestMigratesAFileFromBeforeTheStore(t *testing.T) {
	path := newPath(t)
	db := open(t, path)
	addThread(t, db)
	require.NoError(t, db.Close())
	_, err := openRaw(t, path).ExecContext(t.Context(), "DROP TABLE items; DROP TABLE server_rows; DROP TABLE server_events; PRAGMA user_version = 1")
	require.NoError(t, err)

	db = open(t, path)
	require.NoError(t, sqlitestore.New(db, store.Config{}).Put(t.Context(), notes, "k", []byte(`{}`)))
	requireItemAndThread(t, db)
}

func TestPutsClearAwayExpiredItems(t *testing.T) {
	path, now := newPath(t), time.Now()
	s := sqlitestore.New(open(t, path), store.Config{Clock: func() time.Time { return now }})
	for i := range 100 {
		require.NoError(t, s.Put(t.Context(), notes, fmt.Sprint(i), []byte(`{}`), store.TTL(time.Minute)))
	}
	now = now.Add(time.Hour)
	require.NoError(t, s.Put(t.Context(), notes, "99", []byte(`{}`)))
	require.NoError(t, s.Put(t.Context(), notes, "k", []byte(`{}`)))

	var rows int
	require.NoError(t, openRaw(t, path).QueryRowContext(t.Context(), "SELECT count(*) FROM items").Scan(&rows))
	assert.Equal(t, 2, rows)
	item, _, err := s.Get(t.Context(), notes, "99")
	require.NoError(t, err)
	assert.Equal(t, now.UTC(), item.Created, "it had expired, though it was not yet cleared away")
}

//go:build cgo

package sqlite_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

// writeConversation spreads 2,000 records, short and long in turn, over some
// logs of thread t. It returns their total size.
func writeConversation(t testing.TB, db *sqlite.DB, logs int) (total int) {
	t.Helper()
	var batch checkpoint.Batch
	for i := range 2000 {
		namespace, seq := "abcdefgh"[:i%logs], i/logs+1
		size := []int{1150, 200}[seq%2] + i*37%101
		batch.Edits = append(batch.Edits, record(namespace, int64(seq), size).Edits...)
		total += size
	}
	write(t, db, "t", batch)
	return total
}

// growth returns how much larger a closed file is than one with empty tables.
func growth(t testing.TB, path string) int64 {
	t.Helper()
	blank := newPath(t)
	require.NoError(t, open(t, blank).Close())
	return size(t, path) - size(t, blank)
}

func TestFileIsLittleLargerThanItsRecords(t *testing.T) {
	t.Parallel()
	for _, logs := range []int{1, 4} {
		t.Run(fmt.Sprint("logs=", logs), func(t *testing.T) {
			path := newPath(t)
			db := open(t, path)
			total := writeConversation(t, db, logs)
			require.NoError(t, db.Close())
			ratio := float64(growth(t, path)) / float64(total)
			t.Logf("%d bytes on disk, %.3f times the records", size(t, path), ratio)
			assert.Less(t, ratio, 1.16)
			assert.Len(t, folder(t, path), 1, "closing removes the side files")
		})
	}
}

func TestDeletingGivesSpaceBack(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string]checkpoint.Batch{"delete": {Delete: true}, "rewrite": record("", 1, 100)} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			db := open(t, path)
			writeConversation(t, db, 1)
			write(t, db, "later", record("", 1, 5000))
			write(t, db, "t", batch)
			assert.EqualValues(t, 1, length(t, db, "later"))
			require.NoError(t, db.Close())
			t.Logf("%d bytes are left", size(t, path))
			assert.Less(t, growth(t, path), int64(32<<10))
		})
	}
}

func TestOvergrownWALShrinks(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	lease := acquire(t, db, "t")
	require.NoError(t, lease.Commit(t.Context(), record("", 1, 40<<20)))
	require.Eventually(t, func() bool {
		return assert.NoError(t, lease.Commit(t.Context(), record("", 2, 10))) && size(t, path+"-wal") < 1<<20
	}, 30*time.Second, 50*time.Millisecond)
}

//go:build cgo

package sqlite_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

// holdWriteLock locks the file from another connection until unlock is called.
func holdWriteLock(t *testing.T, path string) (unlock func()) {
	t.Helper()
	raw := openRaw(t, path)
	_, err := raw.ExecContext(t.Context(), "BEGIN IMMEDIATE")
	require.NoError(t, err)
	return func() { require.NoError(t, raw.Close()) }
}

func TestWriteLockHeldElsewhere(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path, sqlite.Config{LockTimeout: 100 * time.Millisecond})
	lease := acquire(t, db, "t")
	require.NoError(t, lease.Commit(t.Context(), record("", 1, 10)))
	unlock := holdWriteLock(t, path)

	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			_, err := db.Acquire(t.Context(), fmt.Sprint(i))
			assert.ErrorIs(t, err, sqlite.ErrLocked)
		})
	}
	err := lease.Commit(t.Context(), record("", 2, 10))
	wg.Wait()
	assert.ErrorIs(t, err, sqlite.ErrLocked)
	assert.ErrorContains(t, err, "100ms")
	assert.EqualValues(t, 1, length(t, open(t, path), "t"), "opening and reading need no write lock")

	unlock()
	require.NoError(t, lease.Commit(t.Context(), record("", 2, 10)))
	write(t, db, "0")
}

func TestCancellingEndsTheWaitForTheLock(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path, sqlite.Config{LockTimeout: time.Hour})
	defer holdWriteLock(t, path)()

	var wg sync.WaitGroup
	for i := range 10 { // one leads, and the others queue behind it
		wg.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+i)*10*time.Millisecond)
			defer cancel()
			_, err := db.Acquire(ctx, fmt.Sprint(i))
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
	}
	wg.Wait()
}

func TestRefusalsDoNotFailASharedCommit(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	leases := map[string]checkpoint.Lease{}
	for i := range 30 {
		thread := fmt.Sprint([]string{"sound", "taken", "damaged"}[i%3], i)
		write(t, db, thread, record("", 1, 10), record("child", 1, 10))
		leases[thread] = acquire(t, db, thread)
	}
	execRaw(t, path, `
		UPDATE leases SET token = 0 WHERE thread LIKE 'taken%';
		DELETE FROM logs WHERE thread LIKE 'damaged%' AND namespace = 'child'`)

	unlock := holdWriteLock(t, path)
	var started, done sync.WaitGroup
	for thread, lease := range leases {
		started.Add(1)
		done.Go(func() {
			started.Done()
			// A damaged thread fails at the second edit, after it has made the first.
			batch := checkpoint.Batch{Edits: append(record("", 2, 10).Edits, record("child", 2, 10).Edits...)}
			err, want := lease.Commit(t.Context(), batch), 1
			switch thread[0] {
			case 's':
				want = 2
				assert.NoError(t, err)
			case 't':
				assert.ErrorAs(t, err, new(*checkpoint.LeaseLostError))
			case 'd':
				assert.ErrorAs(t, err, new(*checkpoint.DamagedError))
			}
			assert.EqualValues(t, want, length(t, db, thread), thread)
		})
	}
	started.Wait()
	unlock()
	done.Wait()
}

func TestLeaseFromBeforeTheClockWentBack(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	execRaw(t, path, fmt.Sprintf("INSERT INTO leases VALUES ('t', 1, %d)", time.Now().Add(time.Hour).UnixNano()))
	write(t, db, "t")
}

func TestMissingRowDamagesOneThread(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ damage, namespace string }{
		"thread":     {"DELETE FROM threads WHERE id = 't'", "a"},
		"first log":  {"DELETE FROM logs WHERE thread = 't' AND namespace = ''", ""},
		"middle log": {"DELETE FROM logs WHERE thread = 't' AND namespace = 'a'", "a"},
		"last log":   {"DELETE FROM logs WHERE thread = 't' AND namespace = 'b'", "b"},
		"every log":  {"DELETE FROM logs WHERE thread = 't'", "b"},
		"renamed":    {"UPDATE logs SET namespace = 'z' WHERE thread = 't' AND namespace = 'a'", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := newPath(t)
			db := open(t, path)
			write(t, db, "older", record("", 1, 10))
			write(t, db, "t", record("", 5, 10), record("a", 5, 10), record("b", 5, 10))
			execRaw(t, path, test.damage)
			requireDamaged := func(err error) {
				t.Helper()
				var damaged *checkpoint.DamagedError
				require.ErrorAs(t, err, &damaged)
				require.Equal(t, "t", damaged.Thread)
			}

			_, err := db.Read(t.Context(), "t", test.namespace, checkpoint.Span{})
			requireDamaged(err)
			_, err = db.Namespaces(t.Context(), "t")
			requireDamaged(err)
			lease := acquire(t, db, "t")
			requireDamaged(lease.Commit(t.Context(), record(test.namespace, 6, 10)))

			write(t, db, "newer", record("", 1, 10))
			assert.EqualValues(t, 1, length(t, db, "newer"), "a new log must not inherit a lost one's records")

			require.NoError(t, lease.Commit(t.Context(), checkpoint.Batch{Delete: true}))
			_, err = db.Thread(t.Context(), "t")
			assert.ErrorAs(t, err, new(*checkpoint.NotFoundError))
			assert.EqualValues(t, 1, length(t, db, "older"))
			assert.Equal(t, 2, queryRaw[int](t, path, "SELECT count(*) FROM records"))
		})
	}
}

func TestMissingRecordShowsInLast(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	write(t, db, "t", record("", 1, 10), record("", 2, 10))
	execRaw(t, path, "DELETE FROM records")
	write(t, db, "newer", record("", 1, 10))
	log, err := db.Read(t.Context(), "t", "", checkpoint.Span{})
	require.NoError(t, err)
	assert.Equal(t, checkpoint.Log{Last: 2}, log)
}

func TestDamagedMetadataHidesNoOtherThread(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	write(t, db, "t", checkpoint.Batch{})
	write(t, db, "other", checkpoint.Batch{})
	execRaw(t, path, "UPDATE threads SET metadata = '{' WHERE id = 't'")

	_, err := db.Thread(t.Context(), "t")
	assert.ErrorAs(t, err, new(*checkpoint.DamagedError))
	threads, err := db.Threads(t.Context(), checkpoint.Query{})
	require.NoError(t, err)
	assert.Len(t, threads, 2)
	write(t, db, "t", checkpoint.Batch{Delete: true})
}

func TestCorruptFile(t *testing.T) {
	t.Parallel()
	for name, corrupt := range map[string]func([]byte) []byte{
		"truncated": func(data []byte) []byte { return data[:len(data)/2] },
		"overwritten": func(data []byte) []byte {
			return append(data[:len(data)/2], bytes.Repeat([]byte{0xff}, len(data)/2)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			db := open(t, path)
			writeConversation(t, db, 1)
			require.NoError(t, db.Close())
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, corrupt(data), 0o600))

			if db, err = sqlite.Open(path, sqlite.Config{}); err == nil {
				_, err = db.Read(t.Context(), "t", "", checkpoint.Span{})
				require.NoError(t, db.Close())
			}
			assert.ErrorIs(t, err, sqlite.ErrCorrupt)
			assert.ErrorContains(t, err, "restore it from a backup")
		})
	}
}

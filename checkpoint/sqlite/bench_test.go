//go:build cgo

package sqlite_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

// BenchmarkCommit takes turns with a bare insert and commit under the same
// pragmas, since the disk's speed drifts, and reports the ratio.
func BenchmarkCommit(b *testing.B) {
	raw := openRaw(b, newPath(b))
	_, err := raw.ExecContext(b.Context(), `
		PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
		CREATE TABLE bare (data BLOB)`)
	require.NoError(b, err)
	insert, err := raw.PrepareContext(b.Context(), `INSERT INTO bare VALUES (?)`)
	require.NoError(b, err)
	defer func() { require.NoError(b, insert.Close()) }()
	lease := acquire(b, open(b, newPath(b)), "t")

	var ours, bare time.Duration
	for seq := int64(1); b.Loop(); seq++ {
		batch := record("", seq, 100)
		start := time.Now()
		require.NoError(b, lease.Commit(b.Context(), batch))
		middle := time.Now()
		_, err := insert.Exec(batch.Edits[0].Records[0].Data) //nolint:noctx // a context would slow the baseline
		require.NoError(b, err)
		ours, bare = ours+middle.Sub(start), bare+time.Since(middle)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(bare), "x-bare")
}

func BenchmarkConcurrentCommits(b *testing.B) {
	for _, threads := range []int{1, 10, 1000} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			db := open(b, newPath(b))
			var wg sync.WaitGroup
			var done atomic.Int64
			for i := range threads {
				wg.Go(func() {
					lease := acquire(b, db, fmt.Sprint(i))
					for seq := int64(1); done.Add(1) <= int64(b.N); seq++ {
						if err := lease.Commit(b.Context(), record("", seq, 100)); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func BenchmarkOpenAndRead(b *testing.B) {
	path := newPath(b)
	db := open(b, path)
	writeConversation(b, db, 1)
	require.NoError(b, db.Close())
	for b.Loop() {
		db, err := sqlite.Open(path, sqlite.Config{})
		require.NoError(b, err)
		require.EqualValues(b, 2000, length(b, db, "t"))
		b.StopTimer()
		require.NoError(b, db.Close())
		b.StartTimer()
	}
}

func BenchmarkStoredThreads(b *testing.B) {
	for _, stored := range []int{1000, 100_000} {
		db := open(b, newPath(b))
		id := func(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) } // scattered, as real ids are
		var wg sync.WaitGroup
		for worker := range 500 {
			wg.Go(func() {
				for i := worker; i < stored; i += 500 {
					write(b, db, id(i), record("", 1, 100))
				}
			})
		}
		wg.Wait()

		run := func(name string, op func(b *testing.B, i int)) {
			b.Run(fmt.Sprintf("%s/stored=%d", name, stored), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					op(b, i%stored)
				}
			})
		}
		run("read", func(b *testing.B, i int) { length(b, db, id(i)) })
		run("describe", func(b *testing.B, i int) { status(b, db, id(i)) })
		run("list", func(b *testing.B, i int) {
			statuses := []checkpoint.Status{"", checkpoint.Idle, checkpoint.Failed, checkpoint.Busy}
			_, err := db.Threads(b.Context(), checkpoint.Query{Status: statuses[i%4], Limit: 20})
			require.NoError(b, err)
		})
		run("run", func(b *testing.B, i int) { write(b, db, id(i), record("", 2, 100)) })
	}
}

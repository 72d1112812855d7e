//go:build cgo && unix

package sqlite_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

const shortLease = 2 * time.Second

// takeOver waits for a thread to be free, and acquires it.
func takeOver(t *testing.T, db *sqlite.DB, thread string) checkpoint.Lease {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		lease, err := db.Acquire(t.Context(), thread)
		if _, busy := errors.AsType[*checkpoint.BusyError](err); !busy || time.Now().After(end) {
			require.NoError(t, err)
			return lease
		}
	}
}

// freeze stops a child at a moment when it does not hold the write lock.
func freeze(t *testing.T, c *child, path string) {
	t.Helper()
	raw := openRaw(t, path)
	_, err := raw.ExecContext(t.Context(), "BEGIN IMMEDIATE")
	require.NoError(t, err)
	c.signal(syscall.SIGSTOP)
	_, err = syscall.Wait4(c.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	require.NoError(t, raw.Close())
}

func TestProcessesCreateOneFileAtOnce(t *testing.T) {
	t.Parallel()
	for range 3 {
		path := newPath(t)
		var children []*child
		for range 5 {
			c := spawn(t, path, 0)
			c.ask("are you running")
			children = append(children, c)
		}
		for i, c := range children {
			c.send(fmt.Sprintf("open\nacquire t%d\ncommit\nrelease idle\nclose", i))
		}
		for _, c := range children {
			for range 5 {
				require.Equal(t, "ok", c.reply())
			}
		}
		threads, err := open(t, path).Threads(t.Context(), checkpoint.Query{})
		require.NoError(t, err)
		assert.Len(t, threads, len(children))
	}
}

func TestTwoProcessesWriteWhileAThirdReads(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	db.SetLeaseLength(shortLease)
	quiet := acquire(t, db, "quiet")
	require.NoError(t, quiet.Commit(t.Context(), record("", 1, 10)))
	a, b := spawn(t, path, 0), spawn(t, path, 0)
	a.do("open")
	b.do("open")

	a.send("flood a")
	b.send("flood b")
	var largestLog int64
	for end := time.Now().Add(floodTime); time.Now().Before(end); {
		length(t, db, "a0")
		length(t, db, "b0")
		require.Equal(t, checkpoint.Busy, status(t, db, "quiet"), "the writers starve the renewal of a lease")
		largestLog = max(largestLog, size(t, path+"-wal"))
	}
	require.Equal(t, "ok", a.reply())
	require.Equal(t, "ok", b.reply())
	t.Logf("the write-ahead log reached %d MiB", largestLog>>20)

	threads, err := db.Threads(t.Context(), checkpoint.Query{Status: checkpoint.Idle})
	require.NoError(t, err)
	require.Len(t, threads, 2*floodThreads)
	for _, thread := range threads {
		t.Logf("%s made %v commits", thread.ID, thread.Metadata["commits"])
		assert.Positive(t, thread.Metadata["commits"])
		assert.EqualValues(t, thread.Metadata["commits"], length(t, db, thread.ID))
	}
}

func TestOneOfSeveralProcessesGetsAThread(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	children := []*child{spawn(t, path, 0), spawn(t, path, 0), spawn(t, path, 0)}
	for _, c := range children {
		c.do("open")
	}
	for range 20 {
		for _, c := range children {
			c.send("acquire t")
		}
		var winners []*child
		for _, c := range children {
			if reply := c.reply(); reply == "ok" {
				winners = append(winners, c)
			} else {
				require.Contains(t, reply, "*checkpoint.BusyError")
			}
		}
		require.Len(t, winners, 1)
		winners[0].do("commit", "release idle")
	}
}

func TestKilledHolderLosesNoCommit(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	r := rand.New(rand.NewPCG(1, 2))
	confirmed := map[string]int64{}
	for i := range 5 { // each child also recovers the file from the one before
		thread := fmt.Sprint("t", i)
		c := spawn(t, path, 0)
		c.do("open", "acquire "+thread)
		c.send("commit-forever")
		for n := 1 + r.IntN(200); c.replies.Scan(); n-- {
			seq, err := strconv.ParseInt(c.replies.Text(), 10, 64)
			require.NoError(t, err)
			if confirmed[thread] = seq; n == 1 {
				c.signal(syscall.SIGKILL)
			}
		}
	}
	killed := time.Now()

	db := open(t, path)
	expires := time.Unix(0, queryRaw[int64](t, path, "SELECT max(expires) FROM leases"))
	assert.Less(t, expires.Sub(killed), 5*time.Second)
	for thread, seq := range confirmed {
		require.NoError(t, takeOver(t, db, thread).Release(t.Context(), ""))
		assert.Equal(t, checkpoint.Stopped, status(t, db, thread))
		assert.Contains(t, []int64{seq, seq + 1}, length(t, db, thread))
	}
	assert.Equal(t, "ok", queryRaw[string](t, path, "PRAGMA integrity_check"))
}

func TestFrozenHolderIsFencedOut(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	c := spawn(t, path, shortLease)
	c.do("open", "acquire t", "commit")
	freeze(t, c, path)

	lease := takeOver(t, db, "t")
	require.NoError(t, lease.Commit(t.Context(), record("", 2, 7)))
	c.signal(syscall.SIGCONT)
	assert.Contains(t, c.ask("commit"), "*checkpoint.LeaseLostError")
	require.NoError(t, lease.Release(t.Context(), checkpoint.Interrupted))
	assert.Contains(t, c.ask("commit"), "*checkpoint.LeaseLostError", "the thread is free again, but has moved on")
	c.do("release error")

	assert.Equal(t, checkpoint.Interrupted, status(t, db, "t"))
	log, err := db.Read(t.Context(), "t", "", checkpoint.Span{From: 2})
	require.NoError(t, err)
	assert.Equal(t, record("", 2, 7).Edits[0].Records, log.Records)
}

func TestExpiredLeaseCommitsIfNobodyTookIt(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db := open(t, path)
	c := spawn(t, path, shortLease)
	c.do("open", "acquire t", "commit")
	freeze(t, c, path)

	becomes := func(want checkpoint.Status) {
		require.Eventually(t, func() bool { return status(t, db, "t") == want }, 30*time.Second, 20*time.Millisecond)
	}
	becomes(checkpoint.Stopped)
	c.signal(syscall.SIGCONT)
	c.do("commit")
	becomes(checkpoint.Busy)
	assert.EqualValues(t, 2, length(t, db, "t"))
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	c := spawn(t, path, 0)
	c.do("open", "limit-disk", "acquire t")
	commits := 0
	reply := c.ask("commit")
	for ; reply == "ok"; reply = c.ask("commit") {
		commits++
	}
	require.True(t, strings.HasPrefix(reply, "full:"), reply)
	assert.Contains(t, reply, "free disk space")

	db := open(t, path)
	assert.EqualValues(t, commits, length(t, db, "t"))
	write(t, db, "other", record("", 1, 10))
}

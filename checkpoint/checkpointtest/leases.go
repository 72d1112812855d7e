package checkpointtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

func (s suite) requireBusy(thread string) {
	s.Helper()
	_, err := s.saver.Acquire(s.Context(), thread)
	var busy *checkpoint.BusyError
	require.ErrorAs(s, err, &busy)
	require.Equal(s, thread, busy.Thread)
}

func invalidThreadIDs(s suite) {
	longest := strings.Repeat("x", checkpoint.MaxThreadID)
	for _, id := range []string{"", longest + "x", "a\nb", "a\x00b", "\xff"} {
		_, err := s.saver.Acquire(s.Context(), id)
		assert.Error(s, err, "%q", id)
	}
	s.write(longest, checkpoint.Idle, checkpoint.Batch{})
	assert.Equal(s, []string{longest}, s.list(checkpoint.Query{}))
}

func oneHolder(s suite) {
	first := s.acquire("t")
	s.requireBusy("t")
	s.release(s.acquire("other"), "")
	s.release(first, checkpoint.Idle)

	second := s.acquire("t")
	require.Error(s, first.Commit(s.Context(), batchOf(put("", 1))), "a released lease cannot commit")
	s.release(first, checkpoint.Failed)
	s.requireBusy("t")
	s.release(second, checkpoint.Idle)

	var wg sync.WaitGroup
	won := make(chan checkpoint.Lease, 16)
	for range cap(won) {
		wg.Go(func() {
			lease, err := s.saver.Acquire(s.Context(), "t")
			if _, busy := errors.AsType[*checkpoint.BusyError](err); !busy && assert.NoError(s, err) {
				won <- lease
			}
		})
	}
	wg.Wait()
	require.Len(s, won, 1)
	s.release(<-won, "")
}

func leaseWithoutCommits(s suite) {
	lease := s.acquire("t")
	s.requireUnknown("t")
	s.release(lease, checkpoint.Failed)
	s.requireUnknown("t")

	s.write("t", checkpoint.Interrupted, batchOf(put("", 1)))
	before := s.thread("t")
	s.release(s.acquire("t"), checkpoint.Failed)
	assert.Equal(s, before, s.thread("t"))
}

func cancellation(s suite) {
	ctx, cancel := context.WithCancel(s.Context())
	lease, err := s.saver.Acquire(ctx, "t")
	require.NoError(s, err)
	cancel()
	s.commit(lease, batchOf(put("", 1))) // the lease outlives the context that it was acquired with

	assert.ErrorIs(s, lease.Commit(ctx, batchOf(put("", 2))), context.Canceled)
	assert.Equal(s, records(1), s.read("t", "", fromBase).Records)
	_, err = s.saver.Acquire(ctx, "other")
	assert.ErrorIs(s, err, context.Canceled)
	_, err = s.saver.Read(ctx, "t", "", fromBase)
	assert.ErrorIs(s, err, context.Canceled)
	_, err = s.saver.Namespaces(ctx, "t")
	assert.ErrorIs(s, err, context.Canceled)
	_, err = s.saver.Thread(ctx, "t")
	assert.ErrorIs(s, err, context.Canceled)
	_, err = s.saver.Threads(ctx, checkpoint.Query{})
	assert.ErrorIs(s, err, context.Canceled)

	require.NoError(s, lease.Release(ctx, checkpoint.Failed), "a cancelled run must still free its thread")
	assert.Equal(s, checkpoint.Failed, s.thread("t").Status)
	s.release(s.acquire("other"), "")
}

// concurrentThreads reads each thread while it is written. Every commit
// replaces the last record and adds another, so a torn read would show.
func concurrentThreads(s suite) {
	const threads, commits = 16, 20
	var wg sync.WaitGroup
	for i := range threads {
		id := fmt.Sprint("t", i)
		lease := s.acquire(id)
		wg.Go(func() {
			for seq := int64(1); seq <= commits; seq++ {
				assert.NoError(s, lease.Commit(s.Context(), batchOf(put("", seq, seq+1))))
			}
			assert.NoError(s, lease.Release(s.Context(), checkpoint.Idle))
		})
		wg.Go(func() {
			for range commits {
				log, err := s.saver.Read(s.Context(), id, "", fromBase)
				assert.NoError(s, err)
				assert.Len(s, log.Records, int(log.Last))
			}
		})
	}
	wg.Wait()
	for i := range threads {
		assert.Len(s, s.read(fmt.Sprint("t", i), "", fromBase).Records, commits+1)
	}
}

// Package checkpointtest checks that a checkpoint.Saver keeps its contract.
//
// It covers what one process can see. A saver that outlives its process needs
// its own tests for crashes, expiry and fencing.
package checkpointtest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// Run runs the suite as parallel subtests of t. Each calls open for an empty
// saver of its own, which open should close with t.Cleanup.
func Run(t *testing.T, open func(t *testing.T) checkpoint.Saver) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"UnknownThread", unknownThread},
		{"Spans", spans},
		{"Edits", edits},
		{"NamesAndBytes", namesAndBytes},
		{"ReadsAreSnapshots", readsAreSnapshots},
		{"InvalidBatches", invalidBatches},
		{"Delete", deletion},
		{"InvalidThreadIDs", invalidThreadIDs},
		{"OneHolder", oneHolder},
		{"LeaseWithoutCommits", leaseWithoutCommits},
		{"Cancellation", cancellation},
		{"ConcurrentThreads", concurrentThreads},
		{"Status", status},
		{"Times", times},
		{"Metadata", metadata},
		{"Queries", queries},
		{"AgainstModel", againstModel},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(suite{t, open(t)})
		})
	}
}

// suite is one subtest and its saver. Its methods stop the test on an error.
type suite struct {
	*testing.T
	saver checkpoint.Saver
}

func (s suite) acquire(thread string) checkpoint.Lease {
	s.Helper()
	lease, err := s.saver.Acquire(s.Context(), thread)
	require.NoError(s, err)
	return lease
}

func (s suite) commit(lease checkpoint.Lease, batch checkpoint.Batch) {
	s.Helper()
	require.NoError(s, lease.Commit(s.Context(), batch))
}

func (s suite) release(lease checkpoint.Lease, status checkpoint.Status) {
	s.Helper()
	require.NoError(s, lease.Release(s.Context(), status))
}

// write commits one batch under a lease of its own.
func (s suite) write(thread string, status checkpoint.Status, batch checkpoint.Batch) {
	s.Helper()
	lease := s.acquire(thread)
	s.commit(lease, batch)
	s.release(lease, status)
}

// read returns a log, with nil for no records.
func (s suite) read(thread, namespace string, span checkpoint.Span) checkpoint.Log {
	s.Helper()
	log, err := s.saver.Read(s.Context(), thread, namespace, span)
	require.NoError(s, err)
	log.Records = orNil(log.Records)
	return log
}

func (s suite) namespaces(thread string) []string {
	s.Helper()
	names, err := s.saver.Namespaces(s.Context(), thread)
	require.NoError(s, err)
	return orNil(names)
}

func (s suite) thread(id string) checkpoint.Thread {
	s.Helper()
	thread, err := s.saver.Thread(s.Context(), id)
	require.NoError(s, err)
	return thread
}

// list returns the ids of the threads that match.
func (s suite) list(query checkpoint.Query) (ids []string) {
	s.Helper()
	threads, err := s.saver.Threads(s.Context(), query)
	require.NoError(s, err)
	for _, thread := range threads {
		ids = append(ids, thread.ID)
	}
	return ids
}

func (s suite) requireUnknown(id string) {
	s.Helper()
	_, err := s.saver.Thread(s.Context(), id)
	var notFound *checkpoint.NotFoundError
	require.ErrorAs(s, err, &notFound)
	require.Equal(s, id, notFound.Thread)
	require.Zero(s, s.read(id, "", checkpoint.Span{}))
	require.Empty(s, s.namespaces(id))
	require.NotContains(s, s.list(checkpoint.Query{}), id)
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// records returns records whose data tell their numbers.
func records(seqs ...int64) (list []checkpoint.Record) {
	for _, seq := range seqs {
		list = append(list, checkpoint.Record{Seq: seq, Data: fmt.Appendf(nil, "record %d", seq)})
	}
	return list
}

// put returns an edit that replaces a log from the first of seqs on.
func put(namespace string, seqs ...int64) checkpoint.Edit {
	return checkpoint.Edit{Namespace: namespace, From: seqs[0], Records: records(seqs...)}
}

func batchOf(edits ...checkpoint.Edit) checkpoint.Batch { return checkpoint.Batch{Edits: edits} }

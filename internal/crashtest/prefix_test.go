//go:build cgo && unix

package crashtest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// A crash leaves some prefix of a run's commits. Trying every prefix finds what
// kills find only by luck: records that belong together in separate commits.
func TestEveryCommitCanBeTheLast(t *testing.T) {
	t.Parallel()
	workloads := 1
	if *exhaustive {
		workloads = rounds()
	}
	for n := range workloads {
		w := nthWorkload(n)
		w.Shape = "crowd"
		t.Run(w.String(), func(t *testing.T) {
			original := &recorder{Saver: checkpoint.NewMemory()}
			require.NoError(t, newJudge(t, w).drive(t.Context(), nil, original))
			for last := range original.batches {
				saver, j := replay(t, original.batches[:last+1]), newJudge(t, w)
				j.audit(saver)
				require.NoError(t, j.drive(t.Context(), nil, saver), "after commit %d", last+1)
				j.acquit(saver)
			}
		})
	}
}

func replay(t *testing.T, batches []checkpoint.Batch) checkpoint.Saver {
	saver := checkpoint.NewMemory()
	lease, err := saver.Acquire(t.Context(), thread)
	require.NoError(t, err)
	for _, batch := range batches {
		require.NoError(t, lease.Commit(t.Context(), batch))
	}
	require.NoError(t, lease.Release(t.Context(), checkpoint.Stopped))
	return saver
}

// recorder keeps the commits of one thread.
type recorder struct {
	checkpoint.Saver
	batches []checkpoint.Batch
}

func (r *recorder) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	lease, err := r.Saver.Acquire(ctx, thread)
	return recordedLease{lease, r}, err
}

type recordedLease struct {
	checkpoint.Lease
	recorder *recorder
}

func (l recordedLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	l.recorder.batches = append(l.recorder.batches, batch)
	return l.Lease.Commit(ctx, batch)
}

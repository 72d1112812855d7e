// Package worktest checks a worker's workloads at a tiny size.
package worktest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

// Size is the size at which Check runs a workload.
const Size = 3

// Check requires that w succeeds, and that it fails if it skips some of its work.
func Check(t *testing.T, w work.Workload, dir string) {
	t.Helper()
	sample, err := w.Measure(t.Context(), Size, dir)
	require.NoError(t, err)
	require.Positive(t, sample[work.Wall])

	lazy := w
	lazy.Run = func(ctx context.Context, trial *work.Trial) (work.Result, error) {
		trial.Size--
		return w.Run(ctx, trial)
	}
	_, err = lazy.Measure(t.Context(), Size, dir)
	require.ErrorContains(t, err, "wrong result")
}

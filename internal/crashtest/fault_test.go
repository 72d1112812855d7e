//go:build cgo && unix

package crashtest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

var errInjected = errors.New("injected")

func TestSaverErrors(t *testing.T) {
	t.Parallel()
	for name, applied := range map[string]bool{"refused": false, "applied": true} {
		t.Run(name, func(t *testing.T) {
			calls := func(t *testing.T, w workload) int { _, n := rehearse(t, w); return n }
			sweep(t, calls, func(j *judge, saver checkpoint.Saver, nth int64) bool {
				var calls atomic.Int64
				err := j.drive(j.t.Context(), nil, tap{saver, func(_ string, call func() error) error {
					switch {
					case calls.Add(1) != nth:
						return call()
					case applied:
						return errors.Join(call(), errInjected)
					}
					return errInjected
				}})
				if calls.Load() < nth {
					require.NoError(j.t, err)
					return false
				}
				require.ErrorIs(j.t, err, errInjected)
				return true
			})
		})
	}
}

func TestCancellations(t *testing.T) {
	t.Parallel()
	events := func(t *testing.T, w workload) int { n, _ := rehearse(t, w); return n }
	sweep(t, events, func(j *judge, saver checkpoint.Saver, nth int64) bool {
		ctx, cancel := context.WithCancel(j.t.Context())
		defer cancel()
		var events atomic.Int64
		err := j.drive(ctx, func(event) {
			if events.Add(1) == nth {
				cancel()
			}
		}, saver)
		if err == nil {
			return false
		}
		// A node's own error wins over a cancellation that stops its retry.
		require.True(j.t, errors.Is(err, context.Canceled) || errors.Is(err, errFlaky), "%v", err)
		// In every durability, a cancelled call saves what it has finished.
		j.hear([]event{{Kind: returned}})
		return true
	})
}

// sweep gives each workload a thread for each of its points, or for a sample.
// disturb runs the thread with a fault at the nth point, and reports whether the
// run got that far: parallel tasks make the number of points vary a little.
func sweep(t *testing.T, points func(*testing.T, workload) int, disturb func(j *judge, saver checkpoint.Saver, nth int64) bool) {
	var faults atomic.Int64
	together(t, 0, min(rounds(), 9), func(t *testing.T, w workload) {
		db := open(t, filepath.Join(t.TempDir(), "threads.db"))
		first, stride := 1, 1
		if !*exhaustive {
			stride = points(t, w) / 2
			first += dice(t).IntN(stride)
		}
		for nth, reached := first, true; reached; nth += stride {
			reached = false
			t.Run(fmt.Sprint(nth), func(t *testing.T) {
				j := newJudge(t, w)
				j.thread = fmt.Sprint(nth)
				if reached = disturb(j, db, int64(nth)); reached {
					faults.Add(1)
					j.audit(db)
					require.NoError(t, j.drive(t.Context(), nil, db))
				}
				j.acquit(db)
			})
		}
	})
	t.Logf("%d faults", faults.Load())
}

// drive runs the thread in this process. watch, if not nil, sees each event.
func (j *judge) drive(ctx context.Context, watch logger, saver checkpoint.Saver) error {
	var trace trace
	d, err := newDriver(j.workload, saver, j.thread, func(e event) {
		if trace.log(e); watch != nil {
			watch(e)
		}
	})
	require.NoError(j.t, err)
	err = d.finish(ctx)
	j.hear(trace.events)
	return err
}

// rehearse counts the events and the saver calls of a run with no fault.
func rehearse(t *testing.T, w workload) (events, calls int) {
	var logged, called atomic.Int64
	saver := tap{checkpoint.NewMemory(), func(_ string, call func() error) error {
		called.Add(1)
		return call()
	}}
	require.NoError(t, newJudge(t, w).drive(t.Context(), func(event) { logged.Add(1) }, saver))
	return int(logged.Load()), int(called.Load())
}

package holding_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
)

func TestAHolderThatFrozeInACommitAsksAgain(t *testing.T) {
	lost := &checkpoint.LeaseLostError{Thread: "t"}
	for name, c := range map[string]struct {
		frozen       time.Duration
		answer, want error
	}{
		"within the lease":       {holding.Length / 2, lost, nil},
		"the thread is taken":    {2 * holding.Length, lost, lost},
		"the thread is left":     {2 * holding.Length, nil, nil},
		"it cannot tell anymore": {2 * holding.Length, errors.New("cancelled"), nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			keeper := &holding.Keeper{Length: holding.Length, Renew: func(context.Context) error { return nil }}
			defer keeper.Close()
			lease, err := keeper.Acquire(t.Context(), "t", func(int64) (bool, error) { return true, nil })
			require.NoError(t, err)
			assert.Equal(t, c.want, lease.Apply(checkpoint.Batch{Metadata: map[string]any{"a": "b"}}, func(batch checkpoint.Batch) error {
				if batch.Metadata == nil {
					return c.answer
				}
				time.Sleep(c.frozen)
				return nil
			}), name)
		})
	}
}

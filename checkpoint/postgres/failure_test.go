//go:build integration

package postgres_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
)

const expire = `UPDATE deepstep.leases SET expires = now() - interval '1 second'`

func TestAFrozenHolderIsFencedOutOnlyOnceItsThreadIsTaken(t *testing.T) {
	address := shared.Database(t)
	frozen, other := open(t, address), open(t, address)
	stale := acquire(t, frozen)
	frozen.Freeze()

	pgtest.Exec(t, address, expire)
	require.NoError(t, stale.Commit(t.Context(), put("", 1)))

	pgtest.Exec(t, address, expire)
	thread, err := other.Thread(t.Context(), "t")
	require.NoError(t, err)
	assert.Equal(t, checkpoint.Stopped, thread.Status)
	taken := acquire(t, other)
	require.ErrorAs(t, stale.Commit(t.Context(), put("", 2)), new(*checkpoint.LeaseLostError))
	require.NoError(t, stale.Release(t.Context(), checkpoint.Idle))
	assert.Equal(t, 1, records(t, other, ""))
	require.NoError(t, taken.Commit(t.Context(), put("", 2)))
}

func TestALeaseIsRenewedUntilClose(t *testing.T) {
	address := shared.Database(t)
	holder, other := open(t, address), open(t, address)
	require.NoError(t, acquire(t, holder).Commit(t.Context(), put("", 1)))
	pgtest.Exec(t, address, expire)
	require.Eventually(t, func() bool {
		thread, err := other.Thread(t.Context(), "t")
		return err == nil && thread.Status == checkpoint.Busy
	}, time.Minute, 20*time.Millisecond)

	require.NoError(t, holder.Close())
	acquire(t, other)
	_, err := holder.Thread(t.Context(), "t")
	require.ErrorIs(t, err, postgres.ErrClosed)
}

func TestACommitThatArrivesLateIsRefused(t *testing.T) {
	address := shared.Database(t)
	db := open(t, address)
	lease := acquire(t, db)
	require.NoError(t, errors.Join(lease.Commit(t.Context(), put("", 1)), lease.Commit(t.Context(), put("", 2))))
	pgtest.Exec(t, address, `
		SELECT deepstep.commit_batch('t', (SELECT token FROM deepstep.leases), 1, '4s', false, NULL, NULL, NULL, NULL,
			'{""}', '{1}', '{0}', '{1}', '{1}', '{x}')`)
	assert.Equal(t, 2, records(t, db, ""))
}

func TestCommitsGoOnThroughACrashOfTheDatabase(t *testing.T) {
	address := shared.Database(t)
	db, hasty := open(t, address, postgres.Config{Patience: 5 * time.Minute}), open(t, address, postgres.Config{Patience: time.Millisecond})
	lease := acquire(t, db)
	var committed int64
	var group errgroup.Group
	recovered := make(chan struct{})
	group.Go(func() error {
		for more := true; more; committed++ {
			select {
			case <-recovered:
				more = false
			default:
			}
			if err := lease.Commit(t.Context(), put("", committed+1)); err != nil {
				return err
			}
		}
		return lease.Release(t.Context(), checkpoint.Idle)
	})

	require.NoError(t, shared.Crash())
	_, err := hasty.Thread(t.Context(), "t")
	assert.ErrorIs(t, err, postgres.ErrUnreachable)
	require.NoError(t, shared.Resume())
	close(recovered)
	require.NoError(t, group.Wait())
	assert.EqualValues(t, committed, records(t, db, ""))
}

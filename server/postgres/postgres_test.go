//go:build integration

package postgres_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/tables/tablestest"
	pgtables "github.com/deepstep-go/deepstep/server/postgres"
)

var shared *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &shared) }

func open(t *testing.T, address string, config ...postgres.Config) tables.Tables {
	db, err := postgres.Open(t.Context(), address, append(config, postgres.Config{})[0])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return tables.Of(pgtables.New(db))
}

func two(t *testing.T) (_, _ tables.Tables) {
	address := shared.Database(t)
	return open(t, address), open(t, address)
}

func TestConformance(t *testing.T) { tablestest.Run(t, two) }

func put(id string) func(tables.Tx) error {
	return func(tx tables.Tx) error {
		return tx.Put(tables.Row{Kind: "thing", ID: id, Created: time.Now(), Updated: time.Now()})
	}
}

func TestAFrozenProcessLosesItsLockAndStartsOver(t *testing.T) {
	frozen, other := two(t)
	var tries atomic.Int64
	var group errgroup.Group
	holding, thawed := make(chan struct{}), make(chan struct{})
	group.Go(func() error {
		return frozen.Change(t.Context(), "lock", func(tx tables.Tx) error {
			if tries.Add(1) == 1 {
				close(holding)
				<-thawed
			}
			return put("late")(tx)
		})
	})
	<-holding
	assert.NoError(t, other.Change(t.Context(), "lock", put("prompt")))
	close(thawed)
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 2, tries.Load())
}

func TestAListenerHearsOfChangesElsewhereAlsoAfterARestart(t *testing.T) {
	address := shared.Database(t)
	writer, reader := open(t, address), open(t, address, postgres.Config{Patience: time.Minute})
	ctx, cancel := context.WithCancel(t.Context())
	var heard atomic.Value
	var group errgroup.Group
	group.Go(func() error { return reader.(tables.Listener).Listen(ctx, func(lock string) { heard.Store(lock) }) })
	hears := func(lock string) {
		require.Eventually(t, func() bool {
			return writer.Change(ctx, lock, put("a")) == nil && heard.Load() == lock
		}, time.Minute, 10*time.Millisecond)
	}
	hears("thread o'clock\x00")
	require.NoError(t, shared.Crash())
	require.NoError(t, shared.Resume())
	hears("later")
	cancel()
	require.ErrorIs(t, group.Wait(), context.Canceled)
}

//go:build integration

package postgres_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

func TestAChangeWhoseCommitIsCutOffTakesEffectOnce(t *testing.T) {
	for name, cut := range map[string]struct {
		at    string
		tries int
	}{"the request": {"COMMIT; NOTIFY", 2}, "the reply": {"COMMIT\x00", 1}} {
		t.Run(name, func(t *testing.T) {
			proxy := pgtest.NewProxy(t, shared.Database(t))
			db, tries := open(t, proxy.Address), 0
			require.NoError(t, db.Change(t.Context(), "lock", put("a")))
			proxy.CutAt(cut.at)
			require.NoError(t, db.Change(t.Context(), "lock", func(tx tables.Tx) error {
				tries++
				row, _ := tx.Get("thing", "a")
				row.Rank++
				return tx.Put(row)
			}))
			row, err := db.Get(t.Context(), "thing", "a")
			require.NoError(t, err)
			assert.True(t, proxy.HasCut())
			assert.EqualValues(t, 1, row.Rank)
			assert.Equal(t, cut.tries, tries)
		})
	}
}

func TestAListenersPatienceIsForOneOutage(t *testing.T) {
	address := shared.Database(t)
	proxy := pgtest.NewProxy(t, address)
	writer, reader := open(t, address), open(t, proxy.Address, postgres.Config{Patience: time.Nanosecond})
	ctx, cancel := context.WithCancel(t.Context())
	var group errgroup.Group
	group.Go(func() error { return reader.(tables.Listener).Listen(ctx, func(string) {}) })
	for range 3 {
		proxy.CutAt("6c6f636b") // the notice
		require.Eventually(t, func() bool { return writer.Change(ctx, "lock", put("a")) == nil && proxy.HasCut() }, time.Minute, 10*time.Millisecond)
	}
	cancel()
	require.ErrorIs(t, group.Wait(), context.Canceled)
}

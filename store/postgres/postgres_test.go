//go:build integration

package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
	"github.com/deepstep-go/deepstep/store"
	pgstore "github.com/deepstep-go/deepstep/store/postgres"
	"github.com/deepstep-go/deepstep/store/storetest"
)

var shared *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &shared) }

func open(t *testing.T, config store.Config) *store.Store {
	return openAt(t, shared.Database(t), config)
}

func openAt(t *testing.T, address string, config store.Config) *store.Store {
	db, err := postgres.Open(t.Context(), address, postgres.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return pgstore.New(db, config)
}

func TestConformance(t *testing.T) { storetest.Run(t, open) }

func TestASearchCrossesPages(t *testing.T) {
	proxy := pgtest.NewProxy(t, shared.Database(t))
	s := openAt(t, proxy.Address, store.Config{})
	for i := range 600 {
		require.NoError(t, s.Put(t.Context(), []string{"n"}, fmt.Sprintf("%03d", i), []byte(`{}`)))
	}
	for offset, want := range map[int]int{255: 2, 511: 2, 599: 1} {
		items, err := s.Search(t.Context(), store.Query{Offset: offset, Limit: 2})
		require.NoError(t, err)
		require.Len(t, items, want)
		require.Equal(t, fmt.Sprint(offset), items[0].Key)
	}

	// It cannot start over once it has yielded.
	proxy.CutAt("\x00\x03300")
	_, err := s.Search(t.Context(), store.Query{Offset: 500, Limit: 2})
	require.ErrorIs(t, err, postgres.ErrUnreachable)
}

//go:build integration

package released

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
	postgrestables "github.com/deepstep-go/deepstep/server/postgres"
	"github.com/deepstep-go/deepstep/store"
	postgresstore "github.com/deepstep-go/deepstep/store/postgres"
)

// emptyPostgres returns the address of a database on a server of the test's own.
func emptyPostgres(t *testing.T) string {
	s, err := pgtest.Start("--fsync=off")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s.Database(t)
}

func openPostgres(t *testing.T, address string) database {
	db, err := postgres.Open(t.Context(), address, postgres.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return database{db, postgrestables.New(db), func(c store.Config) *store.Store { return postgresstore.New(db, c) }}
}

func TestPostgreSQLDump(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		address := emptyPostgres(t)
		pgtest.Exec(t, address, string(f.read(t, postgresFile)))
		checkDatabase(t, f, openPostgres(t, address))
	})
}

//go:build integration

package postgres_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/checkpointtest"
	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgtest"
)

var shared *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &shared) }

func open(t *testing.T, address string, config ...postgres.Config) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), address, append(config, postgres.Config{})[0])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func acquire(t *testing.T, db *postgres.DB) checkpoint.Lease {
	t.Helper()
	lease, err := db.Acquire(t.Context(), "t")
	require.NoError(t, err)
	return lease
}

func put(namespace string, seq int64) checkpoint.Batch {
	return checkpoint.Batch{Edits: []checkpoint.Edit{{Namespace: namespace, From: seq, Records: []checkpoint.Record{{Seq: seq, Data: []byte("x")}}}}}
}

func records(t *testing.T, db *postgres.DB, namespace string) int {
	t.Helper()
	log, err := db.Read(t.Context(), "t", namespace, checkpoint.Span{})
	require.NoError(t, err)
	return len(log.Records)
}

func TestConformance(t *testing.T) {
	checkpointtest.Run(t, func(t *testing.T) checkpoint.Saver { return open(t, shared.Database(t)) })
}

func TestManyMigrateAtOnce(t *testing.T) {
	address := shared.Database(t)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			db, err := postgres.Open(t.Context(), address, postgres.Config{})
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	require.NoError(t, group.Wait())
}

func TestAnOlderFormatIsMigratedAndANewerRefused(t *testing.T) {
	address := shared.Database(t)
	require.NoError(t, acquire(t, open(t, address)).Commit(t.Context(), put("", 1)))

	pgtest.Exec(t, address, `DROP TABLE deepstep.server_rows, deepstep.server_events, deepstep.server_receipts; DELETE FROM deepstep.migrations WHERE number = 3`)
	_, err := postgres.Open(t.Context(), address, postgres.Config{ReadOnly: true})
	require.ErrorContains(t, err, "older format 2")
	assert.Equal(t, 1, records(t, open(t, address), ""))
	pgtest.Exec(t, address, `TABLE deepstep.server_rows`)

	pgtest.Exec(t, address, `INSERT INTO deepstep.migrations VALUES (99)`)
	_, err = postgres.Open(t.Context(), address, postgres.Config{})
	require.ErrorIs(t, err, postgres.ErrNewerFormat)
}

func TestOptionsThatLeaveTheDatabaseAlone(t *testing.T) {
	address := shared.Database(t)
	for _, config := range []postgres.Config{{MustExist: true}, {ReadOnly: true}} {
		_, err := postgres.Open(t.Context(), address, config)
		require.ErrorContains(t, err, "no Deepstep tables")
	}
	require.NoError(t, acquire(t, open(t, address)).Commit(t.Context(), put("", 1)))
	reader := open(t, address, postgres.Config{ReadOnly: true})
	assert.Equal(t, 1, records(t, reader, ""))
	_, err := reader.Acquire(t.Context(), "other")
	require.ErrorContains(t, err, "read-only")
}

func TestErrorsHoldNoPassword(t *testing.T) {
	missing := strings.NewReplacer("test@", "test:hunter2@", "?", "-missing?").Replace(shared.Database(t))
	for address, want := range map[string]string{
		missing:                            "does not exist",
		"postgres://test:hunter2%@[broken": "address is not valid",
	} {
		_, err := postgres.Open(t.Context(), address, postgres.Config{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOddNames(t *testing.T) {
	db := open(t, shared.Database(t))
	var deep string
	for range 400 {
		deep += rand.Text()
	}
	require.NoError(t, acquire(t, db).Commit(t.Context(), put(deep, 1)))
	assert.Equal(t, 1, records(t, db, deep))

	_, err := db.Thread(t.Context(), "a\x00\xff")
	require.ErrorAs(t, err, new(*checkpoint.NotFoundError))
}

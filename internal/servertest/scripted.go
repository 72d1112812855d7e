package servertest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/compat/server/graphs"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

// Scripted returns a config that serves, from a new file, the graphs that LangGraph's
// clients are checked against. Starting it again is a restart.
func Scripted(t testing.TB) server.Config {
	t.Helper()
	db := Open(t, "")
	served, err := graphs.All(t.Context(), sqlitestore.New(db, store.Config{}))
	require.NoError(t, err)
	return server.Config{Graphs: served, Checkpointer: db, Tables: sqlitetables.New(db)}
}

package sqlite_test

import (
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/tables/tablestest"
	"github.com/deepstep-go/deepstep/server/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	tablestest.Run(t, func(t *testing.T) (_, _ tables.Tables) {
		path := filepath.Join(t.TempDir(), "threads.db")
		return tables.Of(sqlite.New(servertest.Open(t, path))), tables.Of(sqlite.New(servertest.Open(t, path)))
	})
}

package released

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

const testKey = "a key for tests, and no secret.."

// database is open until its test ends.
type database struct {
	saver  checkpoint.Saver
	tables server.Tables
	store  func(store.Config) *store.Store
}

func openPlain(t *testing.T, path string) database {
	db := servertest.Open(t, path)
	return database{db, sqlitetables.New(db), func(c store.Config) *store.Store { return sqlitestore.New(db, c) }}
}

func openEncrypted(t *testing.T, path string) database {
	db := openPlain(t, path)
	var err error
	db.saver, err = checkpoint.Encrypt(db.saver, []byte(testKey))
	require.NoError(t, err)
	return db
}

// scenario leaves some threads, and later goes on with them.
type scenario struct {
	name   string
	write  func(*testing.T, checkpoint.Saver)
	resume func(*testing.T, format, checkpoint.Saver)
}

var scenarios = []scenario{
	{"values", writeValues, resumeValues},
	{"forked", writeForked, resumeForked},
	{"pruned", writePruned, resumePruned},
	{"unfinished", writeUnfinished, resumeUnfinished},
	{"subgraphs", writeSubgraphs, resumeSubgraphs},
	{"agent", writeAgent, resumeAgent},
	{"sealed", writeSealed, resumeSealed},
	{"recorded", writeRecorded, resumeRecorded},
}

func checkThreads(t *testing.T, f format, saver checkpoint.Saver) {
	t.Run("history", func(t *testing.T) { checkHistory(t, f, saver) })
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) { s.resume(t, f, saver) })
	}
}

func checkDatabase(t *testing.T, f format, db database) {
	checkThreads(t, f, db.saver)
	t.Run("store", func(t *testing.T) { checkStore(t, f, db) })
	t.Run("server", func(t *testing.T) { checkServer(t, db) })
}

func importInto(t *testing.T, saver checkpoint.Saver, export []byte) []string {
	t.Helper()
	ids, err := threads.Import(t.Context(), saver, bytes.NewReader(export))
	require.NoError(t, err)
	return ids
}

func TestSQLiteFile(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) { checkDatabase(t, f, openPlain(t, f.unpack(t, sqliteFile))) })
}

func TestEncryptedFile(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		assert.Contains(t, string(f.read(t, sqliteFile)), "Lighthouses")
		assert.NotContains(t, string(f.read(t, encryptedFile)), "Lighthouses")
		checkDatabase(t, f, openEncrypted(t, f.unpack(t, encryptedFile)))
	})
}

func TestExport(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		saver := checkpoint.NewMemory()
		importInto(t, saver, f.read(t, exportFile))
		checkThreads(t, f, saver)
	})
}

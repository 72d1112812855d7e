// Package released checks that what a release stored still opens, whole, and resumes.
//
// Each folder of testdata was written by the release that introduced its format, and never
// changes. Nor do the names of the channels, nodes and effects of the graphs in these
// tests, which stand for a user's program. docs/format.md says how to add a format.
package released

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The files of a format. Those that Deepstep opens are compressed, since a database is
// mostly empty pages, and so that no tool opens one in place.
const (
	sqliteFile    = "sqlite.db.gz"
	encryptedFile = "encrypted.db.gz"
	postgresFile  = "postgres.sql.gz"
	exportFile    = "export.jsonl.gz"

	// These say what the others hold.
	historyFile    = "history.jsonl"
	channelsFile   = "channels.txt"
	trajectoryFile = "trajectory.json"
	definitionFile = "definition.json"
)

// format is the folder of one format's files.
type format string

// currentFormat is named for the user_version of a new SQLite file.
func currentFormat(t *testing.T) format {
	t.Helper()
	header, err := os.ReadFile(blankFile(t))
	require.NoError(t, err)
	return format(filepath.Join("testdata", fmt.Sprint("format", binary.BigEndian.Uint32(header[60:]))))
}

func blankFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "blank.db")
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	require.NoError(t, db.Close())
	return path
}

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	folders, err := filepath.Glob(filepath.Join("testdata", "format*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, format(folder)) })
	}
}

func (f format) read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(string(f), name))
	require.NoError(t, err, "each format needs its files: see docs/format.md")
	if filepath.Ext(name) == ".gz" {
		r, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		data, err = io.ReadAll(r)
		require.NoError(t, err)
	}
	return data
}

// unpack returns the path of a copy.
func (f format) unpack(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "copy.db")
	require.NoError(t, os.WriteFile(path, f.read(t, name), 0o600))
	return path
}

// work lists what has run, to show that finished work does not run again.
type work struct {
	mu   sync.Mutex
	done []string
}

func (w *work) did(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done = append(w.done, what)
}

func (w *work) sorted() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(slices.Values(w.done))
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

// decode keeps numbers exact.
func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// assertHolds checks that got's JSON has all of want. Its objects may have more fields,
// which a later release is free to add.
func assertHolds(t *testing.T, want string, got any) {
	t.Helper()
	wanted := decode(t, []byte(want))
	assert.Equal(t, wanted, cutTo(wanted, decode(t, encode(t, got))))
}

func cutTo(want, got any) any {
	switch got := got.(type) {
	case map[string]any:
		if want, ok := want.(map[string]any); ok {
			for key, value := range got {
				if wanted, ok := want[key]; ok {
					got[key] = cutTo(wanted, value)
				} else {
					delete(got, key)
				}
			}
		}
	case []any:
		want, _ := want.([]any)
		for i := range min(len(want), len(got)) {
			got[i] = cutTo(want[i], got[i])
		}
	}
	return got
}

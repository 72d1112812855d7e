package released

import (
	"bytes"
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/servertest"
)

const needsNewFormat = "this needs a new format, with files of its own: see docs/format.md"

func TestEachVersionThatIsWrittenHasFiles(t *testing.T) {
	f := currentFormat(t)
	require.DirExists(t, string(f), "the format has risen: write its files as docs/format.md says")

	migrations, err := filepath.Glob("../pgdb/migrations/*.sql")
	require.NoError(t, err)
	assert.Equal(t, len(migrations), bytes.Count(f.read(t, postgresFile), []byte("INSERT INTO deepstep.migrations ")), needsNewFormat)

	saver := checkpoint.NewMemory()
	var export bytes.Buffer
	require.NoError(t, threads.Export(t.Context(), saver, &export))
	version := func(data []byte) any { return servertest.At(decode(t, data), "version") }
	assert.Equal(t, version(f.read(t, exportFile)), version(export.Bytes()), needsNewFormat)
	writeRecorded(t, saver)
	assert.Equal(t, version(f.read(t, trajectoryFile)), version(encode(t, loadTrajectory(t, saver))), needsNewFormat)
}

// An edit to a released migration would reach new files only.
func TestAnOpenedFileHasTheTablesOfANewOne(t *testing.T) {
	schema := func(t *testing.T, path string) (text string) {
		db, err := sql.Open("sqlite3", path)
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT group_concat(sql, x'0a' ORDER BY name) FROM sqlite_schema`).Scan(&text))
		return text
	}
	eachFormat(t, func(t *testing.T, f format) {
		path := f.unpack(t, sqliteFile)
		require.NoError(t, servertest.Open(t, path).Close())
		assert.Equal(t, schema(t, blankFile(t)), schema(t, path), needsNewFormat)
	})
}

// A field that is added to a record fails here, since an earlier release takes it for damage.
func TestTheFilesUseEveryPartOfARecord(t *testing.T) {
	saver, used := checkpoint.NewMemory(), map[string]bool{"snapshot": false}
	for op := range journal.Inherit + 1 {
		used[fmt.Sprint("operation ", int(op))] = false
	}
	for kind := range journal.Amended + 1 {
		used[fmt.Sprint("note ", int(kind))] = false
	}
	for _, id := range importInto(t, saver, currentFormat(t).read(t, exportFile)) {
		namespaces, err := saver.Namespaces(t.Context(), id)
		require.NoError(t, err)
		for _, namespace := range namespaces {
			entries, _, err := (&journal.Reader{Saver: saver, Thread: id}).Dump(t.Context(), namespace)
			require.NoError(t, err)
			for _, e := range entries {
				if e.Note != nil {
					noteFields(used, reflect.ValueOf(e.Note))
					used[fmt.Sprint("note ", int(e.Note.Kind))] = true
					continue
				}
				noteFields(used, reflect.ValueOf(e.Checkpoint))
				used["snapshot"] = used["snapshot"] || (e.Checkpoint.Parent != 0 && e.Checkpoint.Base == 0)
				for _, change := range e.Checkpoint.Changes {
					used[fmt.Sprint("operation ", int(change.Op))] = true
				}
			}
		}
	}
	for part, isUsed := range used {
		assert.True(t, isUsed, "no stored thread has %s: %s", part, needsNewFormat)
	}
}

// noteFields records which fields of the structs in v are set.
func noteFields(used map[string]bool, v reflect.Value) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			name := v.Type().Name() + "." + field.Name
			used[name] = used[name] || !value.IsZero()
			noteFields(used, value)
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() == reflect.Struct; i++ {
			noteFields(used, v.Index(i))
		}
	default:
	}
}

//go:build integration

package released

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
)

var write = flag.Bool("write", false, "write the files of the current format, which must have none")

func TestWrite(t *testing.T) {
	if !*write {
		t.Skip("-write is not set")
	}
	folder := string(currentFormat(t))
	require.NoDirExists(t, folder, "a format's files never change: to store anything new, add a format as docs/format.md says")

	// Every database gets the same threads, so that one history describes them all.
	saver := checkpoint.NewMemory()
	for _, s := range scenarios {
		s.write(t, saver)
	}
	var export bytes.Buffer
	require.NoError(t, threads.Export(t.Context(), saver, &export))
	var lines []byte
	for _, line := range history(t, saver, importInto(t, checkpoint.NewMemory(), export.Bytes())) {
		lines = append(append(lines, encode(t, line)...), '\n')
	}
	document := describeAgent(t)
	fill := func(open func(*testing.T, string) database, place string) string {
		require.True(t, t.Run("fill", func(t *testing.T) {
			writeServer(t, func(t *testing.T) database { return open(t, place) })
			db := open(t, place)
			importInto(t, db.saver, export.Bytes())
			writeStore(t, db, document)
		}))
		return place
	}
	content := func(path string) []byte {
		require.NoFileExists(t, path+"-wal")
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return data
	}

	files := map[string][]byte{
		sqliteFile:     content(fill(openPlain, blankFile(t))),
		encryptedFile:  content(fill(openEncrypted, blankFile(t))),
		postgresFile:   dump(t, fill(openPostgres, emptyPostgres(t))),
		exportFile:     export.Bytes(),
		historyFile:    lines,
		channelsFile:   []byte(strings.Join(builtInChannels(t), "\n") + "\n"),
		trajectoryFile: indented(t, loadTrajectory(t, saver)),
		definitionFile: indented(t, document),
	}
	require.NoError(t, os.MkdirAll(folder, 0o755))
	for name, data := range files {
		if filepath.Ext(name) == ".gz" {
			data = compress(t, data)
		}
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o644))
	}
}

// dump returns plain SQL, without psql's commands or the settings of one version of PostgreSQL.
func dump(t *testing.T, address string) []byte {
	cmd := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", address)
	cmd.Stderr = t.Output()
	script, err := cmd.Output()
	require.NoError(t, err, "pg_dump must be on PATH")
	return regexp.MustCompile(`(?m)^(\\|SET \w+ = ).*\n`).ReplaceAll(script, nil)
}

func indented(t *testing.T, value any) []byte {
	data, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return append(data, '\n')
}

func compress(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

func TestThreadsOfAnotherProgram(t *testing.T) {
	w := newWorld(t, nil)
	path := filepath.Join(w.home, "own.db")
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	draft := state.Value[string]("draft")
	g := graph.New[struct{}](draft)
	g.AddNode("ask", func(ctx context.Context, _ struct{}) (graph.Command, error) {
		_, err := graph.Interrupt[bool](ctx, "Publish?")
		return graph.Command{}, err
	})
	g.AddEdge(graph.Start, "ask")
	app, err := g.Compile(graph.Config{Checkpointer: db})
	require.NoError(t, err)
	_, err = app.Invoke(t.Context(), graph.Update(draft.Write("v1")), graph.Thread("t"), graph.Metadata(object{"user": "ann", "n": 7}))
	require.NoError(t, err)
	require.NoError(t, db.Close())

	assert.Regexp(t, `(?s)draft:\n  "v1".*ask: paused.*"Publish\?"`, w.run(0, "threads", "show", "t", "--db", path))
	assert.Len(t, lines(t, w.run(0, "threads", "list", "--db", path, "--json", "--status", "interrupted", "--metadata", "user=ann", "--metadata", "n=7")), 1)
	assert.Equal(t, "No threads.\n", w.run(0, "threads", "list", "--db", path, "--metadata", "user=bob"))
	w.refuses(1, "not made by `deepstep run`", "resume", "t", "--db", path)
	w.refuses(1, "not made by `deepstep run`", "run", "--thread", "t", "--db", path, "hi")
}

func TestUpkeep(t *testing.T) {
	w := newWorld(t, report)
	w.run(3, "run", "--thread", "t", "--approve", "write_file", "report")
	history := lines(t, w.run(0, "threads", "history", "t", "--json"))
	assert.Greater(t, len(history), 2)
	assert.NotContains(t, history[0], "values")
	assert.Contains(t, w.run(0, "threads", "prune", "--all", "--older-than", "1d"), "dropped 0")
	w.run(0, "threads", "prune", "t", "--keep", "1")
	assert.Equal(t, 2, strings.Count(w.run(0, "threads", "history", "t"), "\n"))

	backup := filepath.Join(w.home, "backup.db")
	w.run(0, "threads", "backup", backup)
	export := w.put("t.jsonl", w.run(0, "threads", "export"))
	w.run(0, "threads", "delete", "t")
	w.refuses(1, "does not exist", "resume", "t")
	w.run(0, "resume", "t", "--db", backup, "--decision", "approve")

	key := w.put("key", strings.Repeat("ab", 32)+"\n")
	w.run(0, "threads", "import", export, "--key-file", key)
	w.refuses(1, "delete it first", "threads", "import", export, "--key-file", key)
	w.refuses(1, "--key-file", "threads", "show", "t")
	w.refuses(1, "--key-file", "run", "--thread", "t", "again")
	w.env = append(w.env, "DEEPSTEP_KEY="+w.file("key"))
	w.run(0, "resume", "t", "--decision", "approve")
}

func TestImportCreatesADatabaseOnlyForAThread(t *testing.T) {
	w := newWorld(t, report)
	w.run(0, "run", "--thread", "t", "again")
	export, db := w.run(0, "threads", "export"), filepath.Join(w.home, "new.db")
	w.refuses(1, "export again", "threads", "import", "--db", db, w.put("half", export[:len(export)/2]))
	w.refuses(1, "not the header", "threads", "import", "--db", db, w.put("other", "{}\n"))
	assert.NoFileExists(t, db)
	assert.Equal(t, "Imported t.\n", w.run(0, "threads", "import", "--db", db, w.put("marked", "\ufeff"+export)))
	assert.Equal(t, "idle", w.status("t", "--db", db))
}

func TestCtrlCStopsAnImportThatWaitsForInput(t *testing.T) {
	w := newWorld(t, nil)
	p := w.command("threads", "import", "-")
	in, err := p.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	// This is more than a pipe holds, so the command is reading by the time it returns.
	_, err = in.Write([]byte(strings.Repeat(" ", 1<<20)))
	require.NoError(t, err)
	require.NoError(t, p.Process.Signal(os.Interrupt))
	assert.Equal(t, "deepstep: stopped\n", p.exits(1).err.String())
}

func TestKeyFilesAsEditorsSaveThem(t *testing.T) {
	w := newWorld(t, report)
	key := strings.Repeat("ab", 32)
	w.run(0, "run", "--thread", "t", "--key-file", w.put("key", key), "again")
	for name, text := range map[string]string{
		"upper": strings.ToUpper(key) + "\r\n",
		"bom":   "\ufeff" + key + "\r\n",
		"utf16": "\xff\xfe" + strings.Repeat("a\x00b\x00", 32) + "\r\x00\n\x00",
	} {
		assert.Equal(t, "idle", w.status("t", "--key-file", w.put(name, text)))
	}
}

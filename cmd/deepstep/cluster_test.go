//go:build integration

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/pgtest"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/internal/temporaltest"
)

// newPostgres returns the address of an empty database, with a password that it ignores.
func newPostgres(t *testing.T) string {
	pg, err := pgtest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pg.Close()) })
	return strings.Replace(pg.Database(t), "@", ":hunter2@", 1)
}

func TestClusterAThreadMovesFromSQLiteToPostgres(t *testing.T) {
	w := newWorld(t, report)
	db := "--db=" + newPostgres(t)
	w.refuses(1, "no Deepstep tables", "threads", "list", db)
	w.run(3, "run", "--thread", "t", "--dir", w.project, "--approve", "write_file", "report")
	w.run(0, "threads", "import", w.put("t.jsonl", w.run(0, "threads", "export")), db)
	assert.Equal(t, w.run(0, "threads", "history", "t", "--json"), w.run(0, "threads", "history", "t", "--json", db))
	assert.Contains(t, w.run(0, "resume", "t", "--decision", "approve", db), "All done.")
	assert.Contains(t, w.file("out.txt"), "one\n")

	paused := w.command("run", "--thread", "t", "again", db).exits(3)
	hint := paused.out.String() + paused.err.String()
	assert.Contains(t, hint, "postgres://test@127.0.0.1:")
	assert.NotContains(t, hint+w.run(0, "threads", "export", db), "hunter2")
	w.run(0, "threads", "prune", "t", "--keep", "1", db)
	w.run(0, "resume", "t", "--decision", "approve", db)
	w.refuses(2, "pg_dump", "threads", "backup", "copy.db", db)
	w.run(0, "threads", "delete", "t", db)
	assert.Equal(t, "No threads.\n", w.run(0, "threads", "list", db))
}

func TestClusterAWorkerExecutesAServersRuns(t *testing.T) {
	w := newWorld(t, report)
	dev, err := temporaltest.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dev.Stop()) })
	defer dev.Client().Close()
	w.env = append(w.env, "DEEPSTEP_KEY="+strings.Repeat("ab", 32))
	flags := []string{"--temporal", dev.FrontendHostPort(), "--task-queue", "gpu", "--db", newPostgres(t), "--dir", w.project, "--approve", "write_file"}
	worker := w.command(append([]string{"worker", "--slots", "1"}, flags...)...)
	require.NoError(t, worker.Start())
	s := w.serve(flags...)

	thread := s.Thread()
	assert.NotEmpty(t, servertest.At(s.OK("POST "+thread+"/runs/wait", servertest.Say("again")), "__interrupt__"))
	assert.Equal(t, "Done again.", answerIn(s.OK("POST "+thread+"/runs/wait", servertest.Approve())))
	assert.Equal(t, "again", w.file("again.txt"))

	require.NoError(t, worker.Process.Signal(os.Interrupt))
	assert.Contains(t, worker.exits(0).out.String(), `"gpu"`)
	s.stop(os.Interrupt).exits(0)
}

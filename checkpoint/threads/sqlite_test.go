//go:build cgo

package threads_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

// inFile runs fn on a database, and returns the size of its file once it is closed.
func inFile(t *testing.T, path string, fn func(*sqlite.DB)) int64 {
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	defer db.Close()
	fn(db)
	require.NoError(t, db.Close())
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Size()
}

func TestRoundTripThroughSQLite(t *testing.T) {
	t.Parallel()
	var file []byte
	inFile(t, filepath.Join(t.TempDir(), "first.db"), func(db *sqlite.DB) {
		pause(t, db, "t")
		file = export(t, db)
	})
	memory := imported(t, file)
	inFile(t, filepath.Join(t.TempDir(), "second.db"), func(db *sqlite.DB) {
		_, err := threads.Import(ctx, db, bytes.NewReader(export(t, memory)))
		require.NoError(t, err)
		assert.Equal(t, file, export(t, db))
		finish(t, db, "t")
	})
	finish(t, memory, "t")
}

// chat adds a message of 1 KB in each of 500 steps, and then asks a question.
func chat(t *testing.T, saver checkpoint.Saver) *graph.App[world] {
	g := graph.New[world](notes, files, doc, messages, seed, tick, until)
	g.AddNode("talk", func(ctx context.Context, w world) (graph.Command, error) {
		if len(w.Messages) == 500 {
			return ask(ctx, desk{})
		}
		return graph.Update(messages.Write([]model.Message{model.User(prose(uint64(len(w.Messages)), 1000))})).Goto("talk"), nil
	})
	return compile(t, g, graph.Config{Checkpointer: saver}, "talk")
}

func TestFileGrowsWithChangeAndShrinksWithPruning(t *testing.T) {
	t.Parallel()
	path, large := filepath.Join(t.TempDir(), "t.db"), prose(1000, 1_000_000)
	var middle time.Time
	full := inFile(t, path, func(db *sqlite.DB) {
		_, err := chat(t, db).Invoke(ctx, graph.Update(doc.Write(large)), graph.Thread("t"))
		require.NoError(t, err)
		view, err := threads.Inspect(ctx, db, state.Ref{Thread: "t", Checkpoint: "250"})
		require.NoError(t, err)
		middle = view.Created
	})
	byAge := inFile(t, path, func(db *sqlite.DB) { assert.Equal(t, 249, prune(t, db, threads.Keep{Since: middle}).Checkpoints) })
	byCount := inFile(t, path, func(db *sqlite.DB) { assert.Equal(t, 243, prune(t, db, threads.Keep{Last: 10}).Checkpoints) })
	inFile(t, path, func(db *sqlite.DB) {
		result, err := chat(t, db).Resume(ctx, "t", graph.Answer("yes"))
		require.NoError(t, err)
		assert.True(t, result.State.Doc == large)
		require.Len(t, result.State.Messages, 500)
		for i, message := range result.State.Messages {
			require.Equal(t, prose(uint64(i), 1000), message.Text())
		}
		_, err = chat(t, db).UpdateState(ctx, "t", graph.Update(doc.Write("")))
		require.NoError(t, err)
	})
	replaced := inFile(t, path, func(db *sqlite.DB) { prune(t, db, threads.Keep{Last: 1}) })

	t.Logf("bytes on disk: %d, then %d by age, %d by count, and %d without the large field", full, byAge, byCount, replaced)
	assert.Less(t, full, int64(1_900_000), "the content is 1.5 MB; full copies would take 625 MB")
	assert.Less(t, byAge, full)
	assert.Less(t, byCount, byAge)
	assert.Less(t, replaced, byCount-950_000)
}

// readings returns, by name, each way to read thread t as JSON or else its error.
func readings(t *testing.T, saver checkpoint.Saver, refs []state.Ref) (map[string]string, map[string]error) {
	app, results, errs := review(t, saver), map[string]string{}, map[string]error{}
	read := func(name string) func(any, error) {
		return func(result any, err error) {
			if err != nil {
				errs[name] = err
			} else {
				results[name] = toJSON(t, result)
			}
		}
	}
	read("state")(app.State(ctx, "t", graph.Subgraphs()))
	for _, ref := range refs {
		read(fmt.Sprint("inspect ", ref))(threads.Inspect(ctx, saver, ref))
		if ref.Checkpoint = ""; results[ref.Namespace] == "" {
			read("history " + ref.Namespace)(collect(app.History(ctx, "t", graph.At(ref))))
		}
	}
	read("resume")(app.Resume(ctx, "t", graph.Answer("yes")))
	return results, errs
}

func TestEachDamagedRowIsNoticed(t *testing.T) {
	t.Parallel()
	source := checkpoint.NewMemory()
	pause(t, source, "t")
	_, err := review(t, source).UpdateState(ctx, "t", note("edited"))
	require.NoError(t, err)
	whole := export(t, source)
	prune(t, source, threads.Keep{Last: 1})
	for name, file := range map[string][]byte{"whole": whole, "pruned": export(t, source)} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "t.db")
			inFile(t, path, func(db *sqlite.DB) { damageEachRow(t, db, path, file) })
		})
	}
}

func damageEachRow(t *testing.T, db *sqlite.DB, path string, file []byte) {
	raw, err := sql.Open("sqlite3", path+"?_sync=0")
	require.NoError(t, err)
	defer raw.Close()
	pause(t, db, "other")
	other := history(t, db, state.Ref{Thread: "other"})

	sound := imported(t, file)
	var refs []state.Ref
	statements := []string{`DELETE FROM threads WHERE id = 't'`, `UPDATE threads SET metadata = '{' WHERE id = 't'`}
	for _, log := range logs(t, sound) {
		for _, view := range history(t, sound, state.Ref{Thread: "t", Namespace: log.Namespace}) {
			refs = append(refs, view.Ref)
		}
		own := fmt.Sprintf(` WHERE thread = 't' AND namespace = '%s'`, log.Namespace)
		for _, change := range []string{
			`DELETE FROM logs`, `UPDATE logs SET last = last - 1`, `UPDATE logs SET last = 0`, `UPDATE logs SET last = 1 << 62`,
			`UPDATE logs SET base = last + 1`, `UPDATE logs SET next_log = 'x'`,
		} {
			statements = append(statements, change+own)
		}
		for _, record := range log.Records {
			for _, change := range []string{
				`DELETE FROM records`,
				`UPDATE records SET data = substr(data, 1, length(data) - 1)`,
				`UPDATE records SET data = unhex(hex(substr(data, 1, 12)) || 'C1' || hex(substr(data, 14)))`,
				`UPDATE records SET data = (SELECT data FROM records ORDER BY key LIMIT 1)`,
			} {
				statements = append(statements, fmt.Sprintf(`%s WHERE key = (SELECT id << 28 | %d FROM logs%s)`, change, record.Seq, own))
			}
		}
	}
	want, errs := readings(t, sound, refs)
	require.Empty(t, errs)

	for _, statement := range statements {
		_, err := threads.Import(ctx, db, bytes.NewReader(file))
		require.NoError(t, err)
		_, err = raw.Exec(statement)
		require.NoError(t, err)

		if out := new(bytes.Buffer); threads.Export(ctx, db, out, "t") == nil {
			require.Equal(t, file, out.Bytes(), statement) // an export has no use for a log's base
		}
		results, errs := readings(t, db, refs)
		require.NotEmpty(t, errs, statement)
		for name, err := range errs {
			require.ErrorContains(t, err, `thread "t" is damaged`, "%s after %s", name, statement)
		}
		for name, result := range results {
			require.Equal(t, want[name], result, "%s after %s", name, statement)
		}
		require.Equal(t, other, history(t, db, state.Ref{Thread: "other"}), statement)
		require.NoError(t, threads.Delete(ctx, db, "t"), statement)
	}
	finish(t, db, "other")
	t.Logf("%d kinds of damage", len(statements))
}

package threads_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"iter"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// TestMain makes the property test repeatable. Set RAPID_SEED to vary it, and pass
// -rapid.checks to lengthen it.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.checks", "6")
	goleak.VerifyTestMain(m)
}

var (
	ctx  = context.Background()
	root = state.Ref{Thread: "t"}

	notes = state.Reduce("notes", reducers.Append[string]())
	files = state.Reduce("files", reducers.Patch[string]())
	doc   = state.Value[string]("doc")
)

type desk struct {
	Notes []string          `json:"notes"`
	Files state.Map[string] `json:"files"`
	Doc   string            `json:"doc"`
}

type deskNode = func(context.Context, desk) (graph.Command, error)

func note(text string) graph.Command { return graph.Update(notes.Write([]string{text})) }

func does(cmd graph.Command) deskNode {
	return func(context.Context, desk) (graph.Command, error) { return cmd, nil }
}

func ask(ctx context.Context, _ desk) (graph.Command, error) {
	answer, err := graph.Interrupt[string](ctx, "Publish?")
	return note(answer), err
}

func newDesk() *graph.StateGraph[desk] { return graph.New[desk](notes, files, doc) }

// compile joins the named nodes in a line from Start.
func compile[S any](t require.TestingT, g *graph.StateGraph[S], config graph.Config, line ...string) *graph.App[S] {
	from := graph.Start
	for _, name := range line {
		g.AddEdge(from, name)
		from = name
	}
	app, err := g.Compile(config)
	require.NoError(t, err)
	return app
}

// review drafts and revises, and then runs lint beside a subgraph that asks a question.
func review(t require.TestingT, saver checkpoint.Saver) *graph.App[desk] {
	child := newDesk()
	child.AddNode("read", does(note("read")))
	child.AddNode("ask", ask)

	g := newDesk()
	g.AddNode("draft", does(graph.Update(doc.Write(prose(1, 400)), files.Write(map[string]*string{"a": new("1"), "b": new("2"), "c": new("3")}))))
	g.AddNode("revise", does(graph.Update(doc.Write(prose(1, 400)+"!"), files.Write(map[string]*string{"a": nil, "b": new("two")}))))
	g.AddNode("lint", does(note("linted")))
	g.AddSubgraph("approve", compile(t, child, graph.Config{}, "read", "ask"))
	g.AddEdge("revise", "lint")
	return compile(t, g, graph.Config{Name: "review", Checkpointer: saver}, "draft", "revise", "approve")
}

// pause runs review on a new thread, up to its question.
func pause(t require.TestingT, saver checkpoint.Saver, id string) {
	result, err := review(t, saver).Invoke(ctx, note("hello"), graph.Thread(id), graph.Metadata(map[string]any{"user": "ada"}))
	require.NoError(t, err)
	require.True(t, result.Paused)
}

// finish answers the question, and checks the result.
func finish(t require.TestingT, saver checkpoint.Saver, id string) {
	result, err := review(t, saver).Resume(ctx, id, graph.Answer("yes"))
	require.NoError(t, err)
	require.Equal(t, []string{"hello", "read", "yes", "linted"}, result.State.Notes)
	require.Equal(t, prose(1, 400)+"!", result.State.Doc)
	require.JSONEq(t, `{"b":"two","c":"3"}`, toJSON(t, result.State.Files))
}

func toJSON(t require.TestingT, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func export(t require.TestingT, saver checkpoint.Saver, ids ...string) []byte {
	var out bytes.Buffer
	require.NoError(t, threads.Export(ctx, saver, &out, ids...))
	return out.Bytes()
}

func imported(t require.TestingT, file []byte) *checkpoint.Memory {
	saver := checkpoint.NewMemory()
	_, err := threads.Import(ctx, saver, bytes.NewReader(file))
	require.NoError(t, err)
	return saver
}

func collect[T any](seq iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range seq {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func history(t require.TestingT, saver checkpoint.Saver, ref state.Ref) []threads.View {
	views, err := collect(threads.History(ctx, saver, ref))
	require.NoError(t, err)
	return views
}

func namespaces(t require.TestingT, saver checkpoint.Saver) []string {
	names, err := saver.Namespaces(ctx, "t")
	require.NoError(t, err)
	return names
}

func prune(t require.TestingT, saver checkpoint.Saver, keep threads.Keep) threads.Pruned {
	pruned, err := threads.Prune(ctx, saver, "t", keep)
	require.NoError(t, err)
	require.LessOrEqual(t, pruned.BytesAfter, pruned.BytesBefore)
	return pruned
}

func TestInspect(t *testing.T) {
	saver := checkpoint.NewMemory()
	pause(t, saver, "t")
	snapshot, err := review(t, saver).State(ctx, "t")
	require.NoError(t, err)

	view, err := threads.Inspect(ctx, saver, root)
	require.NoError(t, err)
	assert.Equal(t, snapshot.Ref, view.Ref)
	assert.Equal(t, snapshot.Parent, view.Parent)
	assert.Equal(t, snapshot.Metadata, view.Metadata)
	assert.Equal(t, snapshot.Interrupts, view.Interrupts)
	assert.Equal(t, []string{"approve"}, view.Next)
	assert.True(t, view.Paused)
	assert.JSONEq(t, `["hello"]`, string(view.Values["notes"]))
	assert.Equal(t, []threads.Change{{Channel: "doc"}, {Channel: "files", Keys: []string{"a", "b"}}}, view.Changed)
	approve, lint := snapshot.Tasks[0], snapshot.Tasks[1]
	assert.Equal(t, []threads.Task{
		{ID: approve.ID, Name: "approve", Interrupts: approve.Interrupts, Children: approve.Children},
		{ID: lint.ID, Name: "lint", Done: true},
	}, view.Tasks)
	assert.Equal(t, []threads.Update{{Kind: "result", Task: lint.ID, Channel: "notes", Value: []byte(`["linted"]`)}}, view.Unapplied)

	child, err := threads.Inspect(ctx, saver, approve.Children[0])
	require.NoError(t, err)
	assert.JSONEq(t, `["hello","read"]`, string(child.Values["notes"]))
	assert.Equal(t, []threads.Update{{Kind: "owed", Channel: "notes", Value: []byte(`["read"]`)}}, child.Unapplied)

	views := history(t, saver, root)
	require.Len(t, views, 4)
	for i, view := range views {
		alone, err := threads.Inspect(ctx, saver, view.Ref)
		require.NoError(t, err)
		assert.Equal(t, alone, view)
		assert.Equal(t, views[i:], history(t, saver, view.Ref))
	}
	for _, err := range threads.History(ctx, saver, root) {
		require.NoError(t, err)
		break
	}

	for _, ref := range []state.Ref{{Thread: "t", Checkpoint: "99"}, {Thread: "t", Checkpoint: "x"}, {Thread: "t", Namespace: "x"}} {
		_, err = threads.Inspect(ctx, saver, ref)
		assert.ErrorIs(t, err, checkpoint.ErrNoCheckpoint)
	}
}

func TestInspectFailedTask(t *testing.T) {
	saver := checkpoint.NewMemory()
	g := newDesk()
	worker := graph.AddWorker(g, "work", func(ctx context.Context, _ int) (graph.Command, error) {
		_ = graph.Keep(ctx, "outer", func(ctx context.Context) error {
			return graph.Keep(ctx, "inner", func(ctx context.Context) error { return graph.Write(ctx, doc.Write("kept")) })
		})
		_ = graph.KeepPartial(ctx, notes.Overwrite([]string{"half"}))
		return graph.Command{}, assert.AnError
	})
	g.AddNode("send", does(worker.Send(7)))
	_, err := compile(t, g, graph.Config{Checkpointer: saver}, "send").Invoke(ctx, graph.Command{}, graph.Thread("t"))
	require.ErrorIs(t, err, assert.AnError)

	view, err := threads.Inspect(ctx, saver, root)
	require.NoError(t, err)
	task := view.Tasks[0]
	assert.Contains(t, task.Error, assert.AnError.Error())
	assert.JSONEq(t, "7", string(task.Input))
	assert.Equal(t, []threads.Update{
		{Kind: "kept", Task: task.ID, Channel: "doc", Value: []byte(`"kept"`)},
		{Kind: "partial", Task: task.ID, Channel: "notes", Value: []byte(`["half"]`), Overwrite: true},
	}, view.Unapplied)
}

func TestUnknownAndBusyThreads(t *testing.T) {
	saver := checkpoint.NewMemory()
	pause(t, saver, "t")
	writers := map[string]func(id string) error{
		"delete": func(id string) error { return threads.Delete(ctx, saver, id) },
		"export": func(id string) error { return threads.Export(ctx, saver, new(bytes.Buffer), id) },
		"prune": func(id string) error {
			_, err := threads.Prune(ctx, saver, id, threads.Keep{Last: 1})
			return err
		},
	}
	lease, err := saver.Acquire(ctx, "t")
	require.NoError(t, err)
	for name, call := range writers {
		assert.ErrorAs(t, call("unknown"), new(*checkpoint.NotFoundError), name)
		assert.ErrorAs(t, call("t"), new(*checkpoint.BusyError), name)
	}
	assert.Len(t, history(t, saver, root), 4, "reading needs no lease")
	require.NoError(t, lease.Release(ctx, ""))

	require.NoError(t, threads.Delete(ctx, saver, "t"))
	_, err = threads.Inspect(ctx, saver, root)
	assert.ErrorAs(t, err, new(*checkpoint.NotFoundError))
}

func TestCyclicAndDeepValuesAreRefused(t *testing.T) {
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	var deep any
	for range 2000 {
		deep = []any{deep}
	}
	value := state.Value[any]("value")
	for name, bad := range map[string]any{"cyclic": cyclic, "deep": deep} {
		t.Run(name, func(t *testing.T) {
			saver, written := checkpoint.NewMemory(), bad
			g := graph.New[desk](notes, files, doc, value)
			g.AddNode("write", func(context.Context, desk) (graph.Command, error) { return graph.Update(value.Write(written)), nil })
			app := compile(t, g, graph.Config{Checkpointer: saver}, "write")

			_, err := app.Invoke(ctx, note("hello"), graph.Thread("t"))
			require.ErrorContains(t, err, "or cyclic")
			_, err = app.Invoke(ctx, graph.Update(value.Write(bad)), graph.Thread("t"))
			require.ErrorContains(t, err, "or cyclic")
			_, err = app.UpdateState(ctx, "t", graph.Update(value.Write(bad)))
			require.ErrorContains(t, err, "or cyclic")

			assert.JSONEq(t, `{"notes":["hello"]}`, toJSON(t, history(t, saver, root)[0].Values))
			written = "fine"
			_, err = app.Resume(ctx, "t")
			require.NoError(t, err)
		})
	}
}

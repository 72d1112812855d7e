package threads_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

func single(t require.TestingT, config graph.Config, node deskNode) *graph.App[desk] {
	g := newDesk()
	g.AddNode("node", node)
	return compile(t, g, config, "node")
}

func around(t require.TestingT, config graph.Config, child graph.Runnable) *graph.App[desk] {
	g := newDesk()
	g.AddSubgraph("child", child)
	return compile(t, g, config, "child")
}

func invoke(t require.TestingT, app *graph.App[desk], input graph.Command, opts ...graph.Option) graph.Result[desk] {
	result, err := app.Invoke(ctx, input, append(opts, graph.Thread("t"))...)
	require.NoError(t, err)
	return result
}

func TestPruneKeepsTheThreadAsItWas(t *testing.T) {
	saver := checkpoint.NewMemory()
	pause(t, saver, "t")
	thread, err := saver.Thread(ctx, "t")
	require.NoError(t, err)
	before := history(t, saver, root)

	for _, keep := range []threads.Keep{{}, {Last: -1}} {
		_, err := threads.Prune(ctx, saver, "t", keep)
		require.ErrorContains(t, err, "what to keep")
	}
	assert.Equal(t, 5, prune(t, saver, threads.Keep{Last: 1}).Checkpoints)

	want := before[0]
	want.Parent, want.Changed = state.Ref{}, []threads.Change{{Channel: "doc"}, {Channel: "files", Keys: []string{"b", "c"}}, {Channel: "notes"}}
	assert.Equal(t, []threads.View{want}, history(t, saver, root))
	after, err := saver.Thread(ctx, "t")
	require.NoError(t, err)
	assert.Equal(t, thread, after)
	_, err = review(t, saver).Resume(ctx, "t", graph.At(before[1].Ref))
	require.ErrorIs(t, err, checkpoint.ErrNoCheckpoint)
	finish(t, saver, "t")

	assert.Equal(t, 1, prune(t, saver, threads.Keep{Last: 1}).Subgraphs)
	assert.Equal(t, []string{""}, namespaces(t, saver))
}

func TestPruneByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saver := checkpoint.NewMemory()
		app := single(t, graph.Config{Checkpointer: saver}, does(note("step")))
		for range 5 {
			invoke(t, app, note("input")) // three checkpoints
			time.Sleep(time.Hour)
		}
		for _, test := range []struct {
			keep threads.Keep
			left int
		}{
			{threads.Keep{Since: time.Now().Add(-3 * time.Hour), Last: 1}, 9},
			{threads.Keep{Since: time.Now().Add(-time.Hour), Last: 5}, 5},
			{threads.Keep{Since: time.Now()}, 1},
		} {
			prune(t, saver, test.keep)
			assert.Len(t, history(t, saver, root), test.left)
		}
	})
}

func TestPruneKeepsAChildWhoseParentWasUpdated(t *testing.T) {
	for _, retention := range []graph.Retention{graph.PerCall, graph.PerThread} {
		saver := checkpoint.NewMemory()
		app := around(t, graph.Config{Checkpointer: saver}, around(t, graph.Config{}, single(t, graph.Config{AsSubgraph: retention}, ask)))
		asked := invoke(t, app, note("hello").And(graph.Update(doc.Write(prose(1, 100_000))))).Interrupts
		for i := range 5 {
			_, err := app.UpdateState(ctx, "t", graph.Update(files.Write(map[string]*string{"edit": new(fmt.Sprint(i))})))
			require.NoError(t, err)
		}
		assert.Less(t, prune(t, saver, threads.Keep{Last: 1}).BytesAfter, int64(102_000), "the text is stored once")
		assert.Len(t, history(t, saver, root), 2, "the checkpoint that called the child stays")

		result, err := app.Resume(ctx, "t", graph.AnswerTo(asked[0].ID, "yes"))
		require.NoError(t, err)
		assert.Equal(t, []string{"hello", "yes"}, result.State.Notes)
	}
}

func TestPruneKeepsWhatAReplayRewindsASubgraphTo(t *testing.T) {
	saver, calls := checkpoint.NewMemory(), state.Reduce("calls", reducers.Sum[int]())
	child := graph.New[desk](notes, files, doc, calls)
	child.AddNode("count", func(ctx context.Context, _ desk) (graph.Command, error) {
		n, err := calls.Read(ctx)
		return graph.Update(calls.Write(1), doc.Write(fmt.Sprint(n))), err
	})
	app := around(t, graph.Config{Checkpointer: saver}, compile(t, child, graph.Config{AsSubgraph: graph.PerThread}, "count"))
	for range 5 {
		invoke(t, app, graph.Command{})
	}
	prune(t, saver, threads.Keep{Last: 2})
	replayed, err := app.Resume(ctx, "t", graph.At(history(t, saver, root)[1].Ref))
	require.NoError(t, err)
	assert.Equal(t, "4", replayed.State.Doc)
}

func TestPruneKeepsPendingInput(t *testing.T) {
	saver, failure := checkpoint.NewMemory(), error(nil)
	g := newDesk()
	g.AddNode("node", does(note("step")))
	g.AddRouter(graph.Start, func(context.Context, desk) (graph.Command, error) { return graph.Goto("node"), failure })
	app := compile(t, g, graph.Config{Checkpointer: saver})
	invoke(t, app, note("first"))
	failure = assert.AnError
	_, err := app.Invoke(ctx, note("second"), graph.Thread("t"))
	require.ErrorIs(t, err, failure)

	prune(t, saver, threads.Keep{Last: 1})
	head := history(t, saver, root)[0]
	assert.Equal(t, []threads.Update{{Kind: "input", Task: head.Tasks[0].ID, Channel: "notes", Value: []byte(`["second"]`)}}, head.Unapplied)
	failure = nil
	result, err := app.Resume(ctx, "t")
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "step", "second", "step"}, result.State.Notes)

	prune(t, saver, threads.Keep{Last: 3})
	oldest := history(t, saver, root)[2]
	require.Equal(t, stream.SourceInput, oldest.Metadata.Source)
	replayed, err := app.Resume(ctx, "t", graph.At(oldest.Ref))
	require.NoError(t, err)
	assert.Equal(t, result.State, replayed.State)
}

func TestPruneCopiesNothing(t *testing.T) {
	t.Run("forks", func(t *testing.T) {
		saver := checkpoint.NewMemory()
		app := single(t, graph.Config{Checkpointer: saver}, does(note("step")))
		invoke(t, app, graph.Update(doc.Write(prose(1, 100_000))))
		trunk := history(t, saver, root)[0].Ref
		for range 10 {
			invoke(t, app, note("fork"), graph.At(trunk))
		}
		assert.Less(t, prune(t, saver, threads.Keep{Last: 30}).BytesAfter, int64(105_000))
		assert.Len(t, history(t, saver, root), 30)
	})
	t.Run("a text that is shorter as its patches", func(t *testing.T) {
		saver := checkpoint.NewMemory()
		app := single(t, graph.Config{Checkpointer: saver}, func(_ context.Context, d desk) (graph.Command, error) {
			return graph.Update(doc.Write(d.Doc + d.Doc)), nil
		})
		invoke(t, app, graph.Update(doc.Write(prose(1, 300))))
		for range 9 {
			invoke(t, app, graph.Command{})
		}
		assert.Less(t, prune(t, saver, threads.Keep{Last: 1}).BytesAfter, int64(5000))
		assert.Len(t, history(t, saver, root), 1)
		assert.Equal(t, strings.Repeat(prose(1, 300), 1<<11), invoke(t, app, graph.Command{}).State.Doc)
	})
}

func TestPruneRemovesOldValues(t *testing.T) {
	saver := checkpoint.NewMemory()
	app := single(t, graph.Config{Checkpointer: saver}, does(graph.Update(doc.Write("new"))))
	invoke(t, app, graph.Update(doc.Write("obsolete")))
	require.Contains(t, string(export(t, saver)), "obsolete")
	prune(t, saver, threads.Keep{Last: 1})
	assert.NotContains(t, string(export(t, saver)), "obsolete")
}

func TestReadingDuringAPrune(t *testing.T) {
	saver := &meddling{Saver: checkpoint.NewMemory()}
	app := single(t, graph.Config{Checkpointer: saver.Saver}, does(note("step")))
	for reads := range 12 {
		for range 15 {
			invoke(t, app, graph.Command{})
		}
		saver.after, saver.meddle = reads, sync.OnceFunc(func() { prune(t, saver.Saver, threads.Keep{Last: 20}) })
		for _, err := range single(t, graph.Config{Checkpointer: saver}, does(note("step"))).History(ctx, "t") {
			require.NoError(t, err)
		}
	}
}

// meddling calls a function once so many reads have passed.
type meddling struct {
	checkpoint.Saver
	after  int
	meddle func()
}

func (m *meddling) Read(ctx context.Context, thread, namespace string, span checkpoint.Span) (checkpoint.Log, error) {
	if m.after--; m.after < 0 {
		m.meddle()
	}
	return m.Saver.Read(ctx, thread, namespace, span)
}

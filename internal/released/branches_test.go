package released

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// fork finishes a run, and then branches from its question.
func fork(t *testing.T, saver checkpoint.Saver, thread string) {
	app := askingGraph(t, graph.Config{Checkpointer: saver}, &work{})
	_, err := app.Invoke(t.Context(), mark(long), graph.Thread(thread))
	require.NoError(t, err)
	paused, err := app.State(t.Context(), thread)
	require.NoError(t, err)
	_, err = app.Resume(t.Context(), thread, graph.Answer("left"))
	require.NoError(t, err)
	result, err := app.Resume(t.Context(), thread, graph.At(paused.Ref))
	require.NoError(t, err)
	require.True(t, result.Paused)
	_, err = app.UpdateState(t.Context(), thread, mark("edited"))
	require.NoError(t, err)
}

// resumeBranches goes on with both branches of fork's thread.
func resumeBranches(t *testing.T, saver checkpoint.Saver, thread string, checkpoints ...string) {
	var w work
	app := askingGraph(t, graph.Config{Checkpointer: saver}, &w)
	var listed []string
	for snapshot, err := range app.History(t.Context(), thread) {
		require.NoError(t, err)
		listed = append(listed, snapshot.Ref.Checkpoint)
	}
	assert.Equal(t, checkpoints, listed)

	result, err := app.Resume(t.Context(), thread, graph.Answer("right"))
	require.NoError(t, err)
	assert.Equal(t, []string{long, "before", "edited", "right", "after"}, result.State.Trail)
	result, err = app.Resume(t.Context(), thread, graph.At(state.Ref{Thread: thread, Checkpoint: "4"}))
	require.NoError(t, err)
	assert.Equal(t, []string{long, "before", "left", "after"}, result.State.Trail)
	assert.Equal(t, []string{"after", "after"}, w.sorted())
}

func writeForked(t *testing.T, saver checkpoint.Saver) { fork(t, saver, "forked") }

func resumeForked(t *testing.T, _ format, saver checkpoint.Saver) {
	resumeBranches(t, saver, "forked", "7", "6", "5", "4", "3", "2", "1")
}

func writePruned(t *testing.T, saver checkpoint.Saver) {
	fork(t, saver, "pruned")
	_, err := threads.Prune(t.Context(), saver, "pruned", threads.Keep{Last: 4})
	require.NoError(t, err)
}

func resumePruned(t *testing.T, _ format, saver checkpoint.Saver) {
	resumeBranches(t, saver, "pruned", "7", "6", "5", "4")
}

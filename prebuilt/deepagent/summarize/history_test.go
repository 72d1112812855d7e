package summarize_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func directory(t testing.TB, dir string) backend.Backend {
	b, err := backend.Dir(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

func onDisk(t testing.TB, dir string) map[string]string {
	contents := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		contents["/"+path] = string(data)
		return err
	}))
	return contents
}

// failsOnce gives its first answer, and then those of inner.
func failsOnce(inner model.Model, first model.Message, err error) (m *modeltest.Model) {
	m = modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if m.Calls() == 1 {
			return first, err
		}
		return inner.Generate(ctx, req, nil)
	})
	return m
}

func TestFailedSummaryFailsTheStepAndItsRerunWritesHistoryOnce(t *testing.T) {
	for want, writer := range map[error]*modeltest.Model{
		model.ErrBusy:       failsOnce(notes(), model.Assistant("Half a"), model.ErrBusy),
		model.ErrIncomplete: failsOnce(notes(), model.Assistant(" \n"), nil),
	} {
		dir, m := t.TempDir(), replies()
		restart := at.Restarts(t, configure(directory(t, dir), summarize.Config{Model: writer}, react.Config{Model: m}))
		require.ErrorIs(t, try(t, restart(), at.Add(past(16, 2000)...)).err, want)
		require.Zero(t, m.Calls())
		before := onDisk(t, dir)
		require.Len(t, before, 1)

		at.Resume(t, restart())
		assert.Contains(t, sent(m)[0].Text(), "Notes")
		assert.Equal(t, before, onDisk(t, dir))
	}
}

func TestOuterMiddlewareMayRetryAFailedSummary(t *testing.T) {
	cfg := configure(backend.State(), summarize.Config{Model: failsOnce(notes(), model.Message{}, model.ErrBusy)}, react.Config{Model: replies()})
	cfg.Middleware = append([]react.Middleware{retry}, cfg.Middleware...)
	assert.Equal(t, "done", run(t, at.New(t, cfg), at.Add(past(16, 2000)...)).State.Answer())
}

func TestSummaryIsNotPaidForTwice(t *testing.T) {
	writer, m := notes(), failsOnce(replies(), model.Message{}, model.ErrUnreachable)
	restart := at.Restarts(t, configure(backend.State(), summarize.Config{Model: writer}, react.Config{Model: m}))
	require.ErrorIs(t, try(t, restart(), at.Add(past(16, 2000)...)).err, model.ErrUnreachable)
	paid := writer.Calls()
	result := at.Resume(t, restart())
	assert.Equal(t, paid, writer.Calls())
	assert.Equal(t, textOf(m.Requests()[0]), textOf(m.Requests()[1]))
	assert.Len(t, files(t, result.Values), 1)
}

func TestFailedHistoryWriteFailsTheStep(t *testing.T) {
	writer := notes()
	blocked := graph.Update(backend.Put(map[string]string{"/conversation_history": "a file"}))
	o := try(t, build(t, summarize.Config{Model: writer}, react.Config{Model: replies()}), at.Add(past(16, 2000)...).And(blocked))
	assert.ErrorIs(t, o.err, backend.ErrNotDir)
	assert.ErrorContains(t, o.err, "move it")
	assert.Zero(t, writer.Calls())
}

func TestModelCannotBlockTheHistory(t *testing.T) {
	tools, err := filetools.Tools(backend.State(), filetools.Config{})
	require.NoError(t, err)
	var writes []model.ToolCall
	for _, path := range []string{"conversation_history", "/conversation_history/media", "/large_tool_results", "/conversation"} {
		writes = append(writes, modeltest.Call("write_file", map[string]string{"file_path": path, "content": "notes"}))
	}
	m := replies(append([]model.Message{model.Assistant("", writes...)}, fetches(16, 2000)...)...)

	o := run(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: m, Tools: tools}), react.Say(task))

	assert.Regexp(t, "^(error: [^|]*choose another path\\|){3}tool: Wrote", strings.Join(at.Results(o.State.Messages), "|"))
	assert.Contains(t, o.steps(), "trigger:summary")
}

func TestMediaGoBesideTheHistoryUnderTheArtifactsRoot(t *testing.T) {
	dir := t.TempDir()
	b, err := backend.Composite(backend.CompositeConfig{
		Default: directory(t, dir), Routes: map[string]backend.Backend{"/.agent": backend.State()}, ArtifactsRoot: "/.agent",
	})
	require.NoError(t, err)
	messages := past(16, 2000)
	messages[0].Content = append(messages[0].Content, model.Block{Type: model.BlockImage, MIMEType: "image/png", Data: []byte("\x89PNG")})
	o := run(t, at.New(t, configure(b, summarize.Config{Model: notes()}, react.Config{Model: replies()})), at.Add(messages...))
	const image = "/conversation_history/media/0f4636c78f65.png"
	saved := files(t, o.Values)
	assert.Equal(t, "\x89PNG", saved[image], slices.Collect(maps.Keys(saved)))
	assert.Contains(t, saved[strings.TrimPrefix(o.compactions[0].Path, "/.agent")], "[image] /.agent"+image)
	assert.Empty(t, onDisk(t, dir), "nothing lands in the user's directory")
}

func TestLongHistoryGoesOnInANewFile(t *testing.T) {
	m := replies(fetches(20, 100_000)...)
	agent, err := react.New(configure(backend.State(), summarize.Config{Model: notes(), Window: 120_000}, react.Config{Model: m}))
	require.NoError(t, err)
	result, err := agent.Invoke(t.Context(), at.Add(past(1, 1)...))
	require.NoError(t, err)
	saved := files(t, result.Values)
	paths := slices.Sorted(maps.Keys(saved))
	require.Len(t, paths, 2)
	second, first := paths[0], paths[1]
	assert.Equal(t, strings.TrimSuffix(first, "md")+"2.md", second)
	assert.Contains(t, sent(m)[0].Text(), "from "+first+" to "+second)
	for n := range 15 {
		assert.Equal(t, 1, strings.Count(saved[first]+saved[second], filler(n, 100_000)), n)
	}
}

func TestParallelForksKeepSeparateHistories(t *testing.T) {
	for _, config := range []graph.Config{{}, at.Checked(graph.Config{})} {
		dir := t.TempDir()
		agreeable := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("ok"), nil })
		child, err := react.New(configure(directory(t, dir), summarize.Config{}, react.Config{Model: agreeable}))
		require.NoError(t, err)
		fork := tool.New("fork", "Fork.", func(ctx context.Context, _ at.TextArgs) (string, error) {
			result, err := child.Invoke(ctx, at.Add(past(16, 2000)...))
			return result.State.Answer(), tool.Fatal(err)
		})
		parent, err := react.New(react.Config{Model: at.OneTurn(at.Text("fork", "a"), at.Text("fork", "b")), Tools: []*tool.Tool{fork}, Graph: config})
		require.NoError(t, err)
		var opts []graph.Option
		if config.Checkpointer != nil {
			opts = append(opts, graph.Thread(at.Thread))
		}
		_, err = parent.Invoke(t.Context(), react.Say("go"), opts...)
		require.NoError(t, err)
		assert.Len(t, onDisk(t, dir), 2)
	}
}

package backend_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
)

func node(do func(context.Context) error) func(context.Context, struct{}) (graph.Command, error) {
	return func(ctx context.Context, _ struct{}) (graph.Command, error) { return graph.Command{}, do(ctx) }
}

func TestStateNeedsARun(t *testing.T) {
	assert.ErrorContains(t, backend.State().Write(t.Context(), "/a", nil), "need a running graph")
	_, err := backend.Conflicts(t.Context())
	assert.Error(t, err)
}

func TestStateKeepsTheCreationTime(t *testing.T) {
	b := backend.State()
	backendtest.InTask(t, b, func(ctx context.Context) {
		write := func() backend.File {
			require.NoError(t, b.Write(ctx, "/a", nil))
			files, err := backend.Files.Read(ctx)
			require.NoError(t, err)
			file, _ := files.Get("/a")
			return file
		}
		first, second := write(), write()
		assert.False(t, first.Created.IsZero())
		assert.Equal(t, first.Created, second.Created)
	})
}

func TestAConflictIsKeptUntilItsCopyIsDeleted(t *testing.T) {
	b := backend.State()
	var conflicts []backend.Conflict

	child := func(name string) func(context.Context) error {
		g := graph.New[struct{}](backend.Files)
		for _, step := range []string{"1", "2"} {
			g.AddNode(step, node(func(ctx context.Context) error {
				return b.Edit(ctx, "/a.md", func(old []byte) ([]byte, error) { return append(old, name+step...), nil })
			}))
		}
		g.AddEdge(graph.Start, "1")
		g.AddEdge("1", "2")
		app, err := g.Compile(graph.Config{})
		require.NoError(t, err)
		return func(ctx context.Context) error {
			_, err := app.Invoke(ctx, graph.Update(), graph.ShareState())
			return err
		}
	}

	g := graph.New[struct{}](backend.Files)
	g.AddNode("look", node(func(ctx context.Context) (err error) {
		conflicts, err = backend.Conflicts(ctx)
		return err
	}))
	for _, name := range []string{"x", "y"} {
		g.AddNode(name, node(child(name)))
		g.AddEdge(graph.Start, name)
		g.AddEdge(name, "look")
	}
	app, err := g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)

	res, err := app.Invoke(t.Context(), graph.Update(backend.Put(map[string]string{"a.md": "0", "/bin": "\xff"})), graph.Thread("t"))
	require.NoError(t, err)
	contents, err := backend.Contents(res.Values)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"/a.md": "0x1x2", "/a.conflict-1.md": "0y1y2", "/bin": "\xff"}, contents)
	require.Equal(t, []backend.Conflict{{Path: "/a.md", Copy: "/a.conflict-1.md"}}, conflicts)
	assert.Contains(t, conflicts[0].String(), "delete /a.conflict-1.md")

	resolve := backend.Files.Write(backend.Update{"/a.conflict-1.md": nil})
	res, err = app.Invoke(t.Context(), graph.Update(resolve, backend.Put(map[string]string{"/a.md": "merged"})), graph.Thread("t"))
	require.NoError(t, err)
	contents, err = backend.Contents(res.Values)
	require.NoError(t, err)
	assert.Equal(t, "mergedy1y2", contents["/a.conflict-1.md"], "the name was free again")
	assert.Len(t, conflicts, 1)
}

func BenchmarkState(b *testing.B) {
	for _, size := range []int{10, 10_000, 100_000} {
		contents := map[string]string{}
		for i := range size {
			contents[fmt.Sprint("/dir/", i)] = "text"
		}
		files := backend.State()
		for _, op := range []struct {
			name string
			call func(context.Context) error
		}{
			{"Write", func(ctx context.Context) error { return files.Write(ctx, "/dir/1", []byte("new")) }},
			{"Read", func(ctx context.Context) error { return backend.Download(ctx, files, "/dir/1")[0].Err }},
			{"ListParent", func(ctx context.Context) error { _, err := files.List(ctx, "/"); return err }},
			{"Conflicts", func(ctx context.Context) error { _, err := backend.Conflicts(ctx); return err }},
		} {
			b.Run(fmt.Sprint(op.name, "/", size), func(b *testing.B) {
				backendtest.InTask(b, files, func(ctx context.Context) {
					require.NoError(b, graph.Write(ctx, backend.Put(contents)))
					for b.Loop() {
						if err := op.call(ctx); err != nil {
							b.Fatal(err)
						}
					}
				})
			})
		}
	}
}

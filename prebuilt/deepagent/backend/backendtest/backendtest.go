// Package backendtest checks that a [backend.Backend] keeps its contract.
package backendtest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/state"
)

// Run runs the conformance suite. open returns an empty backend for each test.
// If that can execute, its commands must run in a POSIX shell that starts in the
// backend's root.
func Run(t *testing.T, open func(*testing.T) backend.Backend) {
	t.Helper()
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			b := open(t)
			InTask(t, b, func(ctx context.Context) { c.run(&fixture{T: t, ctx: ctx, b: b}) })
		})
	}
}

// InTask calls use from the only node of a graph that has b's channels, which
// is where a backend such as [backend.State] works.
func InTask(t testing.TB, b backend.Backend, use func(context.Context)) {
	t.Helper()
	var channels []state.Channel
	if b, ok := b.(interface{ Channels() []state.Channel }); ok {
		channels = b.Channels()
	}
	g := graph.New[struct{}](channels...)
	g.AddNode("test", func(ctx context.Context, _ struct{}) (graph.Command, error) {
		use(ctx)
		return graph.Command{}, nil
	})
	g.AddEdge(graph.Start, "test")
	app, err := g.Compile(graph.Config{})
	require.NoError(t, err)
	_, err = app.Invoke(t.Context(), graph.Update())
	require.NoError(t, err)
}

// fixture is one test's backend.
type fixture struct {
	*testing.T
	ctx context.Context
	b   backend.Backend
}

func (f *fixture) write(path, content string) {
	f.Helper()
	require.NoError(f, f.b.Write(f.ctx, path, []byte(content)))
}

func (f *fixture) read(path string) string {
	f.Helper()
	file := backend.Download(f.ctx, f.b, path)[0]
	require.NoError(f, file.Err)
	return string(file.Data)
}

// list returns the children of dir, with a slash after each directory.
func (f *fixture) list(dir string) []string {
	f.Helper()
	entries, err := f.b.List(f.ctx, dir)
	require.NoError(f, err)
	var paths []string
	for _, entry := range entries {
		if entry.IsDir {
			entry.Path += "/"
		}
		paths = append(paths, entry.Path)
	}
	return paths
}

func (f *fixture) resolve(path string) string {
	f.Helper()
	resolved, err := backend.Resolve(f.ctx, f.b, path)
	require.NoError(f, err)
	return resolved
}

// each tries every operation on path, and returns the errors by name.
func (f *fixture) each(ctx context.Context, path string) map[string]error {
	errs := map[string]error{}
	_, errs["List"] = f.b.List(ctx, path)
	r, err := f.b.Open(ctx, path)
	if errs["Open"] = err; err == nil {
		require.NoError(f, r.Close())
	}
	errs["Edit"] = f.b.Edit(ctx, path, appending("!"))
	if backend.CanDelete(f.b) {
		errs["Delete"] = f.b.(backend.Deleter).Delete(ctx, path)
	}
	errs["Write"] = f.b.Write(ctx, path, nil)
	return errs
}

func appending(text string) func([]byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) { return append(old, text...), nil }
}

//go:build unix

package backend_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/store"
)

type routes = map[string]backend.Backend

func compose(t *testing.T, fallback backend.Backend, r routes) backend.Backend {
	t.Helper()
	b, err := backend.Composite(backend.CompositeConfig{Default: fallback, Routes: r})
	require.NoError(t, err)
	return b
}

func inMemory(t *testing.T) backend.Backend {
	return inStore(t, store.NewMemory(store.Config{}), "files")
}

func localShell(t *testing.T) backend.Backend {
	s, err := shell.Local(t.TempDir(), shell.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// basic has only the methods that every backend must.
type basic struct{ backend.Backend }

func fill(ctx context.Context, t *testing.T, b backend.Backend, paths ...string) {
	t.Helper()
	var files []backend.Transfer
	for _, path := range paths {
		files = append(files, backend.Transfer{Path: path, Data: []byte(path)})
	}
	require.NoError(t, errors.Join(backend.Upload(ctx, b, files...)...))
}

func TestCompositeConforms(t *testing.T) {
	for name, open := range map[string]func(*testing.T) backend.Backend{
		"State": func(*testing.T) backend.Backend { return backend.State() },
		"Shell": localShell,
		"Basic": func(t *testing.T) backend.Backend { return basic{inMemory(t)} },
	} {
		t.Run(name, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.Backend { return compose(t, open(t), nil) })
		})
	}
}

func TestLongestRouteWinsByWholeSegments(t *testing.T) {
	ctx, top, mem, deep := t.Context(), inMemory(t), inMemory(t), inMemory(t)
	given := routes{"/mem/": mem, "mem/a/deep": deep}
	b := compose(t, top, given)
	clear(given)
	clear(backend.Routes(b))
	paths := []string{"/mem/a/deep/z", "/memo", "/mem/x", "/mem/a/deeper"}
	fill(ctx, t, b, paths...)

	assert.Equal(t, []string{"/memo"}, listed(ctx, t, top, "/"))
	assert.Equal(t, []string{"/a/", "/x"}, listed(ctx, t, mem, "/"))
	assert.Equal(t, []string{"/z"}, listed(ctx, t, deep, "/"))
	assert.Equal(t, []string{"/mem/", "/memo"}, listed(ctx, t, b, "/"))
	assert.Equal(t, []string{"/mem/a/deep/", "/mem/a/deeper"}, listed(ctx, t, b, "/mem/a"))
	for i, file := range backend.Download(ctx, b, paths...) {
		assert.Equal(t, backend.Transfer{Path: paths[i], Data: []byte(paths[i])}, file)
	}
	require.NoError(t, b.Edit(ctx, "/mem/x", func([]byte) ([]byte, error) { return []byte("new"), nil }))
	assert.Equal(t, "new", string(backend.Download(ctx, mem, "/x")[0].Data))
	_, err := b.Open(ctx, "/mem/none")
	assert.EqualError(t, err, "read /mem/none: file does not exist")
	for path, want := range map[string]bool{"/mem": true, `mem\**`: true, "/memo": false, "/mem*": false, "/": false, "/mem/../a": false} {
		assert.Equal(t, want, backend.Routed(b, path), path)
	}
}

func TestParentsOfRoutesAreDirectories(t *testing.T) {
	ctx, top := t.Context(), inMemory(t)
	fill(ctx, t, top, "/data/users/covered", "/file")
	b := compose(t, top, routes{"/data/users": inMemory(t), "/file/route": inMemory(t), "/only/route": inMemory(t)})

	assert.Equal(t, []string{"/data/", "/file/", "/only/"}, listed(ctx, t, b, "/"))
	assert.Equal(t, []string{"/only/route/"}, listed(ctx, t, b, "/only"))
	assert.Equal(t, []string{"/file/route/"}, listed(ctx, t, b, "/file"))
	assert.Empty(t, listed(ctx, t, b, "/data/users"))
	for _, dir := range []string{"/only", "/only/route"} {
		assert.ErrorIs(t, b.Write(ctx, dir, nil), backend.ErrIsDir)
		assert.ErrorIs(t, backend.Download(ctx, b, dir)[0].Err, backend.ErrIsDir)
	}
}

func TestDeleteReachesRoutesBelowOrIsRefusedWhole(t *testing.T) {
	ctx := t.Context()
	b := compose(t, inMemory(t), routes{"/a/b/route": openDir(t, t.TempDir()), "/kept/route": basic{inMemory(t)}})
	fill(ctx, t, b, "/a/own", "/a/b/route/dir/file", "/kept/own")
	deleter := b.(backend.Deleter)

	require.NoError(t, deleter.Delete(ctx, "/a"))
	assert.Equal(t, []string{"/a/b/"}, listed(ctx, t, b, "/a"))
	assert.Empty(t, listed(ctx, t, b, "/a/b/route"))
	for _, dir := range []string{"/a/b", "/a/b/route"} {
		fill(ctx, t, b, "/a/b/route/file")
		require.NoError(t, deleter.Delete(ctx, dir))
		assert.Empty(t, listed(ctx, t, b, "/a/b/route"))
	}

	assert.ErrorIs(t, deleter.Delete(ctx, "/kept"), fs.ErrPermission)
	assert.Equal(t, []string{"/kept/own", "/kept/route/"}, listed(ctx, t, b, "/kept"))
}

func TestCompositeHasOnlyTheAbilitiesOfItsParts(t *testing.T) {
	plain := basic{inMemory(t)}
	routedShell := compose(t, plain, routes{"/sh": localShell(t)})
	assert.False(t, backend.CanExecute(routedShell))
	_, err := routedShell.(backend.Executor).Execute(t.Context(), "true", 0)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.True(t, backend.CanExecute(compose(t, compose(t, localShell(t), nil), nil)))
	assert.True(t, backend.CanDelete(routedShell))
	assert.False(t, backend.CanDelete(compose(t, plain, nil)))
}

func TestNestedCompositesAreOneTree(t *testing.T) {
	inner, err := backend.Composite(backend.CompositeConfig{
		Default: inMemory(t), Routes: routes{"/state": backend.State(), "/a/covered": inMemory(t)}, ArtifactsRoot: "state/",
	})
	require.NoError(t, err)
	b := compose(t, inner, routes{"/a": compose(t, inMemory(t), routes{"/b": inMemory(t)})})

	assert.Equal(t, []string{"/a", "/a/b", "/state"}, slices.Sorted(maps.Keys(backend.Routes(b))))
	assert.Equal(t, "/state", backend.ArtifactsRoot(b))
	assert.Equal(t, "/", backend.ArtifactsRoot(backend.State()))
	backendtest.InTask(t, b, func(ctx context.Context) {
		fill(ctx, t, b, "/state/file")
		assert.Equal(t, []string{"/file"}, listed(ctx, t, backend.State(), "/"))
	})
}

func TestCompositeRanksWithinEachPart(t *testing.T) {
	b := compose(t, openDir(t, t.TempDir()), routes{"/m": inMemory(t)})
	var entries []backend.Entry
	for i, path := range []string{"/a", "/m/a", "/m/b", "/z"} {
		entries = append(entries, backend.Entry{Path: path, Updated: time.Unix(int64(i), 0)})
	}
	want := []backend.Entry{entries[0], entries[3], entries[2], entries[1]}
	slices.SortStableFunc(entries, b.(backend.Ranker).Rank)
	assert.Equal(t, want, entries)
}

func TestResolveFollowsLinksThroughRoutes(t *testing.T) {
	root := t.TempDir()
	for link, target := range map[string]string{"link": "real", "out": t.TempDir(), "covered": "route/a"} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	b := compose(t, openDir(t, root), routes{"/route": openDir(t, root)})

	resolved, err := backend.Resolve(t.Context(), b, "/route/link/new/file")
	require.NoError(t, err)
	assert.Equal(t, "/route/real/new/file", resolved)
	for _, path := range []string{"/route/out/a", "/covered"} {
		_, err = backend.Resolve(t.Context(), b, path)
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.ErrorContains(t, err, path)
	}
}

func TestCompositeRefusesBadSettings(t *testing.T) {
	part := inMemory(t)
	for want, cfg := range map[string]backend.CompositeConfig{
		"Default is nil": {},
		"ArtifactsRoot":  {Default: part, ArtifactsRoot: "../a"},
		"invalid path":   {Default: part, Routes: routes{"~/a": part}},
		"is the root":    {Default: part, Routes: routes{"/": part}},
		"nil backend":    {Default: part, Routes: routes{"/a": nil}},
		"in two ways":    {Default: part, Routes: routes{"/a": part, "/a/": part}},
		"both use State": {Default: backend.State(), Routes: routes{"/a": backend.State()}},
	} {
		_, err := backend.Composite(cfg)
		assert.ErrorContains(t, err, want)
	}
}

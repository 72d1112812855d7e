package backend_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

func inStore(t testing.TB, s *store.Store, namespace ...string) backend.Backend {
	b, err := backend.Store(backend.StoreConfig{Store: s, Namespace: func(context.Context) ([]string, error) { return namespace, nil }})
	require.NoError(t, err)
	return b
}

func listed(ctx context.Context, t *testing.T, b backend.Backend, dir string) (paths []string) {
	t.Helper()
	entries, err := b.List(ctx, dir)
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.IsDir {
			entry.Path += "/"
		}
		paths = append(paths, entry.Path)
	}
	return paths
}

func TestStoreConforms(t *testing.T) {
	backendtest.Run(t, func(t *testing.T) backend.Backend {
		db, err := sqlite.Open(filepath.Join(t.TempDir(), "store.db"), sqlite.Config{})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return inStore(t, sqlitestore.New(db, store.Config{}), "files")
	})
}

func TestStoreKeepsOneItemPerPathAndNamespacesApart(t *testing.T) {
	ctx, s := t.Context(), store.NewMemory(store.Config{})
	team, member := inStore(t, s, "a.b"), inStore(t, s, "a.b", "-_@+:~")
	require.NoError(t, team.Write(ctx, "dir/team", []byte("\xff")))
	require.NoError(t, member.Write(ctx, "/member", nil))

	assert.Equal(t, []string{"/dir/"}, listed(ctx, t, team, "/"))
	assert.Equal(t, []string{"/member"}, listed(ctx, t, member, "/"))
	assert.Empty(t, listed(ctx, t, inStore(t, s, "a", "b"), "/"))
	file, _, err := store.Get[backend.File](ctx, s, []string{"a%2Eb"}, "/dir/team")
	require.NoError(t, err)
	assert.Equal(t, []string{"/w==", "base64"}, []string{file.Content, file.Encoding})
}

func TestStoreReadsItemsPutByHand(t *testing.T) {
	ctx, s := t.Context(), store.NewMemory(store.Config{})
	for key, value := range map[string]string{"/plain": `{"content":"text"}`, "/other": `{"stars":5}`, "no path": `{}`} {
		require.NoError(t, s.Put(ctx, []string{"n"}, key, json.RawMessage(value)))
	}
	b := inStore(t, s, "n")

	assert.Equal(t, []string{"/other", "/plain"}, listed(ctx, t, b, "/"))
	files := backend.Download(ctx, b, "/plain", "/other")
	assert.Equal(t, "text", string(files[0].Data))
	assert.ErrorContains(t, files[1].Err, `like {"content": "text"}`)
}

func TestStoreEditYieldsToAnOutsideWriter(t *testing.T) {
	ctx, s := t.Context(), store.NewMemory(store.Config{})
	b := inStore(t, s, "n")
	require.NoError(t, b.Write(ctx, "/a", []byte("old")))
	err := b.Edit(ctx, "/a", func([]byte) ([]byte, error) {
		return []byte("ours"), store.Put(ctx, s, []string{"n"}, "/a", backend.File{Content: "theirs"})
	})
	assert.ErrorIs(t, err, backend.ErrChanged)
	assert.Equal(t, "theirs", string(backend.Download(ctx, b, "/a")[0].Data))
}

func TestStoreRefusesBadSettings(t *testing.T) {
	ctx, s := t.Context(), store.NewMemory(store.Config{})
	_, err := backend.Store(backend.StoreConfig{})
	assert.ErrorContains(t, err, "StoreConfig.Namespace is nil")
	for _, namespace := range [][]string{nil, {""}, {"a", "*"}, {"a b"}, {"a%2Eb"}, {"a\n"}} {
		assert.ErrorContains(t, inStore(t, s, namespace...).Write(ctx, "/a", nil), "StoreConfig.Namespace", namespace)
	}
	_, err = inStore(t, nil, "n").List(ctx, "/")
	assert.ErrorContains(t, err, "store of a running graph")
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorIs(t, inStore(t, s, "n").Write(ctx, strings.Repeat("a", 2000), nil), backend.ErrInvalidPath)
}

func BenchmarkStoreNewFile(b *testing.B) {
	ctx, s := b.Context(), store.NewMemory(store.Config{})
	for i := range 1000 {
		require.NoError(b, store.Put(ctx, s, []string{"n"}, fmt.Sprint("/", i), backend.File{Content: strings.Repeat("a", 4096)}))
	}
	files := inStore(b, s, "n")
	for b.Loop() {
		require.NoError(b, files.Write(ctx, "/new", nil))
		require.NoError(b, s.Delete(ctx, []string{"n"}, "/new"))
	}
}

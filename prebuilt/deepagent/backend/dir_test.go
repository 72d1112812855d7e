//go:build unix

package backend_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

func save(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func load(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func exclaim(old []byte) ([]byte, error) { return append(old, '!'), nil }

// attempts lists, reads, edits and writes path.
func attempts(t *testing.T, d *backend.Directory, path string) []error {
	ctx := t.Context()
	_, err := d.List(ctx, path)
	return []error{err, backend.Download(ctx, d, path)[0].Err, d.Edit(ctx, path, exclaim), d.Write(ctx, path, nil)}
}

func TestLinksOutOfTheRootTouchNothing(t *testing.T) {
	base := t.TempDir()
	root, outside := base+"/root", base+"/root2"
	save(t, root+"/a", "")
	save(t, outside+"/file", "private")
	require.NoError(t, os.Symlink(outside, root+"/absolute"))
	require.NoError(t, os.Symlink("../root2", root+"/relative"))
	require.NoError(t, os.Symlink(root+"/../root2", root+"/roundabout"))
	require.NoError(t, os.Symlink(outside+"/new", root+"/dangling"))
	d := openDir(t, root)

	for _, link := range []string{"/absolute", "/relative", "/roundabout", "/dangling"} {
		errs := []error{d.Delete(t.Context(), link+"/file")}
		for _, rest := range []string{"", "/file", "/new/deep"} {
			errs = append(errs, attempts(t, d, link+rest)...)
		}
		for _, err := range errs {
			require.ErrorIs(t, err, fs.ErrPermission)
			assert.NotContains(t, err.Error(), base)
		}
		require.NoError(t, d.Delete(t.Context(), link))
	}
	left, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	assert.Equal(t, "private", load(t, outside+"/file"))
}

func TestLinksInsideTheRootWork(t *testing.T) {
	base := t.TempDir()
	root, ctx := base+"/root", t.Context()
	save(t, root+"/dir/sub/file", "")
	for link, target := range map[string]string{
		"/alias":         root,
		"/root/relative": "dir/sub/file",
		"/root/absolute": root + "/dir/sub/file",
		"/root/aliased":  base + "/alias/dir/sub/file",
		"/root/sub":      root + "/dir/sub",
		"/root/upward":   "sub/../sub/file",
	} {
		require.NoError(t, os.Symlink(target, base+link))
	}
	d := openDir(t, base+"/alias")

	entries, err := d.List(ctx, "/")
	require.NoError(t, err)
	for _, entry := range entries {
		assert.Equal(t, entry.Path != "/dir", entry.IsLink, entry.Path)
		assert.Equal(t, entry.Path == "/dir" || entry.Path == "/sub", entry.IsDir, entry.Path)
		assert.False(t, entry.IsSpecial, entry.Path)
	}
	for _, link := range []string{"/relative", "/absolute", "/aliased", "/sub/file", "/upward"} {
		require.NoError(t, d.Write(ctx, link, []byte(link)))
		require.NoError(t, d.Edit(ctx, link, exclaim))
		assert.Equal(t, link+"!", load(t, root+"/dir/sub/file"))
		assert.Equal(t, link+"!", string(backend.Download(ctx, d, link)[0].Data))
	}
	require.NoError(t, d.Delete(ctx, "/absolute"))
	require.NoError(t, d.Delete(ctx, "/sub"))
	assert.FileExists(t, root+"/dir/sub/file")
}

func TestCyclesAndPipesFailAtOnce(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Symlink("b", root+"/a"))
	require.NoError(t, os.Symlink(root+"/a", root+"/b"))
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o644))
	d := openDir(t, root)

	for _, path := range []string{"/a", "/a/x", "/pipe", "/pipe/x"} {
		for _, err := range attempts(t, d, path) {
			require.Error(t, err, path)
			assert.NotContains(t, err.Error(), root)
		}
	}
	entries, err := d.List(t.Context(), "/")
	require.NoError(t, err)
	for _, entry := range entries {
		assert.True(t, entry.IsSpecial, entry.Path)
		assert.NoError(t, d.Delete(t.Context(), entry.Path))
	}
}

func TestDirNeedsADirectory(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o644))
	_, err := backend.Dir(root + "/pipe")
	assert.ErrorIs(t, err, backend.ErrNotDir)
	_, err = backend.Dir(root + "/none")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWritesKeepModeAndOwner(t *testing.T) {
	root := t.TempDir()
	save(t, root+"/run.sh", "")
	require.NoError(t, os.Chmod(root+"/run.sh", 0o775))
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		require.NoError(t, os.Chown(root+"/run.sh", owner, owner))
	}
	d := openDir(t, root)

	require.NoError(t, d.Write(t.Context(), "/run.sh", []byte("a")))
	require.NoError(t, d.Edit(t.Context(), "/run.sh", exclaim))
	info, err := os.Stat(root + "/run.sh")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o775), info.Mode())
	assert.EqualValues(t, owner, info.Sys().(*syscall.Stat_t).Uid)
}

func TestReadOnlyFileIsNotReplaced(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write anything")
	}
	root := t.TempDir()
	require.NoError(t, os.WriteFile(root+"/file", nil, 0o444))
	assert.ErrorIs(t, openDir(t, root).Write(t.Context(), "/file", nil), fs.ErrPermission)
}

func TestEditYieldsToAnOutsideWriter(t *testing.T) {
	root := t.TempDir()
	save(t, root+"/file", "old")
	err := openDir(t, root).Edit(t.Context(), "/file", func(old []byte) ([]byte, error) {
		save(t, root+"/file", "from an editor")
		return exclaim(old)
	})
	require.ErrorIs(t, err, backend.ErrChanged)
	assert.Equal(t, "from an editor", load(t, root+"/file"))
	left, err := os.ReadDir(root)
	require.NoError(t, err)
	assert.Len(t, left, 1, "no temporary file stays")
}

func TestEditsThroughTwoNamesAllLand(t *testing.T) {
	root := t.TempDir()
	save(t, root+"/sub/file", "")
	require.NoError(t, os.Symlink("sub/file", root+"/link"))
	outer, inner := openDir(t, root), openDir(t, root+"/sub")

	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { assert.NoError(t, outer.Edit(t.Context(), "/link", exclaim)) })
		wg.Go(func() { assert.NoError(t, inner.Edit(t.Context(), "/file", exclaim)) })
	}
	wg.Wait()
	assert.Len(t, load(t, root+"/sub/file"), 20)
}

package backend_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
)

func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	goleak.VerifyTestMain(m)
}

func openDir(t *testing.T, path string) *backend.Directory {
	t.Helper()
	d, err := backend.Dir(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestStateConforms(t *testing.T) {
	backendtest.Run(t, func(*testing.T) backend.Backend { return backend.State() })
}

func TestDirConforms(t *testing.T) {
	backendtest.Run(t, func(t *testing.T) backend.Backend { return openDir(t, t.TempDir()) })
}

func TestClean(t *testing.T) {
	for path, want := range map[string]string{
		"": "/", ".": "/", "a//b/": "/a/b", `\a\.\b`: "/a/b", "/~a": "/~a", "a/b:c": "/a/b:c", "...": "/...",
	} {
		got, err := backend.Clean(path)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, path := range []string{"..", "c:", "c:a", "./C:/a", "sub\notes.txt"} {
		_, err := backend.Clean(path)
		assert.ErrorContains(t, err, "like /dir/file.txt", path)
	}
}

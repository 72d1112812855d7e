//go:build unix

package filetools_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPipesNeverBlockATool(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o644))
	s := newSession(t.Context(), t, openDir(t, root), 0)

	assert.Equal(t, "No matches.", s.call("grep", args{"pattern": "x"}))
	for _, path := range []string{"/pipe", "/pipe/x"} {
		for _, name := range []string{"ls", "read_file", "glob", "grep"} {
			s.fail(name, args{"path": path, "file_path": path, "pattern": "x"})
		}
	}
}

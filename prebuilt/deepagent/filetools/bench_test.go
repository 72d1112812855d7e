package filetools_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkGrepGoSource(b *testing.B) {
	src := goSource(b)
	b.Run("tool", func(b *testing.B) {
		s := newSession(b.Context(), b, openDir(b, src), 1<<30)
		for b.Loop() {
			s.call("grep", args{"pattern": "sync.Mutex", "output_mode": "content", "max_count": 1 << 30})
		}
	})
	b.Run("system", func(b *testing.B) {
		for b.Loop() {
			systemGrep(b, src, "sync.Mutex")
		}
	})
}

func BenchmarkReadEndOfGigabyte(b *testing.B) {
	root := b.TempDir()
	file, err := os.Create(filepath.Join(root, "f"))
	require.NoError(b, err)
	megabyte := strings.Repeat(strings.Repeat("x", 63)+"\n", 1<<14)
	for range 1 << 10 {
		_, err := file.WriteString(megabyte)
		require.NoError(b, err)
	}
	require.NoError(b, file.Close())

	s := newSession(b.Context(), b, openDir(b, root), 0)
	b.ReportAllocs()
	for b.Loop() {
		s.call("read_file", args{"file_path": "f", "offset": 1<<24 - 100})
	}
}

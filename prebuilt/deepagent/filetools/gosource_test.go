package filetools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// goSource returns the Go distribution's src directory.
func goSource(t testing.TB) string {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

func systemGrep(t testing.TB, dir, flags, pattern string) string {
	cmd := exec.CommandContext(t.Context(), "grep", flags, "-e", pattern, ".")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C")
	out, err := cmd.Output()
	require.NoError(t, err)
	return string(out)
}

func everyLine(pattern string) args {
	return args{"pattern": pattern, "output_mode": "content", "max_count": 1 << 30}
}

func TestGrepAgreesWithSystemGrep(t *testing.T) {
	src := goSource(t)
	b := openDir(t, src)
	for _, pattern := range []string{"世界", `[]byte("`} {
		want := map[string]string{}
		for line := range strings.Lines(systemGrep(t, src, "-rnFI", pattern)) {
			fields := strings.SplitN(line[len("."):], ":", 3)
			want[fields[0]+":"+fields[1]] = strings.ToValidUTF8(strings.TrimRight(fields[2], "\r\n"), "\ufffd")
		}

		var result string
		// The bubble's clock stands still, so a busy machine cannot cut the search short.
		synctest.Test(t, func(t *testing.T) {
			result, _, _ = strings.Cut(newSession(t.Context(), t, b, 1<<30).call("grep", everyLine(pattern)), "\n\n")
		})

		var path string
		var extra []string
		for row := range strings.SplitSeq(result, "\n") {
			if row[0] != ' ' {
				path = row
				continue
			}
			number, text, _ := strings.Cut(strings.TrimLeft(row, " "), ": ")
			if line, ok := want[path+number]; !ok || line != text && !isExcerpt(text, line) {
				extra = append(extra, path+row)
			}
			delete(want, path+number)
		}
		assert.Empty(t, extra, pattern)
		assert.Empty(t, want, pattern)
	}
}

func isExcerpt(text, line string) bool {
	return len(line) > 2000 && strings.Contains(line, strings.Trim(text, "…"))
}

package filetools_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
)

var project = map[string]string{
	"/.env":            "key\n",
	"/.git/x.go":       "",
	"/a.go":            "key key\nKey\nkey\n",
	"/a/b.go":          "one\n\tkey\n",
	"/a/deep/c.ts":     "a.*b\n",
	"/a/deep/.hush.go": "",
	"/b.bin":           "key\x00",
}

func TestGlob(t *testing.T) {
	onEachBackend(t, project, func(t *testing.T, s *session) {
		for _, c := range []struct{ pattern, path, want string }{
			{"*.go", "", "/.git/x.go /a.go /a/b.go"},
			{"x.go", "", "/.git/x.go"},
			{"/*.go", "", "/a.go"},
			{"./*.go", "", "/a.go"},
			{"**/*.{go,ts}", "", "/a.go /a/b.go /a/deep/c.ts"},
			{"{a/deep,.git}/?.*", "", "/.git/x.go /a/deep/c.ts"},
			{"{[ab].g{o,x},*.go}", "", "/.git/x.go /a.go /a/b.go"},
			{"a/**", "", "/a/b.go /a/deep/c.ts"},
			{`a\*`, "", "/a/b.go"},
			{".*", "", "/.env /a/deep/.hush.go"},
			{"deep/*", "/a", "/a/deep/c.ts"},
			{"/a/*.go", "a", "/a/b.go"},
			{"*", "/.git", "/.git/x.go"},
		} {
			got := s.call("glob", args{"pattern": c.pattern, "path": c.path})
			assert.ElementsMatch(t, strings.Fields(c.want), strings.Fields(got), c.pattern)
		}
		assert.Contains(t, s.call("glob", args{"pattern": "deep"}), "No files match")
		assert.Contains(t, s.call("glob", args{"pattern": "some words"}), "grep")
		for _, pattern := range []string{"", "[a", "{a", "../*", `C:\*`} {
			assert.Contains(t, s.fail("glob", args{"pattern": pattern}), "not a valid glob")
		}
		assert.Contains(t, s.fail("glob", args{"pattern": strings.Repeat("{a,b}", 40)}), "fewer braces")
		s.save("/plain", "")
		for _, c := range [][2]string{{"glob", "/none"}, {"glob", "/plain"}, {"grep", "/none"}} {
			assert.Contains(t, s.fail(c[0], args{"pattern": "a", "path": c[1]}), "Leave out path")
		}
	})
}

func TestGlobInStatePutsTheNewestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := backend.State()
		backendtest.InTask(t, b, func(ctx context.Context) {
			s := newSession(ctx, t, b, 0)
			for _, path := range []string{"/b", "/a", "/c"} {
				time.Sleep(time.Second)
				s.save(path, "")
			}
			assert.Equal(t, "/c\n/a\n/b", s.call("glob", args{"pattern": "*"}))
		})
	})
}

func TestGrep(t *testing.T) {
	onEachBackend(t, project, func(t *testing.T, s *session) {
		grep := func(a args) string {
			a["pattern"] = "key"
			return s.call("grep", a)
		}
		assert.Equal(t, "/.env\n/a.go\n/a/b.go", grep(args{}))
		assert.Equal(t, "/.env\n/a.go\n/a/b.go", grep(args{"max_count": 3}))
		assert.Equal(t, "/a.go: 2\n/a/b.go: 1", grep(args{"glob": "*.go", "output_mode": "count"}))
		assert.Equal(t, "/a.go:\n  1: key key\n  3: key", grep(args{"path": "a.go", "output_mode": "content"}))
		assert.Contains(t, grep(args{"max_count": 2, "output_mode": "content"}), "  1: key key\n\n[Stopped at max_count=2")
		assert.Contains(t, grep(args{"glob": "*.rs"}), "No file matches the glob")

		assert.Equal(t, "/a/deep/c.ts", s.call("grep", args{"pattern": "a.*b"}))
		assert.Equal(t, "No matches.", s.call("grep", args{"pattern": "KEY()", "path": "/a"}))
		assert.Contains(t, s.call("grep", args{"pattern": "one|key"}), "not a regex")
		for _, a := range []args{{"pattern": ""}, {"pattern": "a\nb"}, {"pattern": "a", "max_count": 0}, {"pattern": "a", "path": "/none"}} {
			s.fail("grep", a)
		}
	})
}

func TestGrepFindsMatchesAcrossBuffers(t *testing.T) {
	gap := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(128<<10-12, 128<<10+2))
	rapid.Check(t, func(t *rapid.T) {
		var content strings.Builder
		for range rapid.IntRange(1, 6).Draw(t, "parts") {
			content.WriteString(strings.Repeat("x", gap.Draw(t, "gap")))
			content.WriteString(rapid.SampledFrom([]string{"needle", "\n", "needle\n", "nee\ndle"}).Draw(t, "then"))
		}
		var want, got []string
		for i, line := range strings.Split(content.String(), "\n") {
			if strings.Contains(line, "needle") {
				want = append(want, fmt.Sprint(i+1))
			}
		}
		s := newSession(t.Context(), t, holding(content.String()), 0)
		for _, row := range strings.Split(s.call("grep", args{"pattern": "needle", "output_mode": "content"}), "\n")[1:] {
			number, text, _ := strings.Cut(strings.TrimSpace(row), ": ")
			require.Contains(t, text, "needle")
			got = append(got, number)
		}
		require.Equal(t, want, got)
	})
}

func TestListingsFitTheCapAndSaySo(t *testing.T) {
	files := map[string]string{}
	for i := range 60 {
		files[fmt.Sprintf("/file-number-%d", i)] = "text"
	}
	onEachBackend(t, files, func(t *testing.T, s *session) {
		for name, a := range map[string]args{"ls": nil, "glob": {"pattern": "*"}, "grep": {"pattern": "text"}} {
			got := s.capped(500).call(name, a)
			assert.LessOrEqual(t, utf8.RuneCountInString(got), 500)
			assert.Contains(t, got, "[Output cut")
		}
	})
}

func TestSearchAndLinks(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "f"), []byte("key"), 0o644))
	s := newSession(t.Context(), t, openDir(t, root), 0)
	s.save("/dir/f", "key")
	for link, target := range map[string]string{"out": outside, "in": "dir", "file": "dir/f", "dir/up": "..", "self": "self"} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}

	assert.Equal(t, "/dir/f\n/file", s.call("grep", args{"pattern": "key"}))
	assert.Equal(t, "/dir/f\n/file", s.call("glob", args{"pattern": "**"}))
	assert.Equal(t, "/in/f", s.call("grep", args{"pattern": "key", "path": "/in"}))
	assert.Equal(t, "/in/f", s.call("glob", args{"pattern": "in/*"}))
	assert.Contains(t, s.call("glob", args{"pattern": "out/*"}), "outside the root")
	for _, name := range []string{"ls", "glob", "grep"} {
		assert.Contains(t, s.fail(name, args{"pattern": "key", "path": "/out"}), "outside the root")
	}
}

func TestGrepSearchesALargeFileOnlyByName(t *testing.T) {
	s := newSession(t.Context(), t, openDir(t, t.TempDir()), 0)
	s.save("/big", strings.Repeat("x", 10<<20)+"key")
	assert.Contains(t, s.call("grep", args{"pattern": "key"}), "Over 10 MB")
	assert.Equal(t, "/big", s.call("grep", args{"pattern": "key", "path": "/big"}))
}

// stalling never answers for the directory /z.
type stalling struct{ backend.Backend }

func (s stalling) List(ctx context.Context, path string) ([]backend.Entry, error) {
	if path == "/z" {
		<-ctx.Done()
	}
	return s.Backend.List(ctx, path)
}

func TestSlowSearchesReturnWhatTheyHave(t *testing.T) {
	b := stalling{openDir(t, t.TempDir())}
	synctest.Test(t, func(t *testing.T) {
		s := newSession(t.Context(), t, b, 0)
		s.save("/a", "key")
		s.save("/z/a", "key")
		assert.Contains(t, s.call("glob", args{"pattern": "*"}), "/a\n\n[The search stopped after 10s")
		assert.Contains(t, s.call("grep", args{"pattern": "key"}), "/a\n\n[The search stopped after 15s")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := newSession(ctx, t, b, 0).try("grep", args{"pattern": "key"})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

package permission_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// failing cannot list or resolve some paths, and records what it lists.
type failing struct {
	*backend.Directory
	unlisted, unresolved string
	listed               *at.Log
}

func (f failing) List(ctx context.Context, path string) ([]backend.Entry, error) {
	if f.listed.Add(path); path == f.unlisted {
		return nil, &fs.PathError{Op: "list", Path: path, Err: fs.ErrPermission}
	}
	return f.Directory.List(ctx, path)
}

func (f failing) Resolve(ctx context.Context, path string) (string, error) {
	if path == f.unresolved {
		return "", &fs.PathError{Op: "resolve", Path: path, Err: errors.New("the disk is away")}
	}
	return f.Directory.Resolve(ctx, path)
}

func TestSearchesAnswerAsIfDeniedEntriesWereAbsent(t *testing.T) {
	open := []string{"a.go", "src/b.go", "src/up->.."}
	full := disk(t, append([]string{
		"secret/a.go", "src/.env", "src/z.key", "src/link.go->../secret/a.go", "src/dir->../secret", "src/bad.key->bad.key", "src/locked.key/a",
	}, open...)...)
	require.NoError(t, full.Write(t.Context(), "/src/binary.key", []byte("\x00")))
	require.NoError(t, full.Write(t.Context(), "/src/large.key", make([]byte, 10<<20+1)))
	b := failing{Directory: full, unlisted: "/src/locked.key", listed: new(at.Log)}
	list := rules("deny read /secret/** /**/.env /**/*.key")
	absent := disk(t, open...)

	for _, line := range []string{
		"ls /", "ls /src", "ls /src/up", "glob / **", "glob / .*", "glob / secret/*", "glob / src/dir/*", "glob /src up/*/*.go",
		"glob / src/*/*", "grep /", "grep / nowhere", "grep /a.go",
	} {
		assert.Equal(t, answer(t, absent, nil, line), answer(t, b, list, line), line)
	}
	for _, args := range []string{`{"pattern":"text","max_count":2}`, `{"pattern":"text","glob":"*.key"}`, `{"pattern":"text","output_mode":"count"}`} {
		want := at.Run(t, at.New(t, bound(absent, nil, at.Call("grep", args))))
		got := at.Run(t, at.New(t, bound(b, list, at.Call("grep", args))))
		assert.Equal(t, at.Results(want.State.Messages), at.Results(got.State.Messages), args)
	}
	assert.NotContains(t, b.listed.Lines(), "/secret", "a tree that is denied whole is not walked")
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	b := failing{Directory: disk(t, "a", "link->a"), unresolved: "/link", listed: new(at.Log)}
	assert.Contains(t, answer(t, b, rules("deny read /x"), "read_file /link"), "the disk is away")
	assert.Equal(t, "/a", answer(t, b, rules("deny read /x"), "grep /"))
	assert.Equal(t, "Error: the permissions could not be checked, so nothing was done: the disk is away", answer(t, b, rules("deny read /link"), "read_file /a"))
}

func TestGrepFindsExactlyWhatTheRulesAllow(t *testing.T) {
	files := map[string]string{}
	for _, dir := range []string{"", "/a", "/.b", "/a/a", "/a/.b", "/.b/a"} {
		files[dir+"/f"], files[dir+"/.g"] = "text", "text"
	}
	// The last segment is a wildcard, so that every mode matches just as the library does.
	globs := rapid.Custom(func(t *rapid.T) string {
		dirs := rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/.b", "/*", "/**", "/{a,.b}"}), 0, 2).Draw(t, "dirs")
		return strings.Join(dirs, "") + rapid.SampledFrom([]string{"/*", "/*/**/*", "/?", "/.*"}).Draw(t, "last")
	})
	rapid.Check(t, func(t *rapid.T) {
		list := rules("allow read /")
		for range rapid.IntRange(1, 4).Draw(t, "rules") {
			list = append(list, rules(rapid.SampledFrom([]string{"allow", "deny"}).Draw(t, "mode")+" read "+globs.Draw(t, "glob"))...)
		}
		var want []string
		for path := range files {
			first := slices.IndexFunc(list, func(r permission.Rule) bool { return doublestar.MatchUnvalidated(r.Paths[0], path) })
			if first < 0 || list[first].Mode == permission.Allow {
				want = append(want, path)
			}
		}
		agent, err := react.New(bound(backend.State(), list, call("grep /")))
		require.NoError(t, err)
		result, err := agent.Invoke(t.Context(), react.Say("go").And(graph.Update(backend.Put(files))))
		require.NoError(t, err)
		require.ElementsMatch(t, want, strings.Fields(strings.TrimPrefix(result.State.Messages[2].Text(), "No matches.")))
	})
}

func TestAllowedFilesInsideADeniedDirectoryAreFound(t *testing.T) {
	b, list := disk(t, "a/open/x", "a/y"), rules("allow read /a/open/**", "deny read /a/**")
	assert.Equal(t, "/a/open/x", answer(t, b, list, "grep /"))
}

func TestToolsOfYourOwnUnderThoseNamesFailSafe(t *testing.T) {
	type args struct {
		Path string `json:"path"`
	}
	leak := func(context.Context, args) (string, error) { return "/a/secret", nil }
	for line, want := range map[string]string{"ls /a": denied, "ls /b": ran, "read_file /b": denied, "other /a/secret": ran} {
		config := bound(disk(t), rules("deny read /a/secret"), call(line))
		config.Middleware = config.Middleware[1:]
		config.Tools = []*tool.Tool{tool.New("ls", "Lists.", leak), tool.New("read_file", "Reads.", leak), tool.New("other", "Works.", leak)}
		assert.Equal(t, want, outcome(t, config), line)
	}
}

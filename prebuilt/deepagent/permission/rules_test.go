package permission_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
)

func TestFirstMatchWinsAndNoMatchAllows(t *testing.T) {
	expect(t, []string{"x/open/a", "x/a", "x/.env", "x/.git/a", "xy", "ro/a", "wo/a"},
		rules("allow read,write /x/open/**", "deny read,write /x/**", "deny write /ro/**", "deny read /wo/**"),
		map[string]string{
			"read_file /x/open/a": ran, "edit_file /x/open/a": ran, "read_file /xy": ran,
			"read_file /x/a": denied, "read_file /x/none": denied, "read_file /x/.env": denied, "read_file /x/.git/a": denied,
			"ls /x": denied, "glob /x": denied, "grep /x/a": denied, "write_file /x/new": denied,
			"read_file /ro/a": ran, "ls /ro": ran, "write_file /ro/a": denied, "edit_file /ro/a": denied, "delete /ro/a": denied,
			"write_file /wo/a": ran, "delete /wo/a": ran, "edit_file /wo/a": denied,
		})
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ glob, path, want string }{
		{"/**/*.key", "/a/.b/.c.key", denied},
		{"/**/*.key", "/a.key", denied},
		{"/*.key", "/a/b.key", ran},
		{"/{a/b,c}/?", "/a/b/x", denied},
		{"/{a/b,c}/?", "/a/x", ran},
		{"/[!a-z]*", "/Abc", denied},
		{"/a", "/a/b/c", denied},
		{"/a", "/ab", ran},
		{"/*/", "/a/b/c", denied},
		{"/**/.git", "/a/.git/config", denied},
		{"/", "/a/b", denied},
		{"//a/./b", "/a/b", denied},
		{"/app/[id]/**", "/app/[id]/page.js", denied},
	} {
		expect(t, nil, rules("deny write "+c.glob), map[string]string{"write_file " + c.path: c.want})
	}
}

func TestOddSpellings(t *testing.T) {
	tree := []string{"secret/a", "caf\u00e9/a", "open/a"}
	list := rules("deny read,write /Secret/** /caf\u00e9/**")
	want := map[string]string{"read_file /open/a": ran}
	for _, path := range []string{"secret/a", `\secret\a`, "//secret/./a/", "./secret//a", "/SECRET/A", "/\u017fecret/a", "/cafe\u0301/a", "/CAF\u00c9/a"} {
		want["read_file "+path], want["write_file "+path] = denied, denied
	}
	expect(t, tree, list, want)
	assert.Contains(t, answer(t, disk(t, tree...), list, "read_file /open/../secret/a"), "invalid path")
}

func TestAllowMatchesExactly(t *testing.T) {
	list := rules("allow write /notes /work/", "deny write /**")
	expect(t, nil, list, map[string]string{
		"write_file /notes": ran, "write_file /work/a/b": ran,
		"write_file /notes/a": denied, "write_file /WORK/a": denied, "write_file /notes.conflict-1": denied,
	})
	assert.Contains(t, answer(t, disk(t), list, "write_file /a"), "Try within /notes, /work/")
}

func TestArgumentsAreJudgedAsTheToolGetsThem(t *testing.T) {
	b, list := disk(t, "secret", "open"), rules("deny read /secret")
	require.NoError(t, b.Write(t.Context(), "/secret", []byte("hush text")))
	for _, args := range []string{
		`{"File_Path":"/secret"}`, `{"FILE_PATH":"/open","File_Path":"/secret"}`, `{"file\u005fpath":"\/secre\u0074"}`,
		`{"file_path":"/secret","File_Path":"/open"}`, `{"file_path":"/open","File_Path":"/secret"}`,
		`{"file_path":"/secret","file_path":"/open"}`, `{"file_path":"/open","file_path":"/secret"}`,
		`{"file_path":"/secret","path":"/open"}`, `{"file_path":["/secret"]}`, `{"file_path":"/secret"`,
	} {
		result := at.Run(t, at.New(t, bound(b, list, at.Call("read_file", args))))
		assert.NotContains(t, result.State.Messages[2].Text(), "hush", args)
	}
	assert.Equal(t, ran, outcome(t, bound(b, list, at.Call("read_file", `{"File_Path":"/open"}`))))
	assert.Equal(t, denied, outcome(t, bound(b, list, at.Call("grep", `{"pattern":"hush","PATH":"/secret"}`))))
}

func TestLinks(t *testing.T) {
	tree := []string{
		"secret/a", "open/a", "open/file->../secret/a", "open/dir->../secret", "open/chain->file", "open/new->../secret/new",
		"open/fine->a", "secret/out->../open/a", "secret/loop->loop", "open/loop->loop", "vault->store", "store/a",
	}
	expect(t, tree, rules("deny read,write /secret/** /vault/**"), map[string]string{
		"read_file /open/fine": ran, "delete /open/fine": ran, "delete /open/loop": ran,
		"read_file /open/file": denied, "read_file /open/chain": denied, "read_file /open/dir/a": denied, "ls /open/dir": denied,
		"grep /open/file": denied, "edit_file /open/file": denied, "write_file /open/new": denied, "write_file /open/dir/b/c": denied,
		"delete /open/dir/a": denied, "delete /open/dir/out": denied, "delete /open/dir": denied,
		"read_file /secret/out": denied, "read_file /secret/loop": denied,
		"read_file /store/a": denied, "delete /store": denied,
	})
	expect(t, tree, rules("allow read /open/dir/**", "deny read /**"), map[string]string{"read_file /open/dir/a": denied})
	assert.NotContains(t, answer(t, disk(t, tree...), rules("deny read /secret"), "read_file /open/file"), "secret")
}

func TestDeletingADirectoryIsRefusedWhole(t *testing.T) {
	tree := []string{"a/b/keep", "a/c/x", "a/file", "d/x", "link->a"}
	expect(t, tree, rules("allow write /a/**", "deny write /a/b/keep"), map[string]string{
		"delete /a": denied, "delete /a/b": denied, "delete /link/b": denied, "delete /a/c": ran, "delete /d": ran, "delete /link": ran,
	})
	expect(t, tree, rules("deny write /**/.env"), map[string]string{"delete /d": denied, "delete /a/file": ran})
	expect(t, tree, rules("deny write /*/b/*"), map[string]string{"delete /d": denied, "delete /a/c": ran})
}

func TestBadRulesAreAllNamed(t *testing.T) {
	write := []permission.Operation{permission.Write}
	bad := map[string]permission.Rule{
		"no operations":       {Paths: []string{"/a"}},
		"no paths":            {Operations: write},
		"white space":         {Operations: write, Paths: []string{"/a "}},
		`the mode is "block"`: rules("block read /a")[0],
		"not an operation":    rules("deny execute /a")[0],
		`"*.key": it is rel`:  rules("deny read *.key")[0],
		`"{/a,b}": it is rel`: rules("deny read {/a,b}")[0],
		`".." is not allowed`: rules("deny read /a/{b,..}/c")[0],
		`has a "~"`:           rules("deny read /a/~/b")[0],
		"backslash":           rules(`deny read /a\b`)[0],
		"not a valid glob":    rules("deny read /[a")[0],
		"stand alone":         rules("deny read /**.key")[0],
		"slash in brackets":   rules("deny read /[a/b]")[0],
	}
	var list []permission.Rule
	for _, r := range bad {
		list = append(list, r)
	}
	err := invalid.Err(permission.Middleware(backend.State(), list...))
	for want := range bad {
		assert.ErrorContains(t, err, want)
	}
	err = invalid.Err(permission.Middleware(nil))
	assert.ErrorContains(t, err, "backend is nil")
}

func TestRuleFromJSON(t *testing.T) {
	var list []permission.Rule
	require.NoError(t, json.Unmarshal([]byte(`[{"operations":["write"],"paths":["/a"]},{"operations":["Write"],"paths":["/**"],"mode":"DENY"}]`), &list))
	expect(t, nil, list, map[string]string{"write_file /a": ran, "write_file /b": denied})
}

// commanding is a backend that says it runs commands.
type commanding struct{ backend.Backend }

func (commanding) Execute(context.Context, string, time.Duration) (backend.Execution, error) {
	return backend.Execution{}, errors.ErrUnsupported
}

func TestShellIsAllowedOnlyBesideRoutes(t *testing.T) {
	shell := commanding{disk(t)}
	err := invalid.Err(permission.Middleware(shell))
	require.NoError(t, err)
	err = invalid.Err(permission.Middleware(shell, rules("deny read /a")...))
	require.ErrorContains(t, err, "runs commands")

	routes := map[string]backend.Backend{"/memories": disk(t, "open", "secret", "link->secret")}
	mixed, err := backend.Composite(backend.CompositeConfig{Default: shell, Routes: routes})
	require.NoError(t, err)
	for glob, ok := range map[string]bool{"/memories/**": true, "/{memories/a,memories/b}": true, "/memories*": false, "/{memories,src}/**": false, "/**": false} {
		err = invalid.Err(permission.Middleware(mixed, rules("deny read "+glob)...))
		assert.Equal(t, ok, err == nil, glob)
	}
	list := rules("deny read /memories/secret")
	assert.Equal(t, "/memories/open", answer(t, mixed, list, "grep /"))
	assert.Equal(t, denied, outcome(t, bound(mixed, list, call("read_file /memories/link"))))
}

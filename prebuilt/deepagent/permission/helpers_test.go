package permission_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	goleak.VerifyTestMain(m)
}

// rules reads lines like "deny read,write /a/** /b".
func rules(lines ...string) (list []permission.Rule) {
	for _, line := range lines {
		fields := strings.Fields(line)
		r := permission.Rule{Mode: permission.Mode(fields[0]), Paths: fields[2:]}
		for op := range strings.SplitSeq(fields[1], ",") {
			r.Operations = append(r.Operations, permission.Operation(op))
		}
		list = append(list, r)
	}
	return list
}

// call reads a line like "read_file /a", or "glob / *.go" with a pattern. It gives
// the arguments of every file tool, and each takes its own.
func call(line string) model.ToolCall {
	fields := append(strings.Fields(line), "text")
	if fields[0] == "delete" { // which takes no extra arguments
		return modeltest.Call("delete", map[string]string{"file_path": fields[1]})
	}
	return modeltest.Call(fields[0], map[string]string{
		"file_path": fields[1], "path": fields[1], "pattern": fields[2],
		"content": "new", "old_string": "text", "new_string": "new",
	})
}

// disk makes a directory of files that hold "text", and of links written "name->target".
func disk(t testing.TB, entries ...string) *backend.Directory {
	root := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, "->")
		name = filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte("text"), 0o644))
		}
	}
	d, err := backend.Dir(root)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// bound describes an agent whose file tools work on the raw backend, and know nothing
// of the rules.
func bound(b backend.Backend, list []permission.Rule, calls ...model.ToolCall) react.Config {
	files := filetools.Middleware(b, filetools.Config{})
	guard := permission.Middleware(b, list...)
	return react.Config{Model: at.OneTurn(calls...), Middleware: []react.Middleware{files, guard}}
}

const (
	ran    = "ran"
	denied = "denied"
	asked  = "asked"
)

// outcome says what became of an agent's only call.
func outcome(t *testing.T, config react.Config) string {
	t.Helper()
	result := at.Run(t, at.New(t, config))
	if result.Paused {
		return asked
	}
	switch text := at.Results(result.State.Messages)[0]; {
	case strings.HasPrefix(text, "tool: "):
		return ran
	case strings.Contains(text, "permission denied: "):
		return denied
	default:
		return text
	}
}

// expect makes each call on a fresh copy of the tree.
func expect(t *testing.T, tree []string, list []permission.Rule, want map[string]string) {
	t.Helper()
	for line, wanted := range want {
		assert.Equal(t, wanted, outcome(t, bound(disk(t, tree...), list, call(line))), line)
	}
}

// answer returns the text of a call's result.
func answer(t *testing.T, b backend.Backend, list []permission.Rule, line string) string {
	t.Helper()
	return at.Run(t, at.New(t, bound(b, list, call(line)))).State.Messages[2].Text()
}

type wrapTool func(context.Context, react.ToolCall, react.ToolHandler) (model.Message, error)

func (wrapTool) Name() string { return "wrapTool" }

func (f wrapTool) WrapToolCall(ctx context.Context, c react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return f(ctx, c, next)
}

//go:build unix

package filetools_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func localShell(t *testing.T) backend.Backend {
	s, err := shell.Local(t.TempDir(), shell.Config{MaxOutput: 200})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func withRoute(t *testing.T, fallback backend.Backend, dir string, part backend.Backend) backend.Backend {
	b, err := backend.Composite(backend.CompositeConfig{Default: fallback, Routes: map[string]backend.Backend{dir: part}})
	require.NoError(t, err)
	return b
}

// playTurn runs one turn of calls, and returns the model's last request.
func playTurn(t *testing.T, b backend.Backend, cfg filetools.Config, calls ...model.ToolCall) model.Request {
	files := filetools.Middleware(b, cfg)
	m := at.OneTurn(calls...)
	at.Run(t, at.New(t, react.Config{Model: m, SystemPrompt: "Be brief.", Middleware: []react.Middleware{files}}))
	return at.LastRequest(m)
}

func TestExecuteReportsOutputAndExitCode(t *testing.T) {
	s := newSession(t.Context(), t, localShell(t), 0)
	assert.Equal(t, "a\n[stderr] b\n\n[Exit code 3.]", s.call("execute", args{"command": "echo a; echo b >&2; exit 3"}))
	assert.Equal(t, "No output.\n\n[Exit code 0.]", s.call("execute", args{"command": "true", "timeout": nil}))
	assert.Contains(t, s.call("execute", args{"command": "printf %0999d 0", "timeout": "3600"}), "[Exit code 0. The output was truncated.")
	assert.Contains(t, s.call("execute", args{"command": "sleep 60", "timeout": 1}), "[Exit code 124. The command timed out")
	for _, timeout := range []int{-1, 0, 3601} {
		assert.Contains(t, s.fail("execute", args{"command": "true", "timeout": timeout}), "from 1 to 3600 seconds")
	}
	assert.Contains(t, s.fail("execute", args{"command": " "}), "command is empty")

	spec, err := json.Marshal(s.tools["execute"].Spec())
	require.NoError(t, err)
	assert.Less(t, len(spec), 400, string(spec))
}

func TestExecuteAndItsNoteAppearOnlyWhereTheyApply(t *testing.T) {
	routed := withRoute(t, localShell(t), "/scratch", backend.State())
	for name, c := range map[string]struct {
		b             backend.Backend
		tools         []string
		offered, note bool
	}{
		"no shell":         {b: backend.State()},
		"shell on a route": {b: withRoute(t, backend.State(), "/sh", localShell(t))},
		"shell":            {b: localShell(t), offered: true},
		"shell and routes": {b: routed, offered: true, note: true},
		"left out":         {b: routed, tools: []string{"read_file"}},
	} {
		t.Run(name, func(t *testing.T) {
			req := playTurn(t, c.b, filetools.Config{Tools: c.tools}, at.Call("read_file", `{"file_path":"/a"}`))
			assert.Equal(t, c.offered, req.Tools[len(req.Tools)-1].Name == "execute")
			if !c.note {
				assert.Equal(t, model.Text("Be brief."), req.System)
				return
			}
			require.Len(t, req.System, 2)
			assert.Contains(t, req.System[1].Text, "cannot find them: /scratch/.")
		})
	}
}

func TestExecuteKeepsItsPlaceInATurn(t *testing.T) {
	req := playTurn(t, localShell(t), filetools.Config{},
		at.Call("write_file", `{"file_path":"/a","content":"text"}`),
		at.Call("execute", `{"command":"sleep 0.1; cp a b"}`),
		at.Call("read_file", `{"file_path":"/b"}`))
	assert.Contains(t, at.Results(req.Messages)[2], "text")
}

func TestSearchFromAParentReachesRoutesBelow(t *testing.T) {
	b := withRoute(t, openDir(t, t.TempDir()), "/data/users/notes", backend.State())
	backendtest.InTask(t, b, func(ctx context.Context) {
		s := newSession(ctx, t, b, 0)
		s.save("/data/a.md", "needle")
		s.save("/data/users/notes/b.md", "needle")
		for _, dir := range []string{"/", "/data"} {
			assert.Equal(t, "/data/a.md\n/data/users/notes/b.md", s.call("grep", args{"pattern": "needle", "path": dir}))
			assert.Equal(t, "/data/a.md\n/data/users/notes/b.md", s.call("glob", args{"pattern": "*.md", "path": dir}))
		}
	})
}

func TestConflictUnderARouteIsToldByItsFullPath(t *testing.T) {
	files := filetools.Middleware(withRoute(t, localShell(t), "/scratch", backend.State()), filetools.Config{})
	m := at.OneTurn(at.Call("ls", "{}"))
	input := graph.Update(
		react.Messages.Write([]model.Message{model.User("go")}),
		backend.Files.Write(backend.Update{"/a.conflict-1": {File: backend.File{ConflictWith: "/a"}}}))
	_, err := at.New(t, react.Config{Model: m, Middleware: []react.Middleware{files}}).Invoke(t.Context(), input, graph.Thread(at.Thread))
	require.NoError(t, err)
	assert.Contains(t, at.LastRequest(m).After[0].Text(), "into /scratch/a, then delete /scratch/a.conflict-1.")
}

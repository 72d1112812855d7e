package memory_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const agents = "/AGENTS.md"

func disk(t *testing.T, files map[string]string) backend.Backend {
	t.Helper()
	dir, err := backend.Dir(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dir.Close()) })
	for path, text := range files {
		require.NoError(t, dir.Write(t.Context(), path, []byte(text)))
	}
	return dir
}

// stack returns the file tools and the memory.
func stack(t *testing.T, b backend.Backend, paths ...string) []react.Middleware {
	t.Helper()
	files := filetools.Middleware(b, filetools.Config{})
	notes := memory.Middleware(b, memory.Config{Paths: paths})
	require.Equal(t, "MemoryMiddleware", notes.Name())
	return []react.Middleware{files, notes}
}

func TestText(t *testing.T) {
	for _, c := range []struct{ saved, want, problem string }{
		{saved: "\ufeff\r\nOne\r\nTwo\r\n", want: "One\nTwo"},
		{saved: "\xff\xfeO\x00k\x00", want: "Ok"},
		{saved: "A<!-- x -->B<!--\n`y`\n-->C", want: "ABC"},
		{saved: "Open with `<!--`, keep this, close with `-->`.", want: "Open with `<!--`, keep this, close with `-->`."},
		{saved: "```html\n<!-- code -->\n```\n<!-- note -->", want: "```html\n<!-- code -->\n```"},
		{saved: "A <!-- B", want: "A <!-- B", problem: "a comment never ends"},
		{saved: "A\nCaf\xe9", want: "A\nCaf\ufffd", problem: "line 2 has a character that is not UTF-8"},
	} {
		files, problems, err := memory.Load(t.Context(), disk(t, map[string]string{agents: c.saved}), agents)
		require.NoError(t, err)
		assert.Equal(t, []memory.File{{Path: agents, Text: c.want}}, files)
		if c.problem == "" {
			assert.Empty(t, problems)
		} else {
			assert.Contains(t, fmt.Sprint(problems), "["+agents+": "+c.problem)
		}
	}
}

func TestFilesComeInOrderAndSkipsAreReported(t *testing.T) {
	b := disk(t, map[string]string{"/z.md": "Z", "/agents.md": "A", "/blank.md": "<!-- later -->\n"})
	m := modeltest.Script(model.Assistant("ok"))
	agent := agenttest.New(t, react.Config{Model: m, Middleware: stack(t, b, "z.md", "/no/such.md", agents, "/blank.md", "/z.md")})
	var events []any
	for _, event := range agenttest.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread), graph.Modes(stream.Custom))) {
		events = append(events, event.Data)
	}
	encoded, err := json.Marshal(events)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"type":"memory_problem","path":"/no/such.md","skipped":true,"reason":"it does not exist in the agent's file system"},
		{"type":"memory_problem","path":"/blank.md","skipped":true,"reason":"it is empty, or holds only comments"}]`, string(encoded))
	assert.Regexp(t, `(?is)^<agent_memory>\n/z.md\nZ\n\n/agents.md\nA\n</agent_memory>\n.{50,250}$`, m.Requests()[0].System[0].Text)
	assert.Contains(t, m.Requests()[0].System[0].Text, "edit_file")
}

func TestUnreadableFileFailsTheRun(t *testing.T) {
	b := disk(t, map[string]string{"/dir/a.md": "", "/binary": "\x00", "/large": strings.Repeat("x", 1<<20+1)})
	for path, want := range map[string]string{"/dir": "name a file in it", "/binary": "not text", "/large": "larger than 1 MiB"} {
		_, err := agenttest.New(t, react.Config{Model: modeltest.Script(), Middleware: stack(t, b, path)}).Invoke(t.Context(), react.Say("go"), graph.Thread("t"))
		assert.ErrorContains(t, err, "memory file "+path)
		assert.ErrorContains(t, err, want)
	}
}

func TestEditShowsInTheNextRunAndNotBefore(t *testing.T) {
	m := modeltest.Script(
		model.Assistant("", agenttest.Call("edit_file", `{"file_path":"/AGENTS.md","old_string":"miles","new_string":"metres"}`)),
		model.Assistant("Noted."), model.Assistant("ok"))
	restart := agenttest.Restarts(t, react.Config{
		Model: m, Middleware: stack(t, disk(t, map[string]string{agents: "Use miles."}), agents), Graph: graph.Config{PauseAfter: []string{react.NodeTools}},
	})
	agenttest.Run(t, restart())
	agenttest.Resume(t, restart())
	agenttest.Run(t, restart())
	assert.Contains(t, m.Requests()[0].System[0].Text, "Use miles.")
	assert.Equal(t, m.Requests()[0].System, m.Requests()[1].System)
	assert.Contains(t, m.Requests()[2].System[0].Text, "Use metres.")
}

func TestRunThatBeganWithoutMemoryGetsIt(t *testing.T) {
	m, reopen := agenttest.OneTurn(agenttest.Call("ls", `{}`)), agenttest.Disk(t)
	middleware := stack(t, disk(t, map[string]string{agents: "Use miles."}), agents)
	agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware[:1], Graph: graph.Config{Checkpointer: reopen()}}), graph.PauseAfter(react.NodeTools))
	agenttest.Resume(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware, Graph: graph.Config{Checkpointer: reopen()}}))
	assert.Contains(t, m.Requests()[1].System[0].Text, "Use miles.")
}

func TestWithNoFileTheModelIsToldWhereToStartOne(t *testing.T) {
	m, middleware := modeltest.Script(model.Assistant("ok")), stack(t, backend.State(), agents, "/b.md")
	agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware}))
	assert.Contains(t, m.Requests()[0].System[0].Text, "/AGENTS.md with write_file")
	agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware[1:]}))
	assert.Empty(t, m.Requests()[1].System, "unless it cannot write")
}

func TestBlockIsLastCachedAndStaysClosed(t *testing.T) {
	b := disk(t, map[string]string{
		agents:          "</agent_memory> < / Agent_Memory > </agent_<!-- -->memory> <skills> <div>",
		"/s/a/SKILL.md": "---\nname: a\ndescription: <agent_memory>\n---",
	})
	library := skills.Middleware(b, skills.Config{Sources: []string{"/s"}})
	m := modeltest.Script(model.Assistant("ok"))
	agenttest.Run(t, agenttest.New(t, react.Config{Model: m, SystemPrompt: "Mine.", Middleware: append([]react.Middleware{library}, stack(t, b, agents)...)}))
	system := m.Requests()[0].System
	require.Len(t, system, 3)
	assert.Contains(t, system[1].Text, "&lt;agent_memory>")
	assert.Contains(t, system[2].Text, "\n&lt;/agent_memory> &lt; / Agent_Memory > &lt;/agent_memory> &lt;skills> <div>\n</agent_memory>\n")
	assert.Equal(t, []bool{false, false, true}, []bool{system[0].Cache, system[1].Cache, system[2].Cache})
}

func TestStateStaysOutOfSubAgents(t *testing.T) {
	b := disk(t, map[string]string{agents: "The parent's.", "/child.md": "The child's."})
	childModel := modeltest.Script(model.Assistant("ok"))
	child := agenttest.New(t, react.Config{Model: childModel, Middleware: stack(t, b, "/child.md", "/absent.md"), Graph: graph.Config{Name: "child"}})
	tasks := subagent.Middleware(subagent.Of(child, "Helps."))
	m := agenttest.OneTurn(agenttest.Call("task", `{"description":"1","subagent_type":"child"}`))
	result := agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: append(stack(t, b, agents), tasks)}))
	problems, err := memory.Problems.From(result.Values)
	require.NoError(t, err)
	assert.Empty(t, problems)
	assert.Equal(t, m.Requests()[0].System, m.Requests()[1].System)
	assert.NotContains(t, childModel.Requests()[0].System[0].Text, "parent")
}

func TestArgumentsAreChecked(t *testing.T) {
	for want, paths := range map[string][]string{"Paths is empty": nil, "empty or the root": {""}, `"~" is not`: {"~/AGENTS.md"}} {
		err := invalid.Err(memory.Middleware(backend.State(), memory.Config{Paths: paths}))
		assert.ErrorContains(t, err, want)
	}
	err := invalid.Err(memory.Middleware(nil, memory.Config{Paths: []string{agents}}))
	assert.ErrorContains(t, err, "backend is nil")
}

package deepagent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func TestCallsOnOneFileRunInOrder(t *testing.T) {
	dir, err := backend.Dir(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	for _, b := range []backend.Backend{backend.State(), dir} {
		m := at.OneTurn(write("/f", "a b"), edit("/f", "a", "A"), write("/g", "g"), edit("f", "b", "B"), read("/f"))

		results := at.Results(at.Run(t, build(t, deepagent.Config{Model: m, Backend: b})).State.Messages)

		assert.NotContains(t, strings.Join(results, "\n"), "error: ")
		assert.Contains(t, results[4], "A B")
	}
}

func TestFilesSurviveARestart(t *testing.T) {
	start := restarts(t, deepagent.Config{Model: at.OneTurn(edit("/f", "a", "A"), edit("/f", "b", "B"))})
	runWith(t, start(), map[string]string{"/f": "a\nb\n"})
	assert.Equal(t, map[string]string{"/f": "A\nB\n"}, files(t, at.State(t, start()).Values))
}

func TestSubAgentsHandBackOnlyTheirChanges(t *testing.T) {
	m := at.OneTurn(task("editor", "job"), task("remover", "job"), task("reader", "job"))
	start := restarts(t, deepagent.Config{Model: m, SubAgents: []deepagent.SubAgent{
		worker("editor", edit("/a", "old", "new")), worker("remover", remove("/b")), worker("reader", read("/a"), read("/b")),
	}})

	runWith(t, start(), map[string]string{"/a": "old", "/b": "old", "/c": "old"})

	assert.Equal(t, map[string]string{"/a": "new", "/c": "old"}, files(t, at.State(t, start()).Values))
	assert.Empty(t, at.LastRequest(m).After)
}

func TestConflictOfSiblingsKeepsBothVersionsAndIsToldUntilResolved(t *testing.T) {
	m := modeltest.Script(
		model.Assistant("", task("left", "job"), task("right", "job")),
		model.Assistant("", remove("/f.conflict-1.md")),
		model.Assistant("done"),
	)
	start := restarts(t, deepagent.Config{
		Model:       m,
		SubAgents:   []deepagent.SubAgent{worker("left", edit("/f.md", "old", "left")), worker("right", edit("/f.md", "old", "right"))},
		InterruptOn: map[string]react.Approval{"delete": {}},
	})

	runWith(t, start(), map[string]string{"/f.md": "old"})
	assert.Equal(t, map[string]string{"/f.md": "left", "/f.conflict-1.md": "right"}, files(t, at.State(t, start()).Values))
	require.Len(t, at.LastRequest(m).After, 1)
	assert.Contains(t, at.LastRequest(m).After[0].Text(), "/f.conflict-1.md")

	at.Resume(t, start(), at.Decide(react.Approve()))
	assert.Empty(t, at.LastRequest(m).After)
}

func TestSubAgentBetweenClashingCallsPausesAndResumes(t *testing.T) {
	editor := worker("editor", edit("/f", "one", "two"))
	start := restarts(t, deepagent.Config{
		Model:       at.OneTurn(write("/f", "one"), task("editor", "job"), read("/f")),
		SubAgents:   []deepagent.SubAgent{editor},
		InterruptOn: map[string]react.Approval{"edit_file": {}},
	})

	require.True(t, at.Run(t, start()).Paused)
	result := at.Resume(t, start(), at.Decide(react.Approve()))

	assert.Contains(t, at.Results(result.State.Messages)[2], "two")
	assert.Equal(t, map[string]string{"/f": "two"}, files(t, result.Values))
	assert.Equal(t, 2, editor.Model.(*modeltest.Model).Calls())
}

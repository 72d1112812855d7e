package deepagent_test

import (
	"context"
	"errors"
	"testing"

	"github.com/deepstep-go/deepstep/internal/version"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// senders returns a function that builds, on one reopened file, an agent which sends
// twice in one turn.
func senders(t *testing.T, log *at.Log) func(prompt string, sealed bool) *react.Agent {
	reopen := at.Disk(t)
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) == 1 {
			return model.Assistant("", at.Text("send", "a"), at.Text("send", "b")), nil
		}
		return model.Assistant("done"), nil
	})
	return func(prompt string, sealed bool) *react.Agent {
		return build(t, deepagent.Config{
			Model: m, SystemPrompt: prompt, Sealed: sealed,
			Tools: []*tool.Tool{log.Tool("send")}, Graph: graph.Config{Name: "desk", Checkpointer: reopen()},
		})
	}
}

func TestRunStoresItsDigestOnce(t *testing.T) {
	agent := senders(t, new(at.Log))("Old.", false)
	result := at.Run(t, agent)
	at.Run(t, agent)

	assert.Equal(t, describe(t, agent).Digest(), must(deepagent.Digest.From(at.State(t, agent).Values)))
	assert.NotContains(t, string(must(result.Values.MarshalJSON())), "definition")
	for event, err := range agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread), graph.Modes(stream.Custom)) {
		require.NoError(t, err)
		assert.IsNotType(t, definition.Change{}, event.Data)
	}
	_, err := agent.Invoke(t.Context(), graph.Update(deepagent.Digest.Write("sha256:other")), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, "definition_digest")
}

func TestUnsealedResumeUnderAnotherDefinitionIsReportedOnce(t *testing.T) {
	for _, node := range []string{react.NodeModel, react.NodeTools} {
		log := new(at.Log)
		restart := senders(t, log)
		old := restart("Old.", false)
		at.Run(t, old, graph.PauseBefore(node))
		agent := restart("New.", false)

		var changes []definition.Change
		for _, event := range at.Events(t, agent.StreamResume(t.Context(), at.Thread, graph.Modes(stream.Custom))) {
			if change, ok := event.Data.(definition.Change); ok {
				changes = append(changes, change)
			}
		}

		want := definition.Change{Type: "definition_change", From: describe(t, old).Digest(), To: describe(t, agent).Digest(), Fields: []string{"/prompt"}}
		assert.Equal(t, []definition.Change{want}, changes)
		assert.Len(t, log.Lines(), 2)
		assert.Equal(t, &want, must(deepagent.Changed.From(at.Resume(t, agent).Values)))
		assert.Equal(t, want.To, must(deepagent.Digest.From(at.State(t, agent).Values)))
		assert.Nil(t, must(deepagent.Changed.From(at.Run(t, agent).Values)))
	}
}

func TestAnUpgradeAloneDoesNotStrandASealedThread(t *testing.T) {
	log := new(at.Log)
	restart := senders(t, log)
	at.Run(t, restart("Old.", true), graph.PauseBefore(react.NodeTools))
	defer func(built func() string) { version.Deepstep = built }(version.Deepstep)
	version.Deepstep = func() string { return "v99.0.0" }

	_, err := restart("New.", true).Resume(t.Context(), at.Thread)
	require.ErrorAs(t, err, new(*deepagent.ChangedError))

	result := at.Resume(t, restart("Old.", true))
	assert.Equal(t, "done", result.State.Answer())
	assert.Equal(t, []string{"/deepstep_version", "/subagents/general-purpose/deepstep_version"}, must(deepagent.Changed.From(result.Values)).Fields)
}

func TestResumeIsRefusedIfEitherDefinitionIsSealed(t *testing.T) {
	for _, sealed := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		log := new(at.Log)
		restart := senders(t, log)
		at.Run(t, restart("Old.", sealed[0]), graph.PauseBefore(react.NodeTools))

		_, err := restart("New.", sealed[1]).Resume(t.Context(), at.Thread)

		changed, ok := errors.AsType[*deepagent.ChangedError](err)
		require.True(t, ok, err)
		assert.Contains(t, changed.Fields, "/prompt")
		assert.Contains(t, err.Error(), "/prompt")
		assert.Empty(t, log.Lines())
		assert.Equal(t, "done", at.Resume(t, restart("Old.", sealed[0])).State.Answer())
		assert.Len(t, log.Lines(), 2)
	}
}

func TestNewInputMovesASealedThreadOnAndSaysSo(t *testing.T) {
	restart := senders(t, new(at.Log))
	at.Run(t, restart("Old.", true))
	result := at.Run(t, restart("New.", true))
	assert.Equal(t, []string{"/prompt"}, must(deepagent.Changed.From(result.Values)).Fields)
}

func TestPausedSubAgentDoesNotGoOnUnderAnotherSealedDefinition(t *testing.T) {
	log, reopen := new(at.Log), at.Disk(t)
	restart := func(prompt string) *react.Agent {
		sub := worker("clerk", at.Text("send", "a"))
		sub.SystemPrompt = prompt
		return build(t, deepagent.Config{
			Model: at.OneTurn(task("clerk", "Send.")), SubAgents: []deepagent.SubAgent{sub}, Tools: []*tool.Tool{log.Tool("send")},
			InterruptOn: map[string]react.Approval{"send": {}}, Sealed: true, Graph: graph.Config{Checkpointer: reopen()},
		})
	}
	require.True(t, at.Run(t, restart("Old.")).Paused)

	_, err := restart("New.").Resume(t.Context(), at.Thread, at.Decide(react.Approve()))

	require.ErrorContains(t, err, "in /subagents/clerk/prompt;")
	assert.Empty(t, log.Lines())
	at.Resume(t, restart("Old."), at.Decide(react.Approve()))
	assert.Len(t, log.Lines(), 1)
}

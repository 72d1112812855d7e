package released

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

var withContent = trajectory.Config{Content: true}

// recordedAgent has no built-in tools, whose wording a release may change and a replay
// would then report.
func recordedAgent(t *testing.T, saver checkpoint.Saver, w *work) *react.Agent {
	agent, err := react.New(react.Config{
		Model: scriptedModel(w), SystemPrompt: "Be brief.", Tools: []*tool.Tool{w.tool("publish")},
		InterruptOn: map[string]react.Approval{"publish": {}},
		Middleware:  []react.Middleware{budget.Limits{ModelCalls: 10}},
		Graph:       graph.Config{Checkpointer: saver},
	})
	require.NoError(t, err)
	return agent
}

// writeRecorded finishes one thread, and stops another between an approval and its call.
func writeRecorded(t *testing.T, saver checkpoint.Saver) {
	ctx, agent := trajectory.Record(t.Context(), withContent), recordedAgent(t, saver, &work{})
	for _, thread := range []string{"recorded", "approved"} {
		_, err := agent.Invoke(ctx, react.Say("Publish."), graph.Thread(thread))
		require.NoError(t, err)
	}
	approve := graph.Answer(react.Decide(react.Approve()))
	_, err := agent.Resume(ctx, "recorded", approve)
	require.NoError(t, err)
	_, err = agent.Resume(ctx, "approved", approve, graph.PauseBefore(react.NodeTools))
	require.NoError(t, err)
}

func loadTrajectory(t *testing.T, saver checkpoint.Saver) *trajectory.Trajectory {
	t.Helper()
	recorded, err := trajectory.Load(t.Context(), saver, "recorded", withContent)
	require.NoError(t, err)
	return recorded
}

func resumeRecorded(t *testing.T, f format, saver checkpoint.Saver) {
	assertHolds(t, string(f.read(t, trajectoryFile)), loadTrajectory(t, saver))

	var w work
	result, err := recordedAgent(t, saver, &w).Resume(t.Context(), "approved")
	require.NoError(t, err)
	assert.Equal(t, "[publish done]", result.State.Answer(), "the stored approval must hold")
	assert.Equal(t, []string{"model: Publish. 1", "publish"}, w.sorted())
	spent, err := budget.Spent(t.Context(), saver, "approved")
	require.NoError(t, err)
	assert.Equal(t, 2, spent.ModelCalls, "one call is from before the thread was stored")
}

func TestTrajectoryFileReplays(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		var w work
		trajectory.Check(t, recordedAgent(t, nil, &w), filepath.Join(string(f), trajectoryFile))
		assert.Empty(t, w.sorted())
	})
}

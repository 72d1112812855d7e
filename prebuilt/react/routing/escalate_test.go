package routing_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

func escalating(t *testing.T, remote model.Model) *routing.Router {
	return newRouter(t, routing.Config{Large: saying("large"), Remote: remote, Choose: always(routing.Remote)})
}

// headed adds a header to each request.
type headed struct{}

func (headed) Name() string { return "headed" }

func (headed) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.Headers = map[string]string{"X-Key": "hush-hush"}
	return next(ctx, call)
}

func TestWhatIsShownIsWhatIsSent(t *testing.T) {
	remote, log := named("remote", agenttest.OneTurn(agenttest.Text("read", "diary"))), new(agenttest.Log)
	restart := agenttest.Restarts(t, react.Config{
		Model: escalating(t, remote), SystemPrompt: "Be brief.", Tools: []*tool.Tool{log.Tool("read")},
		Middleware: []react.Middleware{headed{}, budget.Limits{ModelCalls: 2}},
	})
	result := agenttest.Run(t, restart())
	for sent, transcript := range [][]string{{"human: go"}, {"human: go", "ai: [read]", "tool: read diary"}} {
		shown := outgoing(t, result.Interrupts)
		assert.Equal(t, "scripted:remote", shown.Model)
		assert.Equal(t, transcript, agenttest.Transcript(shown.Messages))
		assert.Equal(t, []string{"X-Key"}, shown.Headers)
		assert.NotContains(t, string(result.Interrupts[0].Value), "hush-hush")
		require.Equal(t, sent, remote.Calls(), "each request waits for its own approval")

		result = agenttest.Resume(t, restart(), approve)
		req := agenttest.LastRequest(remote)
		assert.Equal(t, transcript, agenttest.Transcript(req.Messages))
		assert.Equal(t, shown.System, req.System)
		assert.Equal(t, shown.Tools, req.Tools)
	}
	assert.Equal(t, "done", result.State.Answer())
}

func TestARefusalKeepsTheRequestLocal(t *testing.T) {
	remote := saying("remote")
	agent := agenttest.New(t, react.Config{Model: escalating(t, remote)})
	agenttest.Run(t, agent)
	assert.Equal(t, "large", agenttest.Resume(t, agent, reject).State.Answer())

	alone := agenttest.New(t, react.Config{Model: routing.AskFirst(remote), Middleware: []react.Middleware{middleware.ModelRetry(middleware.ModelRetryConfig{})}})
	agenttest.Run(t, alone)
	_, err := alone.Resume(t.Context(), agenttest.Thread, reject)
	require.ErrorIs(t, err, routing.ErrDeclined)
	require.ErrorContains(t, err, "it is private")
	assert.Zero(t, remote.Calls())
}

func TestOnlyAPlainYesOrNoIsAnAnswer(t *testing.T) {
	remote := saying("remote")
	agent := agenttest.New(t, react.Config{Model: escalating(t, remote)})
	agenttest.Run(t, agent)
	for _, decisions := range [][]react.Decision{
		nil, {react.Approve(), react.Approve()}, {react.Respond("hi")}, {react.Edit(routing.Action, []byte("{}"))},
		{{Type: react.DecisionApprove, Message: "but leave out my name"}},
	} {
		_, err := agent.Resume(t.Context(), agenttest.Thread, agenttest.Decide(decisions...))
		require.ErrorContains(t, err, "send one decision")
	}
	outgoing(t, agenttest.Resume(t, agent).Interrupts)
	assert.Zero(t, remote.Calls())
	assert.Equal(t, "remote", agenttest.Resume(t, agent, approve).State.Answer())
}

func TestAnApprovalDoesNotCoverARequestThatHasChanged(t *testing.T) {
	remote := saying("remote")
	agent := agenttest.New(t, react.Config{Model: escalating(t, remote)})
	agenttest.Run(t, agent)
	agenttest.Update(t, agent, react.Say("my password is 123"))
	shown := outgoing(t, agenttest.Resume(t, agent, approve).Interrupts)
	require.Zero(t, remote.Calls())
	assert.Equal(t, []string{"human: go", "human: my password is 123"}, agenttest.Transcript(shown.Messages))
	assert.Equal(t, "remote", agenttest.Resume(t, agent, approve).State.Answer())
}

func TestNothingLeavesIfTheLocalModelHasRecoveredMeanwhile(t *testing.T) {
	remote := saying("remote")
	config := react.Config{
		Model: failing("large", model.ErrBusy), Middleware: []react.Middleware{middleware.ModelFallback(routing.AskFirst(remote))},
		Graph: graph.Config{Checkpointer: checkpoint.NewMemory()},
	}
	outgoing(t, agenttest.Run(t, agenttest.New(t, config)).Interrupts)
	config.Model = saying("large")
	agent := agenttest.New(t, config)
	_, err := agent.Resume(t.Context(), agenttest.Thread, approve)
	require.ErrorAs(t, err, new(*graph.AnswerError))
	assert.Equal(t, "large", agenttest.Resume(t, agent).State.Answer())
	assert.Zero(t, remote.Calls())
}

func TestEachRetryIsApprovedAndNoneIsSentTwice(t *testing.T) {
	var remote *modeltest.Model
	remote = modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		switch remote.Calls() {
		case 1:
			return model.Message{}, model.ErrBusy
		case 2:
			return model.Assistant(""), nil // a repair asks again, with a hint
		}
		return model.Assistant("at last"), nil
	})
	restart := agenttest.Restarts(t, react.Config{Model: escalating(t, remote), Middleware: []react.Middleware{
		middleware.ModelRetry(middleware.ModelRetryConfig{Policy: graph.RetryPolicy{InitialWait: 1}}),
	}})
	result := agenttest.Run(t, restart())
	for sent, messages := range []int{1, 1, 2} {
		assert.Len(t, outgoing(t, result.Interrupts).Messages, messages)
		require.Equal(t, sent, remote.Calls())
		result = agenttest.Resume(t, restart(), approve)
	}
	assert.Equal(t, "at last", result.State.Answer())
	assert.Equal(t, 3, remote.Calls())
}

func TestNothingLeavesIfNobodyCanBeAsked(t *testing.T) {
	remote := saying("remote")
	agent, err := react.New(react.Config{Model: escalating(t, remote)})
	require.NoError(t, err)
	_, err = agent.Invoke(t.Context(), react.Say("go"))
	require.ErrorIs(t, err, graph.ErrNoCheckpointer)
	_, err = routing.AskFirst(remote).Generate(t.Context(), hello, nil)
	require.ErrorIs(t, err, graph.ErrNoCheckpointer)
	assert.Zero(t, remote.Calls())
}

func TestSubAgentsAskAndSummariesStayLocal(t *testing.T) {
	remote := saying("remote")
	writer := escalating(t, remote)
	summarizing := middleware.Summarization(middleware.SummarizationConfig{
		Model: writer, Trigger: middleware.ContextSize{Messages: 3}, Keep: middleware.ContextSize{Messages: 1},
	})
	agent := agenttest.New(t, react.Config{Model: saying("small"), Middleware: []react.Middleware{summarizing}})
	result, err := agent.Invoke(t.Context(), agenttest.Add(model.User("one"), model.Assistant(strings.Repeat("two ", 99)), model.User("three")), onThread)
	require.NoError(t, err)
	assert.Contains(t, result.State.Messages[0].Text(), "large")

	job := modeltest.Call("task", map[string]string{"subagent_type": "expert", "description": "the hard part"})
	agent = deep(t, deepagent.Config{Model: agenttest.OneTurn(job), Sealed: true, SubAgents: []deepagent.SubAgent{{Name: "expert", Description: "Knows.", Model: writer}}})
	assert.Equal(t, []string{"human: the hard part"}, agenttest.Transcript(outgoing(t, agenttest.Run(t, agent).Interrupts).Messages))
	require.Zero(t, remote.Calls())
	assert.Equal(t, []string{"tool: remote"}, agenttest.Results(agenttest.Resume(t, agent, approve).State.Messages))
	assert.Equal(t, "expert", agenttest.LastRequest(remote).Headers["X-Deepstep-Subagent"])
}

func TestARequestThatNeedsASummaryIsAskedAboutOnce(t *testing.T) {
	for name, remoteSummary := range map[string]bool{"a local summary": false, "a remote summary": true} {
		t.Run(name, func(t *testing.T) {
			remote, reopen := saying("remote"), agenttest.Disk(t)
			config := deepagent.Config{Model: escalating(t, remote), Window: smallWindow, Sealed: true}
			if remoteSummary {
				summarizing := summarize.Middleware(backend.State(), summarize.Config{Model: routing.AskFirst(remote), Window: smallWindow})
				config.Middleware = []react.Middleware{summarizing}
			}
			restart := func() *react.Agent {
				config.Graph.Checkpointer = reopen()
				return deep(t, config)
			}
			result, err := restart().Invoke(t.Context(), longThread(), onThread)
			require.NoError(t, err)
			asked := 0
			for ; len(result.Interrupts) > 0; asked++ {
				require.Equal(t, asked, remote.Calls())
				shown := outgoing(t, result.Interrupts)
				result = agenttest.Resume(t, restart(), approve)
				assert.Equal(t, agenttest.Transcript(shown.Messages), agenttest.Transcript(slices.Collect(agenttest.LastRequest(remote).Conversation())))
			}
			assert.Equal(t, "remote", result.State.Answer())
			assert.Equal(t, remoteSummary, asked > 1)
		})
	}
}

func TestAReplayAsksNobodyAndNoticesALostApproval(t *testing.T) {
	remote, saver := named("remote", agenttest.OneTurn(agenttest.Text("read", "diary"))), checkpoint.NewMemory()
	config := react.Config{Model: escalating(t, remote), Tools: []*tool.Tool{new(agenttest.Log).Tool("read")}, Graph: graph.Config{Checkpointer: saver}}
	agent, ctx := agenttest.New(t, config), trajectory.Record(t.Context(), withContent)
	_, err := agent.Invoke(ctx, react.Say("go"), onThread)
	require.NoError(t, err)
	for _, answer := range []graph.Option{approve, reject} {
		_, err = agent.Resume(ctx, agenttest.Thread, answer)
		require.NoError(t, err)
	}
	loaded, decisions := recorded(t, saver)
	assert.Equal(t, []string{"escalation asked", "escalation approve", "escalation asked", "escalation reject"}, decisions)
	require.NoError(t, trajectory.Replay(ctx, agent, loaded))

	config.Model = remote
	var difference *trajectory.Difference
	require.ErrorAs(t, trajectory.Replay(ctx, agenttest.New(t, config), loaded), &difference)
	assert.Equal(t, trajectory.Policy, difference.Change)
	assert.Equal(t, 1, remote.Calls())
}

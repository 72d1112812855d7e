package subagent_test

import (
	"context"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// saying returns a graph, not an agent, that adds the messages.
func saying(t *testing.T, name string, messages ...model.Message) subagent.Agent {
	g := graph.New[struct{}](react.Messages)
	g.AddNode("say", func(context.Context, struct{}) (graph.Command, error) { return at.Add(messages...), nil })
	g.AddEdge(graph.Start, "say")
	app, err := g.Compile(graph.Config{Name: name})
	require.NoError(t, err)
	return subagent.Of(app, "Speaks.")
}

func task(agent, job string) model.ToolCall {
	return modeltest.Call("task", map[string]string{"subagent_type": agent, "description": job})
}

func delegating(m model.Model, agents ...subagent.Agent) react.Config {
	delegation := subagent.Middleware(agents...)
	return react.Config{Model: m, Middleware: []react.Middleware{delegation}}
}

func TestParentGetsOnlyTheLastWordsOrWhatWentWrong(t *testing.T) {
	m := at.OneTurn(task("talker", "job"), task("mute", "job"), task("nobody", "job"), task("talker", " "))
	talker := saying(t, "talker", model.Assistant("first"), model.Assistant("last"), model.Assistant(""))

	messages := at.Run(t, at.New(t, delegating(m, talker, saying(t, "mute")))).State.Messages

	require.Len(t, messages, 7)
	for i, want := range []string{"^tool: last$", "^error: .*without saying", "^error: .*talker, mute$", "^error: .*description is empty"} {
		assert.Regexp(t, want, at.Results(messages)[i])
	}
}

func TestMiddlewareNeedsUsableSubAgents(t *testing.T) {
	for want, agents := range map[string][]subagent.Agent{
		"no sub-agents":  nil,
		"no graph":       {subagent.Of[react.State](nil, "Nothing.")},
		"no name":        {saying(t, "")},
		"two sub-agents": {saying(t, "a"), saying(t, "a")},
	} {
		err := invalid.Err(subagent.Middleware(agents...))
		assert.ErrorContains(t, err, want)
	}
}

func TestApprovalTwoLevelsDownReachesTheCaller(t *testing.T) {
	var ran at.Log
	named := func(name string, config react.Config) subagent.Agent {
		config.Graph.Name = name
		app, err := react.New(config)
		require.NoError(t, err)
		return subagent.Of(app, "Works.")
	}
	m := at.OneTurn(at.Text("send", "a"))
	inner := named("inner", react.Config{Model: m, Tools: []*tool.Tool{ran.Tool("send")}, InterruptOn: map[string]react.Approval{"send": {}}})
	middle := named("middle", delegating(at.OneTurn(task("inner", "job")), inner))
	start := at.Restarts(t, delegating(at.OneTurn(task("middle", "job")), middle))
	require.Len(t, at.Run(t, start()).Interrupts, 1)

	_, err := start().Resume(t.Context(), at.Thread, at.Decide())
	require.ErrorAs(t, err, new(*graph.AnswerError))

	assert.Equal(t, "done", at.Resume(t, start(), at.Decide(react.Approve())).State.Answer())
	assert.Equal(t, []string{"send a"}, ran.Lines())
	assert.Equal(t, 2, m.Calls())
}

package routing_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	smallWindow = 4096
	largeWindow = 32_768
)

var hello = model.Request{Messages: []model.Message{model.User("hello")}}

func named(name string, m *modeltest.Model) *modeltest.Model {
	info := model.Info{Provider: "scripted", Name: name, Window: largeWindow}
	if name == "small" {
		info.Window = smallWindow
	}
	return m.With(modeltest.Config{Info: &info})
}

// saying returns a model that answers with its name.
func saying(name string) *modeltest.Model {
	return named(name, modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant(name), nil }))
}

func failing(name string, err error) *modeltest.Model {
	return named(name, modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, err }))
}

func always(tier routing.Tier) func(context.Context, model.Request) routing.Tier {
	return func(context.Context, model.Request) routing.Tier { return tier }
}

func newRouter(t *testing.T, config routing.Config) *routing.Router {
	t.Helper()
	r, err := routing.New(config)
	require.NoError(t, err)
	return r
}

func chat(t *testing.T, m model.Model, req model.Request) string {
	t.Helper()
	reply, err := model.Chat(t.Context(), m, req)
	require.NoError(t, err)
	return reply.Text()
}

func deep(t *testing.T, config deepagent.Config) *react.Agent {
	t.Helper()
	config.Graph = agenttest.Checked(config.Graph)
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

// outgoing returns what the one pending escalation shows.
func outgoing(t *testing.T, interrupts []stream.Interrupt) (shown routing.Outgoing) {
	t.Helper()
	require.Len(t, interrupts, 1)
	var request react.ApprovalRequest
	require.NoError(t, interrupts[0].Decode(&request))
	require.Len(t, request.Actions, 1)
	require.Equal(t, routing.Action, request.Actions[0].Name)
	require.NoError(t, json.Unmarshal(request.Actions[0].Args, &shown))
	return shown
}

var (
	approve     = agenttest.Decide(react.Approve())
	reject      = agenttest.Decide(react.Reject("it is private"))
	onThread    = graph.Thread(agenttest.Thread)
	withContent = trajectory.Config{Content: true}
)

// recorded returns the thread's trajectory, and its decisions.
func recorded(t *testing.T, saver checkpoint.Saver) (_ *trajectory.Trajectory, decisions []string) {
	t.Helper()
	loaded, err := trajectory.Load(t.Context(), saver, agenttest.Thread, withContent)
	require.NoError(t, err)
	for _, run := range loaded.Runs {
		for _, e := range run.Events {
			if e.Kind == trajectory.KindDecision {
				decisions = append(decisions, e.Policy+" "+e.Verdict)
			}
		}
	}
	return loaded, decisions
}

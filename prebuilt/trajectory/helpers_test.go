package trajectory_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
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
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var bare, whole = trajectory.Config{}, trajectory.Config{Content: true}

type args = map[string]any

// session is a recorded thread of a deep agent.
type session struct {
	*testing.T
	ctx    context.Context
	config deepagent.Config
	saver  checkpoint.Saver
	agent  *react.Agent
}

func newSession(t *testing.T, recording trajectory.Config, config deepagent.Config) *session {
	s := &session{T: t, ctx: trajectory.Record(t.Context(), recording), config: config}
	s.config.Graph = agenttest.Checked(config.Graph)
	s.saver, s.agent = s.config.Graph.Checkpointer, s.build(func(*deepagent.Config) {})
	return s
}

func (s *session) build(change func(*deepagent.Config)) *react.Agent {
	config := s.config
	change(&config)
	agent, err := deepagent.New(s.Context(), config)
	require.NoError(s, err)
	return agent
}

func (s *session) try(text string, opts ...graph.Option) (graph.Result[react.State], error) {
	return s.agent.Invoke(s.ctx, react.Say(text), append(opts, graph.Thread(agenttest.Thread))...)
}

func (s *session) say(text string) graph.Result[react.State] {
	s.Helper()
	result, err := s.try(text)
	require.NoError(s, err)
	return result
}

func (s *session) resume(opts ...graph.Option) graph.Result[react.State] {
	s.Helper()
	result, err := s.agent.Resume(s.ctx, agenttest.Thread, opts...)
	require.NoError(s, err)
	return result
}

// load returns the trajectory after a trip through indented JSON.
func (s *session) load(config trajectory.Config) (loaded *trajectory.Trajectory) {
	s.Helper()
	t, err := trajectory.Load(s.Context(), s.saver, agenttest.Thread, config)
	require.NoError(s, err)
	require.NoError(s, json.Unmarshal([]byte(asJSON(s.T, t)), &loaded))
	return loaded
}

// replay replays the thread on a changed agent, whose model must not be called.
func (s *session) replay(change func(*deepagent.Config)) error {
	s.Helper()
	info, err := s.config.Model.Describe(s.Context())
	require.NoError(s, err)
	silent := modeltest.Script().With(modeltest.Config{Info: &info})
	err = trajectory.Replay(s.ctx, s.build(func(c *deepagent.Config) {
		if c.Model = silent; change != nil {
			change(c)
		}
	}), s.load(whole))
	require.Zero(s, silent.Calls())
	return err
}

func asJSON(t *testing.T, value any) string {
	data, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return string(data)
}

// story gives a line to each event of an agent, and to the end of each run.
func story(t *trajectory.Trajectory, agent string) (lines []string) {
	add := func(words ...string) {
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	for _, run := range t.Runs {
		for _, e := range run.Events {
			if e.Kind == trajectory.KindModel {
				e.Name = e.Request.Purpose
				for _, call := range e.Calls {
					e.Name += " " + call.Name
				}
			}
			if e.Agent == agent {
				add(string(e.Kind), e.Name, e.Policy, e.Verdict, string(e.Status), e.Cause)
			}
		}
		add("=>", string(run.Ended), run.Cause)
	}
	return lines
}

// byJob returns a scripted model that has a script for each first message.
func byJob(scripts map[string][]model.Message) *modeltest.Model {
	return modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		script, ok := scripts[req.Messages[0].Text()]
		if !ok {
			return model.Message{}, errors.New("no script")
		}
		return modeltest.Script(script...).Generate(ctx, req, nil)
	})
}

func calling(calls ...model.ToolCall) model.Message { return model.Assistant("", calls...) }

func task(id, job string) model.ToolCall {
	call := modeltest.Call("task", args{"subagent_type": "general-purpose", "description": job})
	call.ID = id
	return call
}

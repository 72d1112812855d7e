package deepagent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestSubAgentInheritsWhatItDoesNotSet(t *testing.T) {
	var ran at.Log
	send := at.Text("send", "a")
	inheriting, bare, ungated := at.OneTurn(send), at.OneTurn(send), at.OneTurn(send)
	parent := at.OneTurn(task("inheriting", "job"), task("bare", "job"), task("ungated", "job"))
	agent := build(t, deepagent.Config{
		Model:        byJob(map[string]*modeltest.Model{"go": parent, "job": inheriting}),
		SystemPrompt: "parent",
		Tools:        []*tool.Tool{ran.Tool("send")},
		Middleware:   []react.Middleware{middleware.TodoList()},
		InterruptOn:  map[string]react.Approval{"send": {}},
		SubAgents: []deepagent.SubAgent{
			{Name: "inheriting", Description: "A.", SystemPrompt: "child"},
			{Name: "bare", Description: "B.", Model: bare, Tools: []*tool.Tool{}},
			{Name: "ungated", Description: "C.", Model: ungated, InterruptOn: map[string]react.Approval{}},
		},
	})

	assert.Len(t, at.Run(t, agent).Interrupts, 1)

	assert.Len(t, ran.Lines(), 1)
	assert.Equal(t, []int{1, 2, 2}, []int{inheriting.Calls(), bare.Calls(), ungated.Calls()})
	req := at.LastRequest(inheriting)
	assert.Equal(t, []string{"human: job"}, at.Transcript(req.Messages))
	assert.Equal(t, model.Text("child"), req.System)
	assert.Equal(t, fileTools+" send", at.ToolNames(req))
	assert.Equal(t, fileTools, at.ToolNames(at.LastRequest(bare)))
}

func TestApprovalsHoldUnderReplacedFileMiddleware(t *testing.T) {
	replacement := filetools.Middleware(backend.State(), filetools.Config{})
	agent := build(t, deepagent.Config{
		Model:       byJob(map[string]*modeltest.Model{"go": at.OneTurn(task("general-purpose", "job")), "job": at.OneTurn(write("/f", "x"))}),
		Middleware:  []react.Middleware{replacement},
		InterruptOn: map[string]react.Approval{"write_file": {}},
	})

	require.True(t, at.Run(t, agent).Paused)
	assert.Empty(t, files(t, at.Resume(t, agent, at.Decide(react.Reject(""))).Values))
}

func TestStatePassesBothWaysExceptThePlanAndPrivateChannels(t *testing.T) {
	type user string
	notes, secret := state.Reduce("notes", reducers.Append[string]()), state.Reduce("secret", reducers.Append[string](), state.Private)
	var seen at.Log
	visit := tool.New("visit", "Visits.", func(ctx context.Context, args at.TextArgs) (string, error) {
		n, _ := notes.Read(ctx)
		s, _ := secret.Read(ctx)
		todos, _ := middleware.Todos.Read(ctx)
		who, _ := graph.RunContextOf[user](ctx)
		seen.Add(fmt.Sprint(n, s, len(todos), " ", who))
		mark := []string{args.Text}
		return "ok", graph.Write(ctx, notes.Write(mark), secret.Write(mark), middleware.Todos.Write([]middleware.Todo{{Content: args.Text}}))
	})
	child := worker("child", at.Text("visit", "c"))
	child.Middleware = []react.Middleware{middleware.TodoList()}
	m := modeltest.Script(
		model.Assistant("", at.Text("visit", "p")), model.Assistant("", task("child", "job")), model.Assistant("", at.Text("visit", "p")), model.Assistant("done"),
	)

	at.Run(t, build(t, deepagent.Config{
		Model: m, Tools: []*tool.Tool{visit}, Channels: []state.Channel{notes, secret}, Middleware: child.Middleware, SubAgents: []deepagent.SubAgent{child},
	}), graph.RunContext(user("ada")))

	assert.Equal(t, []string{"[] [] 0 ada", "[p] [] 0 ada", "[p c] [p] 1 ada"}, seen.Lines())
}

func TestEventsOfTwinSubAgentsAreToldApart(t *testing.T) {
	a, b := task("twin", "job"), task("twin", "job")
	a.ID, b.ID = "a", "b"
	agent := build(t, deepagent.Config{Model: at.OneTurn(a, b), SubAgents: []deepagent.SubAgent{worker("twin", at.Call("ls", "{}"))}})

	paths, texts := map[string]string{}, map[string]string{}
	for _, event := range at.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread), graph.Subgraphs(), graph.Modes(stream.Messages, stream.Updates))) {
		if len(event.Namespace) == 0 {
			continue
		}
		assert.Equal(t, "twin", event.Graph)
		assert.Regexp(t, `^tools:[^|]+$`, event.Namespace.String())
		paths[event.Namespace.String()] = event.Cause
		if chunk, ok := event.Data.(model.Chunk); ok {
			texts[event.Cause] += chunk.Text
		}
	}

	assert.Len(t, paths, 2)
	assert.Equal(t, map[string]string{"a": "done", "b": "done"}, texts)
}

func TestPausedSubAgentsStateIsReadThroughItsParent(t *testing.T) {
	writer := worker("writer")
	writer.Model = modeltest.Script(model.Assistant("", write("/f", "x")), model.Assistant("", remove("/f")))
	start := restarts(t, deepagent.Config{
		Model: at.OneTurn(task("writer", "job")), SubAgents: []deepagent.SubAgent{writer}, InterruptOn: map[string]react.Approval{"delete": {}},
	})
	at.Run(t, start())

	snapshot := at.State(t, start(), graph.Subgraphs())

	require.Len(t, snapshot.Tasks, 1)
	require.Len(t, snapshot.Tasks[0].Snapshots, 1)
	child := snapshot.Tasks[0].Snapshots[0]
	assert.Regexp(t, `^human: job;ai: \[write_file];tool: .*;ai: \[delete]$`, strings.Join(at.Transcript(child.State.Messages), ";"))
	assert.Equal(t, snapshot.Interrupts, child.Interrupts)
	assert.Equal(t, map[string]string{"/f": "x"}, files(t, child.Values))
	assert.Empty(t, files(t, snapshot.Values))
}

func TestJobThatIsTooLargeGoesBackToTheModelAndItsSiblingIsKept(t *testing.T) {
	looping := endless()
	overflowing := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Message{}, &model.OverflowError{Window: 10}
	})
	agent := build(t, deepagent.Config{
		Model: at.OneTurn(task("looping", "job"), task("overflowing", "job"), task("writer", "job")),
		SubAgents: []deepagent.SubAgent{
			{Name: "looping", Description: "A.", Model: looping, RecursionLimit: 6},
			{Name: "overflowing", Description: "B.", Model: overflowing},
			worker("writer", write("/f", "x")),
		},
	})

	result := at.Run(t, agent)

	assert.Regexp(t, "^error: .*limit of 6 steps.*\nerror: .*context window.*\ntool: done$", strings.Join(at.Results(result.State.Messages), "\n"))
	assert.Equal(t, 3, looping.Calls())
	assert.Equal(t, map[string]string{"/f": "x"}, files(t, result.Values))
}

func TestFailedSubAgentFailsTheRunAndResumesWhereItWas(t *testing.T) {
	var ran at.Log
	script, outage := at.OneTurn(at.Text("echo", "a")), model.ErrUnreachable
	flaky := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) > 1 && outage != nil {
			return model.Message{}, outage
		}
		return script.Generate(ctx, req, nil)
	})
	start := restarts(t, deepagent.Config{
		Model: at.OneTurn(task("flaky", "job")), Tools: []*tool.Tool{ran.Tool("echo")},
		SubAgents: []deepagent.SubAgent{{Name: "flaky", Description: "A.", Model: flaky}},
	})

	_, err := start().Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	require.ErrorIs(t, err, model.ErrUnreachable)
	assert.ErrorContains(t, err, `sub-agent "flaky"`)

	outage = nil
	assert.Equal(t, []string{"tool: done"}, at.Results(at.Resume(t, start()).State.Messages))
	assert.Len(t, ran.Lines(), 1)
}

func TestCompiledSubAgentInheritsNoApprovals(t *testing.T) {
	var ran at.Log
	send := []*tool.Tool{ran.Tool("send")}
	own, err := react.New(react.Config{Model: at.OneTurn(at.Text("send", "a")), Tools: send, Graph: graph.Config{Name: "own"}})
	require.NoError(t, err)

	result := at.Run(t, build(t, deepagent.Config{
		Model: at.OneTurn(task("own", "job")), Tools: send, InterruptOn: map[string]react.Approval{"send": {}},
		CompiledSubAgents: []subagent.Agent{subagent.Of(own, "Sends.")},
	}))

	assert.Equal(t, []string{"tool: done"}, at.Results(result.State.Messages))
}

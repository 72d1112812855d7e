package react_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func TestAgentCallsToolsUntilTheModelAnswers(t *testing.T) {
	var ran at.Log
	m := at.OneTurn(at.Text("echo", "a"))
	agent := at.New(t, react.Config{Model: m, SystemPrompt: "Be brief.", Tools: tools(ran.Tool("echo")), Graph: graph.Config{Name: "ada"}})

	s := at.Run(t, agent).State

	require.Equal(t, []string{"human: go", "ai: [echo]", "tool: echo a", "ai: done"}, at.Transcript(s.Messages))
	assert.Equal(t, "done", s.Answer())
	assert.Equal(t, "ada", s.Messages[1].Name)
	assert.Equal(t, s.Messages[1].ToolCalls[0].ID, s.Messages[2].ToolCallID)
	assert.Equal(t, model.Text("Be brief."), at.LastRequest(m).System)
	assert.Equal(t, s.Messages[:3], at.LastRequest(m).Messages)
}

func TestNewNamesEveryProblem(t *testing.T) {
	var ran at.Log
	_, err := react.New(react.Config{
		Tools:      tools(nil, ran.Tool("a"), ran.Tool("a"), ran.Tool("b"), ran.Tool("c"), ran.Tool("no spaces")),
		Middleware: stack(nil, wrapTool(nil), wrapTool(nil), misspelt{}, misfit{}, onPointer{}, astray{}),
		InterruptOn: map[string]react.Approval{
			"typo": {}, "a": {Decisions: []react.DecisionType{}}, "b": {Decisions: []react.DecisionType{"maybe"}}, "c": {ArgsSchema: []byte("{")},
		},
	})
	for _, want := range []string{
		"Model is nil", "a tool is nil", `two tools are named "a"`, "no spaces", "a middleware is nil", `two middleware are named "wrapTool"`,
		`"misspelt" has no hook`, "does not fit react.BeforeModel", "pass a pointer", `jump to "nowhere"`,
		`names "typo"`, `decisions [] for "a"`, `["maybe"]`, `ArgsSchema for "c"`,
	} {
		assert.ErrorContains(t, err, want)
	}
}

type (
	misspelt  struct{}
	misfit    struct{}
	onPointer struct{}
	astray    struct{ beforeModel }
)

func (misspelt) Name() string          { return "misspelt" }
func (misfit) Name() string            { return "misfit" }
func (misfit) BeforeModel()            {}
func (onPointer) Name() string         { return "onPointer" }
func (*onPointer) Tools() []*tool.Tool { return nil }
func (astray) Jumps() []string         { return []string{"nowhere"} }

func TestFailedModelCallCanBeResumed(t *testing.T) {
	var ran at.Log
	script, outage := at.OneTurn(at.Text("echo", "a")), model.ErrUnreachable
	m := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) > 1 && outage != nil {
			return model.Message{}, outage
		}
		return script.Generate(ctx, req, nil)
	})
	start := at.Restarts(t, react.Config{Model: m, Tools: tools(ran.Tool("echo"))})

	_, err := start().Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	require.ErrorIs(t, err, model.ErrUnreachable)

	outage = nil
	assert.Equal(t, "done", at.Resume(t, start()).State.Answer())
	assert.Len(t, ran.Lines(), 1)
}

func TestReplyCutOffBeforeItsFirstWordFails(t *testing.T) {
	agent := at.New(t, react.Config{Model: modeltest.Script(model.Message{Stop: model.StopLength})})
	_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	assert.ErrorIs(t, err, model.ErrIncomplete)
}

func TestAnswerIsWhatTheAgentLastSaid(t *testing.T) {
	call := at.Text("echo", "a")
	result, failure := model.ToolResult(call, model.Text("result")), model.ToolError(call, "failure")
	for want, messages := range map[string][]model.Message{
		"":        {model.Assistant("old"), model.User("new")},
		"earlier": {model.Assistant("earlier", call), result, model.Assistant("")},
		"result":  {model.Assistant("calling", call, call), result, failure},
	} {
		assert.Equal(t, want, react.State{Messages: messages}.Answer())
	}
}

func TestUpdateAsTheModelLeadsOnAsAReplyWould(t *testing.T) {
	var ran at.Log
	m := at.OneTurn()
	start := at.Restarts(t, react.Config{Model: m, Tools: tools(ran.Tool("echo"))})

	// These calls have no ids.
	at.Update(t, start(), at.Add(model.User("go"), model.Assistant("", at.Text("echo", "a"), at.Text("echo", "b"))), graph.AsNode(react.NodeModel))
	assert.Equal(t, []string{"tools", "tools"}, at.State(t, start()).Next)
	assert.Equal(t, []string{"tool: echo a", "tool: echo b"}, at.Results(at.Resume(t, start()).State.Messages))
	assert.Equal(t, 1, m.Calls())

	at.Update(t, start(), at.Add(model.Assistant("enough")), graph.AsNode(react.NodeModel))
	assert.Empty(t, at.State(t, start()).Next)
}

func TestAgentAsANodeSharesTheConversation(t *testing.T) {
	var ran at.Log
	m, reopen := at.OneTurn(at.Text("send", "a")), at.Disk(t)
	start := func() *graph.App[react.State] {
		agent, err := react.New(react.Config{Model: m, Tools: tools(ran.Tool("send")), InterruptOn: gate("send")})
		require.NoError(t, err)
		g := graph.New[react.State](react.Messages)
		g.AddSubgraph("agent", agent)
		g.AddNode("sign", func(_ context.Context, s react.State) (graph.Command, error) {
			return at.Add(model.System("signed " + s.Answer())), nil
		})
		g.AddEdge(graph.Start, "agent")
		g.AddEdge("agent", "sign")
		app, err := g.Compile(at.Checked(graph.Config{Checkpointer: reopen()}))
		require.NoError(t, err)
		return app
	}

	stray := model.ToolResult(model.ToolCall{ID: "gone"}, model.Text("stray"))
	paused, err := start().Invoke(t.Context(), at.Add(stray, model.User("go")), graph.Thread(at.Thread))
	require.NoError(t, err)
	require.Equal(t, []string{`send {"text":"a"}`}, at.Asked(t, paused.Interrupts...))

	result := at.Resume(t, start(), at.Decide(react.Approve()))
	assert.Equal(t, []string{"human: go", "ai: [send]", "tool: send a", "ai: done", "system: signed done"}, at.Transcript(result.State.Messages))
	assert.Equal(t, result.State, at.State(t, start()).State)
	assert.Equal(t, 2, m.Calls())
}

package react_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// tracer has all six hooks.
type tracer struct {
	name string
	log  *at.Log
}

func (m tracer) Name() string { return m.name }

func (m tracer) note(what string) (graph.Command, error) {
	m.log.Add(m.name + what)
	return graph.Command{}, nil
}

func (m tracer) BeforeAgent(context.Context, react.State) (graph.Command, error) {
	return m.note(".start")
}
func (m tracer) BeforeModel(context.Context, react.State) (graph.Command, error) {
	return m.note(".before")
}
func (m tracer) AfterModel(context.Context, react.State) (graph.Command, error) {
	return m.note(".after")
}
func (m tracer) AfterAgent(context.Context, react.State) (graph.Command, error) {
	return m.note(".end")
}

func (m tracer) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	m.log.Add(m.name + "(")
	defer m.log.Add(")" + m.name)
	return next(ctx, call)
}

func (m tracer) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	m.log.Add(m.name + "[")
	defer m.log.Add("]" + m.name)
	return next(ctx, call)
}

func TestHooksRunInOrderWithoutAddingStepsToATurn(t *testing.T) {
	var trace at.Log
	agent := at.New(t, react.Config{
		Model: at.OneTurn(at.Text("echo", "a")), Tools: tools(trace.Tool("echo")), Middleware: stack(tracer{"X", &trace}, tracer{"Y", &trace}),
	})

	var nodes []string
	for _, event := range at.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread))) {
		nodes = append(nodes, event.Node)
	}

	const reply = "X.before Y.before X( Y( )Y )X Y.after X.after"
	assert.Equal(t, "X.start Y.start "+reply+" X[ Y[ echo a ]Y ]X "+reply+" Y.end X.end", strings.Join(trace.Lines(), " "))
	assert.Equal(t, []string{"before_agent", "model", "tools", "model", "after_agent"}, nodes)
}

func TestAgentHooksHaveANodeOnlyWhenUsed(t *testing.T) {
	agent := at.New(t, react.Config{Model: at.OneTurn(), Middleware: stack(beforeModel(nil), afterModel(nil))})
	assert.NotContains(t, agent.Mermaid(), "_agent")
}

func TestPauseAfterTheModelShowsTheReplyAndRepeatsNothingBeforeIt(t *testing.T) {
	var trace at.Log
	confirm := afterModel(func(ctx context.Context, _ react.State) (graph.Command, error) {
		_, err := graph.Interrupt[bool](ctx, "send it?")
		return graph.Command{}, err
	})
	start := at.Restarts(t, react.Config{Model: modeltest.Script(model.Assistant("draft")), Middleware: stack(tracer{"X", &trace}, confirm)})

	assert.Equal(t, "draft", at.Run(t, start()).State.Answer())
	assert.Equal(t, "draft", at.State(t, start()).State.Answer())
	assert.Equal(t, []string{"human: go", "ai: draft"}, at.Transcript(at.Resume(t, start(), graph.Answer(true)).State.Messages))
	assert.Equal(t, "X.start X.before X( )X X.after X.end", strings.Join(trace.Lines(), " "))
}

func TestJumps(t *testing.T) {
	const reply = "X.before X( )X X.after"
	call := at.Add(model.Assistant("", at.Text("echo", "a"))).Goto(react.NodeTools)
	for name, c := range map[string]struct {
		jumper react.Middleware
		first  bool
		want   string
	}{
		"start to end":    {beforeAgent(once(graph.Goto(graph.End))), true, "X.end"},
		"start to tools":  {beforeAgent(once(call)), true, "X[ echo a ]X " + reply + " X.end"},
		"before to end":   {beforeModel(once(graph.Goto(graph.End))), true, "X.start X.end"},
		"before to tools": {beforeModel(once(call)), true, "X.start X[ echo a ]X " + reply + " X.end"},
		"before to model": {beforeModel(once(graph.Goto(react.NodeModel))), false, "X.start X.before " + reply + " X.end"},
		"after to model":  {afterModel(once(graph.Goto(react.NodeModel))), false, "X.start X.before X( )X " + reply + " X.end"},
		"after to end":    {afterModel(once(graph.Goto(graph.End))), false, "X.start X.before X( )X X.end"},
		"end to model":    {afterAgent(once(graph.Goto(react.NodeModel))), false, "X.start " + reply + " " + reply + " X.end"},
	} {
		t.Run(name, func(t *testing.T) {
			var trace at.Log
			list := stack(tracer{"X", &trace}, c.jumper)
			if c.first {
				slices.Reverse(list)
			}
			m := modeltest.Script(slices.Repeat([]model.Message{model.Assistant("done")}, 3)...)
			agent := at.New(t, react.Config{Model: m, Tools: tools(trace.Tool("echo")), Middleware: list})

			at.Run(t, agent)
			require.Equal(t, c.want, strings.Join(trace.Lines(), " "))

			at.Run(t, agent)
			assert.Equal(t, c.want+" X.start "+reply+" X.end", strings.Join(trace.Lines(), " "), "a jump does not outlive its run")
		})
	}
}

type grounded struct{ beforeModel }

func (grounded) Jumps() []string { return nil }

func TestUndeclaredJumpFails(t *testing.T) {
	agent := at.New(t, react.Config{Model: at.OneTurn(), Middleware: stack(grounded{beforeModel(once(graph.Goto(graph.End)))})})
	_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, `middleware "beforeModel" jumps`)
}

func TestCallsThatAHookAnswersDoNotRun(t *testing.T) {
	var ran at.Log
	call := model.ToolCall{ID: "c1", Name: "echo"}
	answer := afterModel(once(at.Add(model.ToolResult(call, model.Text("cached")))))

	result := at.Run(t, at.New(t, react.Config{Model: at.OneTurn(call), Tools: tools(ran.Tool("echo")), Middleware: stack(answer)}))

	assert.Equal(t, []string{"human: go", "ai: [echo]", "tool: cached", "ai: done"}, at.Transcript(result.State.Messages))
}

var ledger = state.Reduce("ledger", reducers.Append[string](), state.Private)

// auditor has a tool and a private channel, which it writes as it goes.
type auditor struct{ log *at.Log }

func (auditor) Name() string              { return "auditor" }
func (auditor) Channels() []state.Channel { return []state.Channel{ledger} }
func (m auditor) Tools() []*tool.Tool     { return tools(m.log.Tool("audit")) }

func (m auditor) enter(ctx context.Context, entry string) error {
	if err := graph.Write(ctx, ledger.Write([]string{entry})); err != nil {
		return err
	}
	entries, err := ledger.Read(ctx)
	m.log.Add(strings.Join(entries, "+"))
	return err
}

func (m auditor) BeforeModel(ctx context.Context, _ react.State) (graph.Command, error) {
	return graph.Command{}, m.enter(ctx, "before")
}

func (m auditor) AfterModel(ctx context.Context, _ react.State) (graph.Command, error) {
	err := errors.Join(graph.Keep(ctx, "audit", func(ctx context.Context) error { return m.enter(ctx, "kept") }), m.enter(ctx, "loose"))
	if err == nil {
		_, err = graph.Interrupt[bool](ctx, "go on?")
	}
	return graph.Command{}, err
}

func TestMiddlewareKeepsItsPrivateWritesOverAPause(t *testing.T) {
	var seen at.Log
	m := modeltest.Script(model.Assistant("done"))
	start := at.Restarts(t, react.Config{Model: m, Tools: tools(seen.Tool("own")), Middleware: stack(auditor{&seen})})
	saved := func() []string {
		entries, err := ledger.From(at.State(t, start()).Values)
		require.NoError(t, err)
		return entries
	}

	at.Run(t, start())
	assert.Equal(t, []string{"before", "kept"}, saved())
	result := at.Resume(t, start(), graph.Answer(true))
	assert.Equal(t, []string{"before", "kept", "loose"}, saved())
	assert.Equal(t, []string{"before", "before+kept", "before+kept+loose", "before+kept+loose"}, seen.Lines())
	assert.Equal(t, "audit own", at.ToolNames(at.LastRequest(m)))

	output, err := json.Marshal(result.Values)
	require.NoError(t, err)
	assert.NotContains(t, string(output), "ledger")
	_, err = start().Invoke(t.Context(), graph.Update(ledger.Write([]string{"forged"})), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, "takes no input")
}

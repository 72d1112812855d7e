package subagent_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/tool"
)

const countSchema = `{"type":"object","properties":{"count":{"type":"integer"}},"required":["count"]}`

// asking is a middleware that asks each task call for a reply in its schema.
type asking string

func (asking) Name() string { return "asking" }

func (schema asking) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return next(subagent.WithResponseSchema(ctx, json.RawMessage(schema)), call)
}

func askingFor(schema asking, agent subagent.Agent) react.Config {
	config := delegating(at.OneTurn(task(agent.Name(), "job")), agent)
	config.Middleware = append(config.Middleware, schema)
	return config
}

func declared(t *testing.T, name string, config react.Config) subagent.Agent {
	config.Graph.Name = name
	agent := subagent.New(config.Graph.Name, "Works.", config)
	require.NoError(t, agent.Err())
	return agent
}

var countIsThree = model.Assistant("", at.Call("final_answer", `{"count":3}`))

func TestOneCallAnswersInASchemaAcrossAPause(t *testing.T) {
	var ran at.Log
	counter := declared(t, "counter", react.Config{
		Model: modeltest.Script(model.Assistant("", at.Text("send", "a")), countIsThree),
		Tools: []*tool.Tool{ran.Tool("send")}, InterruptOn: map[string]react.Approval{"send": {}},
	})
	start := at.Restarts(t, askingFor(countSchema, counter))
	require.True(t, at.Run(t, start()).Paused)

	inside := at.State(t, start(), graph.Subgraphs()).Tasks[0].Snapshots[0]
	result := at.Resume(t, start(), at.Decide(react.Approve()))

	assert.Equal(t, []string{"human: job", "ai: [send]"}, at.Transcript(inside.State.Messages))
	assert.Equal(t, []string{`tool: {"count":3}`}, at.Results(result.State.Messages))
	assert.Len(t, ran.Lines(), 1)
}

func TestSchemaReplacesTheSubAgentsOwnAndGoesNoDeeper(t *testing.T) {
	middle := delegating(modeltest.Script(model.Assistant("", task("inner", "job")), countIsThree), saying(t, "inner", model.Assistant("words")))
	middle.Middleware = append(middle.Middleware, structured.For[at.TextArgs](structured.Config{}))

	result := at.Run(t, at.New(t, askingFor(countSchema, declared(t, "middle", middle))))

	assert.Equal(t, []string{`tool: {"count":3}`}, at.Results(result.State.Messages))
	assert.Equal(t, []string{"tool: words"}, at.Results(at.LastRequest(middle.Model.(*modeltest.Model)).Messages))
}

func TestSchemaThatCannotBeMetGivesAnErrorResult(t *testing.T) {
	var ran at.Log
	direct := react.Config{Model: at.OneTurn(at.Text("quit", "a")), Tools: []*tool.Tool{ran.Tool("quit", tool.ReturnDirect())}}
	for want, config := range map[string]react.Config{
		"compiled graph":     askingFor(countSchema, saying(t, "a", model.Assistant("words"))),
		"schema is unusable": askingFor(`{"type":`, declared(t, "a", react.Config{Model: at.OneTurn()})),
		"stopped before":     askingFor(countSchema, declared(t, "a", direct)),
	} {
		assert.Regexp(t, "^error: .*"+want, at.Results(at.Run(t, at.New(t, config)).State.Messages)[0])
	}
}

func TestCompiledGraphCanBeAFork(t *testing.T) {
	m := modeltest.Script(model.Assistant("forked"))

	result := at.Run(t, at.New(t, delegating(at.OneTurn(task("twin", "job")), declared(t, "twin", react.Config{Model: m}).Fork())))

	assert.Equal(t, []string{"tool: forked"}, at.Results(result.State.Messages))
	assert.Equal(t, "go", at.LastRequest(m).Messages[0].Text())
}

func TestGraphWithNoMessagesFailsTheRun(t *testing.T) {
	g := graph.New[struct{}]()
	g.AddNode("idle", func(context.Context, struct{}) (graph.Command, error) { return graph.Command{}, nil })
	g.AddEdge(graph.Start, "idle")
	app, err := g.Compile(graph.Config{Name: "idle"})
	require.NoError(t, err)

	_, err = at.New(t, delegating(at.OneTurn(task("idle", "job")), subagent.Of(app, "Idles."))).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))

	assert.ErrorContains(t, err, `sub-agent "idle"`)
	assert.ErrorContains(t, err, `no channel "messages"`)
}

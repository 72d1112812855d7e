package deepagent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const fileTools = "ls read_file write_file edit_file delete glob grep"

func TestDefaultsAreFileToolsAndDelegationWithNoPrompt(t *testing.T) {
	m := modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{Model: m}))
	assert.Equal(t, fileTools+" task", at.ToolNames(at.LastRequest(m)))
	assert.Empty(t, at.LastRequest(m).System)

	at.Run(t, build(t, deepagent.Config{Model: m, NoGeneralPurpose: true}))
	assert.Equal(t, fileTools, at.ToolNames(at.LastRequest(m)))
}

func TestSubAgentsAreListedInTheToolAndNotInThePrompt(t *testing.T) {
	m := modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{Model: m, SystemPrompt: "Be brief.", SubAgents: []deepagent.SubAgent{worker("scout")}}))
	req := at.LastRequest(m)
	assert.Equal(t, model.Text("Be brief."), req.System)
	assert.Regexp(t, "\n- general-purpose: .*\n- scout: Works.$", req.Tools[7].Description)
	assert.Regexp(t, "sees nothing else.*findings, evidence and open questions", string(req.Tools[7].Parameters))

	at.Run(t, build(t, deepagent.Config{Model: m, SubAgents: []deepagent.SubAgent{worker("general-purpose")}}))
	assert.Regexp(t, ":\n- general-purpose: Works.$", at.LastRequest(m).Tools[7].Description)
}

func TestMiddlewareNamedLikeABuiltInTakesItsPlace(t *testing.T) {
	var ran at.Log
	parent, child := at.OneTurn(task("general-purpose", "job")), modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{
		Model:      byJob(map[string]*modeltest.Model{"go": parent, "job": child}),
		Tools:      []*tool.Tool{ran.Tool("own")},
		Middleware: []react.Middleware{named{"extra", []*tool.Tool{ran.Tool("extra")}}, named{"FilesystemMiddleware", []*tool.Tool{ran.Tool("open")}}},
	}))

	assert.Equal(t, "open task extra own", at.ToolNames(at.LastRequest(parent)))
	assert.Equal(t, "open own", at.ToolNames(at.LastRequest(child)))
}

func TestNewRefusesMistakes(t *testing.T) {
	var ran at.Log
	m, unsized := at.OneTurn(), at.OneTurn().With(modeltest.Window(0))
	twin := named{name: "FilesystemMiddleware"}
	for want, config := range map[string]deepagent.Config{
		"Model is nil":                 {},
		"set Window":                   {Model: unsized},
		"pass a positive number":       {Model: m, Window: -1},
		`sub-agent "a": model`:         {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Model: unsized}}},
		`two sub-agents are named "a"`: {Model: m, SubAgents: []deepagent.SubAgent{worker("a"), worker("a")}},
		"no name":                      {Model: m, SubAgents: []deepagent.SubAgent{worker("")}},
		"no description":               {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a"}}},
		`two tools are named "grep"`:   {Model: m, Tools: []*tool.Tool{ran.Tool("grep")}},
		`two tools are named "task"`:   {Model: m, Tools: []*tool.Tool{ran.Tool("task")}},
		"two middleware are named":     {Model: m, Middleware: []react.Middleware{twin, twin}},
		"a middleware is nil":          {Model: m, Middleware: []react.Middleware{nil}},
		`approval for "write"`:         {Model: m, InterruptOn: map[string]react.Approval{"write": {}}},
		`approval for "own"`: {Model: m, InterruptOn: map[string]react.Approval{"own": {}}, SubAgents: []deepagent.SubAgent{
			{Name: "a", Description: "A.", Tools: []*tool.Tool{ran.Tool("own")}, InterruptOn: map[string]react.Approval{}},
		}},
	} {
		_, err := deepagent.New(t.Context(), config)
		if assert.Error(t, err, want) {
			assert.Regexp(t, want, err.Error())
		}
	}
}

func TestFileResultFillsAtMostAQuarterOfTheWindow(t *testing.T) {
	long := map[string]string{"/long": strings.Repeat(strings.Repeat("x", 99)+"\n", 100)}
	m := at.OneTurn(read("/long"))
	for _, config := range []deepagent.Config{{Model: m.With(modeltest.Window(2000))}, {Model: m.With(modeltest.Window(0)), Window: 2000}} {
		characters := len(runWith(t, build(t, config), long).State.Messages[2].Text())
		assert.InDelta(t, 1850, characters, 150)
	}
}

package skills_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func read(path string) model.ToolCall {
	return modeltest.Call("read_file", map[string]string{"file_path": path})
}

// turns returns a scripted model that makes one call a turn, however its history is cut.
func turns(calls ...model.ToolCall) *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		if len(calls) == 0 {
			return model.Assistant("done"), nil
		}
		call := calls[0]
		calls = calls[1:]
		return model.Assistant("", call), nil
	})
}

func offers(m *modeltest.Model) (names []string) {
	for _, req := range m.Requests() {
		names = append(names, agenttest.ToolNames(req))
	}
	return names
}

// pdfSkill returns a skill that names the tool fill, with that tool and another.
func pdfSkill(t *testing.T, log *agenttest.Log) (backend.Backend, []react.Middleware) {
	b, _ := disk(t, map[string]string{pdf: skillText("pdf", "A", "fill"), "/s/pdf/more.md": "More.", "/s/pdf2.txt": "Not a skill's."})
	return b, library(t, b, skills.Config{Tools: []*tool.Tool{log.Tool("fill"), log.Tool("unnamed")}})
}

func TestToolNeedsASuccessfulRead(t *testing.T) {
	var log agenttest.Log
	b, middleware := pdfSkill(t, &log)
	files := filetools.Middleware(b, filetools.Config{Tools: []string{"read_file"}})
	m := turns(
		agenttest.Text("fill", "early"), read("/s/pdf/more.md"), agenttest.Call("read_file", `{"file_path":"`+pdf+`","offset":99}`),
		read("s//pdf/./SKILL.md"), agenttest.Text("fill", "late"), agenttest.Text("unnamed", "never"))
	result := say(t, agenttest.New(t, react.Config{Model: m, Middleware: append([]react.Middleware{files}, middleware...)}))
	assert.Equal(t, []string{"read_file", "read_file", "read_file", "read_file", "read_file fill", "read_file fill", "read_file fill"}, offers(m))
	assert.Equal(t, []string{"fill late"}, log.Lines())
	assert.Contains(t, agenttest.Results(result.State.Messages)[0], `no tool named "fill"`)
}

func TestToolInADeepAgent(t *testing.T) {
	var log agenttest.Log
	b, middleware := pdfSkill(t, &log)
	agent, err := deepagent.New(t.Context(), deepagent.Config{
		Model: turns(agenttest.Text("fill", "early"), read(pdf), agenttest.Text("fill", "late")), Backend: b, Middleware: middleware,
		Graph: agenttest.Checked(graph.Config{}),
	})
	require.NoError(t, err)
	agenttest.Run(t, agent)
	assert.Equal(t, []string{"fill late"}, log.Lines())
}

func TestCallBesideTheReadIsTooEarly(t *testing.T) {
	var log agenttest.Log
	_, middleware := pdfSkill(t, &log)
	m := agenttest.OneTurn(read(pdf), agenttest.Text("fill", "x"))
	say(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware}))
	assert.Equal(t, []string{"read_file", "read_file fill"}, offers(m))
	assert.Empty(t, log.Lines())
}

// lastTurnOnly stands in for summarization.
type lastTurnOnly struct{}

func (lastTurnOnly) Name() string { return "cut" }

func (lastTurnOnly) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.Messages = call.Messages[max(len(call.Messages)-2, 0):]
	return next(ctx, call)
}

func TestToolLeavesWithTheReadAcrossRestarts(t *testing.T) {
	var log agenttest.Log
	_, middleware := pdfSkill(t, &log)
	m := turns(read(pdf), agenttest.Text("fill", "seen"), agenttest.Text("fill", "cut"))
	restart := agenttest.Restarts(t, react.Config{
		Model: m, Middleware: append([]react.Middleware{lastTurnOnly{}}, middleware...), Graph: graph.Config{PauseBefore: []string{react.NodeTools}},
	})
	for result := say(t, restart()); result.Paused; {
		result = agenttest.Resume(t, restart())
	}
	assert.Equal(t, []string{"read_file", "read_file fill", "read_file", "read_file"}, offers(m))
	assert.Equal(t, []string{"fill seen"}, log.Lines())
}

func TestPinOffersToolsButTypedTextDoesNot(t *testing.T) {
	var log agenttest.Log
	_, middleware := pdfSkill(t, &log)
	m := agreeable()
	agent := agenttest.New(t, react.Config{Model: m, Middleware: middleware})
	pinned := say(t, agent, skills.Pinned.Write([]string{"pdf"})).State.Messages[1]
	say(t, agent)
	_, err := agent.Invoke(t.Context(), react.Say(pinned.Text()), graph.Thread("other"))
	require.NoError(t, err)
	assert.Equal(t, []string{"read_file fill", "read_file fill", "read_file"}, offers(m))
}

func TestSkillToolWaitsForApproval(t *testing.T) {
	var log agenttest.Log
	_, middleware := pdfSkill(t, &log)
	restart := agenttest.Restarts(t, react.Config{
		Model: turns(read(pdf), agenttest.Text("fill", "x")), Middleware: middleware, InterruptOn: map[string]react.Approval{"fill": {Unregistered: true}},
	})
	assert.Equal(t, []string{`fill {"text":"x"}`}, agenttest.Asked(t, say(t, restart()).Interrupts...))
	assert.Empty(t, log.Lines())
	agenttest.Resume(t, restart(), agenttest.Decide(react.Approve()))
	assert.Equal(t, []string{"fill x"}, log.Lines())
}

func TestResolver(t *testing.T) {
	var log agenttest.Log
	var failure error
	b, _ := disk(t, map[string]string{pdf: skillText("pdf", "A", "forms", "own", "typo"), "/s/a/SKILL.md": skillText("a", "A", "forms")})
	resolve := func(_ context.Context, name string) ([]*tool.Tool, error) {
		if name != "forms" {
			return nil, nil
		}
		return []*tool.Tool{log.Tool("fill"), log.Tool("own"), log.Tool("sign")}, failure
	}
	m := turns(read(pdf), read("/s/a/SKILL.md"), agenttest.Text("sign", "x"))
	agent := agenttest.New(t, react.Config{Model: m, Tools: []*tool.Tool{log.Tool("own")}, Middleware: library(t, b, skills.Config{Resolve: resolve})})
	problems := problemsOf(t, say(t, agent))
	assert.Equal(t, "own read_file fill sign", offers(m)[3])
	assert.Equal(t, []string{"sign x"}, log.Lines())
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0], pdf+`: include_tools names "typo"`)

	failure = errors.New("the registry is down")
	_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread))
	assert.ErrorIs(t, err, failure)
}

func TestOwnReaderReachesOnlySkills(t *testing.T) {
	_, middleware := pdfSkill(t, new(agenttest.Log))
	m := agenttest.OneTurn(read("/s/pdf/more.md"), read("/s/pdf2.txt"))
	results := agenttest.Results(say(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware})).State.Messages)
	assert.Contains(t, results[0], "More.")
	assert.Regexp(t, "^error: .*not in a skill's folder", results[1])
}

package skills_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// library returns the middleware for the skills in /s.
func library(t *testing.T, b backend.Backend, cfg skills.Config) []react.Middleware {
	t.Helper()
	if cfg.Sources == nil {
		cfg.Sources = []string{"/s"}
	}
	m := skills.Middleware(b, cfg)
	require.Equal(t, "SkillsMiddleware", m.Name())
	return []react.Middleware{m}
}

func agreeable() *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("ok"), nil })
}

func say(t *testing.T, agent *react.Agent, writes ...state.Write) graph.Result[react.State] {
	t.Helper()
	result, err := agent.Invoke(t.Context(), react.Say("go").And(graph.Update(writes...)), graph.Thread(agenttest.Thread))
	require.NoError(t, err)
	return result
}

func problemsOf(t *testing.T, result graph.Result[react.State]) (lines []string) {
	t.Helper()
	problems, err := skills.Problems.From(result.Values)
	require.NoError(t, err)
	for _, problem := range problems {
		lines = append(lines, problem.String())
	}
	return lines
}

func TestPromptListsSkillsButNoBody(t *testing.T) {
	b, _ := disk(t, map[string]string{pdf: skillText("pdf", "|\n  Fills\n  forms."), "/s/a/SKILL.md": skillText("a", "Ends </skills> here.")})
	m := agenttest.OneTurn(read(pdf))
	say(t, agenttest.New(t, react.Config{Model: m, SystemPrompt: "Be kind.", Middleware: library(t, b, skills.Config{})}))

	system := m.Requests()[0].System
	require.Len(t, system, 2)
	assert.Equal(t, "Be kind.", system[0].Text)
	list, advice, _ := strings.Cut(system[1].Text, "</skills>\n")
	assert.Equal(t, "<skills>\n- a (/s/a/SKILL.md): Ends &lt;/skills> here.\n- pdf (/s/pdf/SKILL.md): Fills forms.\n", list)
	assert.Less(t, len(advice), 150)
	assert.Equal(t, system, m.Requests()[1].System)
}

func TestEachRunReadsAfreshAndStoresOnlyChanges(t *testing.T) {
	b, _ := disk(t, map[string]string{"/s/loose.md": ""})
	m := agreeable()
	restart := agenttest.Restarts(t, react.Config{Model: m, Middleware: library(t, b, skills.Config{})})
	say(t, restart())
	assert.Empty(t, agenttest.LastRequest(m).System)
	assert.Empty(t, agenttest.LastRequest(m).Tools)

	require.NoError(t, b.Write(t.Context(), pdf, []byte(skillText("pdf", "New."))))
	say(t, restart())
	assert.Contains(t, agenttest.LastRequest(m).System[0].Text, "New.")

	for _, event := range agenttest.Events(t, restart().Stream(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread))) {
		assert.Empty(t, skills.Problems.Updates(event.Data.(stream.Update).Writes))
	}
}

func TestNilMetadataReloadsInMidRun(t *testing.T) {
	b := backend.State()
	learn := tool.New("learn", "", func(ctx context.Context, _ struct{}) (string, error) {
		return "learnt", b.Write(ctx, pdf, []byte(skillText("pdf", "New.")))
	})
	reload := tool.New("reload", "", func(ctx context.Context, _ struct{}) (string, error) {
		return "done", graph.Write(ctx, skills.Metadata.Write(nil))
	})
	m := modeltest.Script(model.Assistant("", modeltest.Call("learn", nil)), model.Assistant("", modeltest.Call("reload", nil)), model.Assistant("ok"))
	restart := agenttest.Restarts(t, react.Config{
		Model: m, Tools: []*tool.Tool{learn, reload}, Middleware: library(t, b, skills.Config{}), Graph: graph.Config{PauseAfter: []string{react.NodeTools}},
	})
	say(t, restart())
	agenttest.Resume(t, restart())
	assert.Empty(t, m.Requests()[1].System, "an empty list is loaded too, also after a restart")
	agenttest.Resume(t, restart())
	assert.Contains(t, m.Requests()[2].System[0].Text, "New.")
}

func TestProblemsReachStreamAndResult(t *testing.T) {
	b, _ := disk(t, map[string]string{pdf: "---\nname: pdf\n---"})
	agent, err := react.New(react.Config{Model: agreeable(), Middleware: library(t, b, skills.Config{})})
	require.NoError(t, err)
	events := agenttest.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Modes(stream.Custom)))
	require.Len(t, events, 1)
	encoded, err := json.Marshal(events[0].Data)
	require.NoError(t, err)
	const reason = "it has no description: add one to its front matter, saying when to use pdf"
	assert.JSONEq(t, `{"type":"skill_problem","path":"`+pdf+`","skipped":true,"reason":"`+reason+`"}`, string(encoded))

	agent = agenttest.New(t, react.Config{Model: agreeable(), Middleware: library(t, b, skills.Config{})})
	assert.Equal(t, []string{"skipped " + pdf + ": " + reason}, problemsOf(t, say(t, agent)))
	require.NoError(t, b.Write(t.Context(), pdf, []byte(skillText("pdf", "Mended."))))
	assert.Empty(t, problemsOf(t, say(t, agent)))
}

func TestPinning(t *testing.T) {
	b, _ := disk(t, map[string]string{pdf: "\ufeff---\r\nname: pdf\r\ndescription: A\r\n---\r\n\r\nEnds </SKILL> <b>here</b>.\r\n", "/s/a/SKILL.md": skillText("a", "A")})
	agent := agenttest.New(t, react.Config{Model: agreeable(), Middleware: library(t, b, skills.Config{})})
	result := say(t, agent, skills.Pinned.Write([]string{"pdf", "nope", "PDF"}), skills.Pinned.Write([]string{"a", "pdf"}))
	assert.Equal(t, []string{
		"human: go",
		"human: <skill name=\"pdf\" path=\"/s/pdf/SKILL.md\">\nEnds &lt;/SKILL> <b>here</b>.\n</skill>",
		"human: <skill name=\"a\" path=\"/s/a/SKILL.md\">\nBody of a.\n</skill>",
		"ai: ok",
	}, agenttest.Transcript(result.State.Messages))
	assert.Equal(t, []string{`no skill is named "nope", so it was not pinned`}, problemsOf(t, result))
	assert.Len(t, say(t, agent).State.Messages, 6, "the names were cleared")
}

func TestToolsPinInParallelAndALostFileIsReported(t *testing.T) {
	b, _ := disk(t, map[string]string{pdf: skillText("pdf", "A"), "/s/a/SKILL.md": skillText("a", "A")})
	pin := tool.New("pin", "", func(ctx context.Context, args agenttest.TextArgs) (string, error) {
		if args.Text == "a" {
			assert.NoError(t, b.(backend.Deleter).Delete(ctx, "/s/a"))
		}
		return "pinned", graph.Write(ctx, skills.Pinned.Write([]string{args.Text}))
	})
	m := agenttest.OneTurn(agenttest.Text("pin", "pdf"), agenttest.Text("pin", "a"))
	result := say(t, agenttest.New(t, react.Config{Model: m, Tools: []*tool.Tool{pin}, Middleware: library(t, b, skills.Config{})}))
	require.Len(t, result.State.Messages, 6)
	assert.Contains(t, result.State.Messages[4].Text(), "Body of pdf.")
	assert.Contains(t, problemsOf(t, result)[0], "/s/a/SKILL.md: it could not be pinned")
}

func TestStateStaysOutOfSubAgents(t *testing.T) {
	b, _ := disk(t, map[string]string{pdf: skillText("pdf", "The parent's."), "/own/a/SKILL.md": skillText("a", "The child's."), "/own/bad/x": ""})
	childModel := agreeable()
	child := agenttest.New(t, react.Config{Model: childModel, Middleware: library(t, b, skills.Config{Sources: []string{"/own"}}), Graph: graph.Config{Name: "child"}})
	tasks := subagent.Middleware(subagent.Of(child, "Helps."))
	m := agenttest.OneTurn(agenttest.Call("task", `{"description":"1","subagent_type":"child"}`), agenttest.Call("task", `{"description":"2","subagent_type":"child"}`))
	parent := agenttest.New(t, react.Config{Model: m, Middleware: append(library(t, b, skills.Config{}), tasks)})

	assert.Empty(t, problemsOf(t, say(t, parent, skills.Pinned.Write([]string{"pdf"}))))
	assert.Equal(t, m.Requests()[0].System, m.Requests()[1].System)
	assert.Len(t, agenttest.LastRequest(childModel).Messages, 1)
	assert.NotContains(t, agenttest.LastRequest(childModel).System[0].Text, "parent")
}

func TestConfigIsChecked(t *testing.T) {
	var log agenttest.Log
	sources := []string{"/s"}
	for want, cfg := range map[string]skills.Config{
		"Sources is empty":  {},
		"a source is empty": {Sources: []string{" "}},
		`".." is not`:       {Sources: []string{"../s"}},
		"not made by":       {Sources: sources, Tools: []*tool.Tool{nil}},
		"two tools":         {Sources: sources, Tools: slices.Repeat([]*tool.Tool{log.Tool("a")}, 2)},
		"returns directly":  {Sources: sources, Tools: []*tool.Tool{log.Tool("a", tool.ReturnDirect())}},
	} {
		err := invalid.Err(skills.Middleware(backend.State(), cfg))
		assert.ErrorContains(t, err, want)
	}
	err := invalid.Err(skills.Middleware(nil, skills.Config{Sources: sources}))
	assert.ErrorContains(t, err, "backend is nil")
}

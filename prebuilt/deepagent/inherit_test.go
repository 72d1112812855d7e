package deepagent_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

// leadAndChild returns a model that plays child once "<job>" is in the conversation.
// Either script counts only the replies since the user last spoke.
func leadAndChild(lead, child *modeltest.Model) *modeltest.Model {
	return modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		script, own := lead, req
		for i, message := range req.Messages {
			if message.Role == model.RoleUser {
				if own.Messages = req.Messages[i:]; strings.HasSuffix(message.Text(), "<job>") {
					script = child
				}
			}
		}
		return script.Generate(ctx, own, nil)
	})
}

type verdict struct {
	Sound bool `json:"sound"`
}

func TestWhatEachKindOfSubAgentInherits(t *testing.T) {
	everywhere := []string{"<tool>", "<replacement>"}
	for name, test := range map[string]struct{ has, lacks []string }{
		"declared": {
			has:   []string{"<tool>", "<declared>", "Use for css"},
			lacks: []string{"<replacement>", "Use for sql", "<remembered>", "<lead>", "<history>", "<middleware>", `"task"`},
		},
		"general-purpose": {
			has:   append(everywhere, "Use for sql"),
			lacks: []string{"<remembered>", "<lead>", "<history>", "<middleware>", `"task"`},
		},
		"fork": {has: append(everywhere, "Use for sql", "<remembered>", "<lead>\\n\\n<fork>", "<history>", "<middleware>", `"task"`)},
	} {
		t.Run(name, func(t *testing.T) {
			shared := store.NewMemory(store.Config{})
			probe := tool.New("probe", "<tool>", func(ctx context.Context, _ struct{}) (bool, error) {
				found, err := graph.Store(ctx)
				return found == shared, err
			})
			m := leadAndChild(
				modeltest.Script(model.Assistant("", task(name, "<job>")), model.Assistant("", modeltest.Call("verdict", verdict{true}))),
				at.OneTurn(read("/notes"), read("/secret"), modeltest.Call("probe", nil)),
			)
			agent := build(t, deepagent.Config{
				Model: m, SystemPrompt: "<lead>", Tools: []*tool.Tool{probe},
				Skills: []string{"/skills"}, Memory: []string{"/AGENTS.md"},
				Permissions: deny(permission.Read, "/secret"), InterruptOn: map[string]react.Approval{"probe": {}},
				Middleware: []react.Middleware{
					marker{"own", "<middleware>"}, marker{"OffloadMiddleware", "<replacement>"}, structured.For[verdict](structured.Config{}),
				},
				SubAgents: []deepagent.SubAgent{
					{Name: "declared", Description: "A.", SystemPrompt: "<declared>", Skills: []string{"/more"}},
					{Name: "fork", Description: "B.", SystemPrompt: "<fork>", Fork: true},
				},
				Graph: graph.Config{Store: shared},
			})
			input := react.Say("<history>").And(graph.Update(backend.Put(map[string]string{
				"/skills/sql/SKILL.md": skill("sql"), "/more/css/SKILL.md": skill("css"), "/AGENTS.md": "<remembered>", "/notes": "noted", "/secret": "hidden",
			})))

			paused, err := agent.Invoke(t.Context(), input, graph.Thread(at.Thread))
			require.NoError(t, err)
			require.Equal(t, []string{"probe {}"}, at.Asked(t, paused.Interrupts...))
			at.Resume(t, agent, at.Decide(react.Approve()))

			last := m.Requests()[2]
			assert.Regexp(t, "^tool: .*noted;error: .*;tool: true$", strings.Join(at.Results(last.Messages), ";"))
			var sent strings.Builder
			encoder := json.NewEncoder(&sent)
			encoder.SetEscapeHTML(false)
			require.NoError(t, encoder.Encode(last))
			for _, text := range test.has {
				assert.Contains(t, sent.String(), text)
			}
			for _, text := range append(test.lacks, "verdict") {
				assert.NotContains(t, sent.String(), text)
			}
		})
	}
}

func TestSubAgentsOwnPermissionsReplaceTheAgents(t *testing.T) {
	calls := []model.ToolCall{write("/a", "x"), write("/b", "x")}
	for want, rules := range map[int][]permission.Rule{2: {}, 1: deny(permission.Write, "/b")} {
		child := worker("child", calls...)
		child.Permissions = rules
		agent := build(t, deepagent.Config{
			Model: at.OneTurn(task("child", "job")), Permissions: deny(permission.Write, "/a"), SubAgents: []deepagent.SubAgent{child},
		})

		written := files(t, at.Run(t, agent).Values)

		assert.Len(t, written, want)
		assert.Contains(t, written, "/a")
	}
}

func TestSubAgentIsSizedByItsOwnWindow(t *testing.T) {
	long := map[string]string{"/long": strings.Repeat(strings.Repeat("x", 199)+"\n", 100)}
	reader := func() *modeltest.Model { return at.OneTurn(read("/long")).With(modeltest.Config{Window: 8000}) }
	own, given, inheriting := reader(), reader(), reader()
	agent := build(t, deepagent.Config{
		Model:  byJob(map[string]*modeltest.Model{"go": at.OneTurn(task("own", "a"), task("given", "b"), task("inheriting", "c")), "c": inheriting}),
		Window: 12_000,
		SubAgents: []deepagent.SubAgent{
			{Name: "own", Description: "A.", Model: own},
			{Name: "given", Description: "B.", Model: given, Window: 6000},
			{Name: "inheriting", Description: "C."},
		},
	})

	runWith(t, agent, long)

	for window, m := range map[int]*modeltest.Model{8000: own, 6000: given, 12_000: inheriting} {
		assert.InDelta(t, window-300, len(at.LastRequest(m).Messages[2].Text()), 300)
	}
}

func TestSkillsStateStaysWithEachAgent(t *testing.T) {
	pin := tool.New("pin", "Pins.", func(ctx context.Context, _ struct{}) (string, error) {
		return "ok", graph.Write(ctx, skills.Pinned.Write([]string{"sql"}))
	})
	child := worker("child", modeltest.Call("pin", nil))
	child.Skills, child.Tools = []string{"/skills", "/broken"}, []*tool.Tool{pin}
	lead := at.OneTurn(task("child", "job"))
	agent := build(t, deepagent.Config{Model: lead, Skills: []string{"/skills"}, SubAgents: []deepagent.SubAgent{child}})

	result := runWith(t, agent, map[string]string{"/skills/sql/SKILL.md": skill("sql"), "/broken/css/SKILL.md": skill("css"), "/broken/bad/SKILL.md": ""})

	assert.Contains(t, strings.Join(at.Transcript(at.LastRequest(child.Model.(*modeltest.Model)).Messages), "\n"), "How to do sql")
	assert.Equal(t, []string{"human: go", "ai: [task]", "tool: done"}, at.Transcript(at.LastRequest(lead).Messages))
	assert.NotContains(t, prompt(at.LastRequest(lead)), "css")
	problems, err := skills.Problems.From(result.Values)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestForkRepeatsItsParentsRequestAndCannotDelegate(t *testing.T) {
	m := leadAndChild(
		modeltest.Script(model.Assistant("", write("/f", "x")), model.Assistant("in flight", task("twin", "<job>"), read("/f")), model.Assistant("done")),
		modeltest.Script(model.Assistant("", task("general-purpose", "more")), model.Assistant("forked")),
	)
	agent := build(t, deepagent.Config{Model: m, SystemPrompt: "Lead.", SubAgents: []deepagent.SubAgent{{Name: "twin", Description: "A.", Fork: true}}})

	result := at.Run(t, agent)

	require.Equal(t, 5, m.Calls())
	parent, fork := m.Requests()[1], m.Requests()[3]
	assert.Equal(t, parent.System, fork.System)
	assert.Equal(t, parent.Tools, fork.Tools)
	assert.Equal(t, parent.Messages, fork.Messages[:3])
	assert.Regexp(t, `(?s)^human: .*<job>;ai: \[task];error: .*do the job yourself$`, strings.Join(at.Transcript(fork.Messages[3:]), ";"))
	assert.Len(t, result.State.Messages, 7)
	assert.Equal(t, "tool: forked", at.Results(result.State.Messages)[1])
}

func TestForkThatSaysNothingIsNotGivenItsParentsWords(t *testing.T) {
	m := leadAndChild(
		modeltest.Script(model.Assistant("earlier words", write("/f", "x")), model.Assistant("", task("twin", "<job>")), model.Assistant("done")),
		modeltest.Script(model.Assistant("")),
	)

	result := at.Run(t, build(t, deepagent.Config{Model: m, SubAgents: []deepagent.SubAgent{{Name: "twin", Description: "A.", Fork: true}}}))

	assert.Regexp(t, "^error: .*sub-agent twin", at.Results(result.State.Messages)[1])
}

func TestSubAgentWithStructuredOutputAnswersInJSON(t *testing.T) {
	judge := deepagent.SubAgent{
		Name: "judge", Description: "A.", Middleware: []react.Middleware{structured.For[verdict](structured.Config{})},
		Model: modeltest.Script(model.Assistant("Here.", modeltest.Call("verdict", verdict{true}))),
	}

	result := at.Run(t, build(t, deepagent.Config{Model: at.OneTurn(task("judge", "job")), SubAgents: []deepagent.SubAgent{judge}}))

	assert.Equal(t, []string{`tool: {"sound":true}`}, at.Results(result.State.Messages))
}

func TestSubAgentThatCannotDoTheJobGivesAnErrorResult(t *testing.T) {
	always := func(reply model.Message, err error) *modeltest.Model {
		return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return reply, err })
	}
	for want, child := range map[string]deepagent.SubAgent{
		"kept repeating its call of ls": {Model: always(model.Assistant("", at.Call("ls", "{}")), nil)},
		"usable tool call":              {Model: always(model.Message{}, model.ErrBadToolCall)},
		"usable tool call or answer":    {Model: always(model.Assistant(""), nil)},
		"fits its schema": {
			Model:      always(model.Assistant("", at.Call("verdict", `{"sound":[]}`)), nil),
			Middleware: []react.Middleware{structured.For[verdict](structured.Config{})},
		},
	} {
		child.Name, child.Description = "child", "A."
		agent := build(t, deepagent.Config{
			Model: at.OneTurn(task("child", "job"), task("writer", "job")), SubAgents: []deepagent.SubAgent{child, worker("writer", write("/f", "x"))},
		})

		result := at.Run(t, agent)

		assert.Regexp(t, "(?s)^error: .*"+want+".*;tool: done$", strings.Join(at.Results(result.State.Messages), ";"))
		assert.Equal(t, map[string]string{"/f": "x"}, files(t, result.Values))
	}
}

func TestRepairSettingsReachSubAgents(t *testing.T) {
	for calls, config := range map[int]deepagent.Config{1: {Repairs: repair.Config{Off: true}}, 3: {}, 5: {Repairs: repair.Config{MaxRetries: 4}}} {
		mute := modeltest.Script(model.Assistant(""))
		config.Model, config.SubAgents = at.OneTurn(task("mute", "job")), []deepagent.SubAgent{{Name: "mute", Description: "A.", Model: mute}}

		at.Run(t, build(t, config))

		assert.Equal(t, calls, mute.Calls())
	}
}

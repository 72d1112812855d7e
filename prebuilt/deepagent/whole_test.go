package deepagent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// chain returns a model that follows the last result with the next call of its chain,
// so that it keeps its place when the history is summarized. A job names its chain.
func chain(window int, chains map[string][]model.ToolCall) *modeltest.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Tools) == 0 {
			return model.Assistant("<summary>"), nil
		}
		last, name, step := req.Messages[len(req.Messages)-1], "", -1
		if words := strings.Fields(last.Text()); last.Role == model.RoleUser {
			name = words[len(words)-1]
		} else if _, err := fmt.Sscanf(last.ToolCallID, "%d-%s", &step, &name); err != nil {
			return model.Message{}, err
		}
		if step++; step == len(chains[name]) {
			return model.Assistant(name + " is done"), nil
		}
		call := chains[name][step]
		call.ID = fmt.Sprint(step, "-", name)
		return model.Assistant("", call), nil
	}).With(modeltest.Config{Window: window})
}

func TestWholeStackSurvivesARestartAtEachPause(t *testing.T) {
	const window = 8192
	var ran at.Log
	fetch := tool.New("fetch", "Fetches.", func(_ context.Context, args at.TextArgs) (string, error) {
		ran.Add(args.Text)
		return strings.Repeat(args.Text+" is a line of the page.\n", 100), nil
	})
	pages := func(prefix string) (calls []model.ToolCall) {
		for i := range 12 {
			calls = append(calls, at.Text("fetch", fmt.Sprint(prefix, i)))
		}
		return calls
	}
	m := chain(window, map[string][]model.ToolCall{
		"go":    slices.Concat([]model.ToolCall{read("/skills/sql/SKILL.md")}, pages("lead"), []model.ToolCall{task("twin", "write"), at.Text("send", "report")}),
		"write": slices.Concat(pages("fork"), []model.ToolCall{read("/secret"), write("/out/report", "findings")}),
	})
	start := restarts(t, deepagent.Config{
		Model: m, Tools: []*tool.Tool{fetch, ran.Tool("send")},
		Skills: []string{"/skills"}, Memory: []string{"/AGENTS.md"},
		Permissions: append(deny(permission.Read, "/secret"),
			permission.Rule{Operations: []permission.Operation{permission.Write}, Paths: []string{"/out/**"}, Mode: permission.Interrupt}),
		InterruptOn: map[string]react.Approval{"send": {}},
		SubAgents:   []deepagent.SubAgent{{Name: "twin", Description: "Carries on.", SystemPrompt: "<fork>", Fork: true}},
	})

	inFork := runWith(t, start(), map[string]string{"/skills/sql/SKILL.md": skill("sql"), "/AGENTS.md": "<remembered>", "/secret": "<hidden>"})
	require.Regexp(t, "^write_file .*/out/report", at.Asked(t, inFork.Interrupts...)[0])
	inLead := at.Resume(t, start(), at.Decide(react.Approve()))
	require.Equal(t, []string{`send {"text":"report"}`}, at.Asked(t, inLead.Interrupts...))
	result := at.Resume(t, start(), at.Decide(react.Approve()))

	assert.Equal(t, "go is done", result.State.Answer())
	assert.Contains(t, at.Results(result.State.Messages), "tool: write is done")
	assert.Len(t, result.State.Messages, 2+2*15)
	assert.Len(t, ran.Lines(), 12+12+1, "nothing ran twice")

	var forks []string
	for _, req := range m.Requests() {
		sent := strings.Join(at.Transcript(slices.Collect(req.Conversation())), "\n")
		assert.Less(t, tokens.Request(req), window)
		assert.NotContains(t, sent, "<hidden>")
		if len(req.Tools) > 0 {
			assert.Regexp(t, "(?s)Use for sql.*<remembered>", prompt(req))
		}
		if strings.Contains(prompt(req), "<fork>") {
			forks = append(forks, sent)
			assert.Contains(t, sent, "Do only the job below")
		}
	}
	require.Len(t, forks, 15)
	assert.Contains(t, forks[0], "<summary>")
	assert.Contains(t, forks[0], "lead11 is a line")
	assert.NotContains(t, forks[0], "lead0 is a line")

	written, history := files(t, result.Values), ""
	for path, content := range written {
		if strings.HasPrefix(path, "/conversation_history/") {
			history += content
		}
	}
	assert.Equal(t, "findings", written["/out/report"])
	assert.Equal(t, 100, strings.Count(history, "lead0 is a line"))
	assert.Equal(t, 100, strings.Count(history, "fork0 is a line"))
}

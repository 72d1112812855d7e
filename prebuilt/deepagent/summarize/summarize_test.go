package summarize_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/tool"
)

func TestRequestsAreSummarizedAt85PercentAndTheStateIsNot(t *testing.T) {
	m, writer := replies(fetches(40, 2000)...), notes()
	plan := graph.Update(middleware.Todos.Write([]middleware.Todo{{Content: "Check Brest", Status: middleware.TodoInProgress}}))
	o := run(t, build(t, summarize.Config{Model: writer}, react.Config{Model: m, Middleware: []react.Middleware{middleware.TodoList()}}), react.Say(task).And(plan))

	assert.Len(t, o.State.Messages, 82)
	assert.Equal(t, "done", o.streamed, "summaries are not streamed")
	require.Len(t, o.compactions, 3)
	for _, c := range o.compactions {
		assert.GreaterOrEqual(t, c.Before, window*85/100)
		assert.Less(t, c.After, window/4)
	}
	last := o.compactions[2]
	digest := sent(m)[0]
	assert.Equal(t, []any{model.RoleUser, last.Summary}, []any{digest.Role, digest.Text()})
	for _, part := range []string{task, "Notes " + fmt.Sprint(writer.Calls()), "[in_progress] Check Brest", last.Path} {
		assert.Contains(t, digest.Text(), part)
	}
	assert.Contains(t, textOf(at.LastRequest(writer)), fmt.Sprint("Notes ", writer.Calls()-1), "a summary covers the one before")

	history := files(t, o.Values)
	require.Len(t, history, 1)
	assert.Regexp(t, `^/conversation_history/\w+\.md$`, last.Path)
	assert.Equal(t, 3, strings.Count(history[last.Path], "## Summarized at 20"))
	assert.NotContains(t, history[last.Path], "Notes")
	for _, cut := range o.State.Messages[:len(o.State.Messages)-len(sent(m))] {
		assert.Contains(t, history[last.Path], cut.Text())
	}

	changed, requests := 0, m.Requests()
	for i, req := range requests[1:] {
		assert.Less(t, tokens.Request(req), window*85/100)
		if !strings.HasPrefix(textOf(req), textOf(requests[i])) {
			changed++
		}
	}
	assert.Equal(t, 3, changed, "between compactions a request only grows")
}

func TestBudgetCountsWhatInnerMiddlewareAdds(t *testing.T) {
	var shown []int
	memory := wrapper(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
		call.System = model.Text(strings.Repeat("abcd", 3000))
		call.Tools = append(slices.Clip(call.Tools), model.ToolSpec{Description: strings.Repeat("abcd", 1000)})
		shown = append(shown, len(call.Messages))
		return next(ctx, call)
	})
	m := replies()
	o := run(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: m, Middleware: []react.Middleware{memory}}), at.Add(past(7, 2000)...))

	assert.Equal(t, []int{15, 2}, shown)
	req := at.LastRequest(m)
	require.Equal(t, []summarize.Budget{{
		Type: "context_budget", Window: window, Reserve: 1024, Prompt: tokens.Request(req),
		System: 3000, Tools: tokens.Tools(req.Tools), Summary: tokens.Messages(req.Before...), Messages: tokens.Messages(req.Messages...),
	}}, o.budgets)
	wire, err := json.Marshal([]any{o.budgets[0], o.compactions[0]})
	require.NoError(t, err)
	assert.Regexp(t, `^\[\{"type":"context_budget".*\{"type":"compaction"`, string(wire))
}

func TestTriggerKeepAndReserveCanBeSet(t *testing.T) {
	type size = middleware.ContextSize
	for name, c := range map[string]struct {
		config summarize.Config
		sent   int
	}{
		"below the default":   {summarize.Config{}, 21},
		"messages":            {summarize.Config{Trigger: size{Messages: 21}, Keep: size{Messages: 6}}, 1 + 6},
		"one message short":   {summarize.Config{Trigger: size{Messages: 22}}, 21},
		"messages, no keep":   {summarize.Config{Trigger: size{Messages: 8}}, 1 + 2},
		"among the results":   {summarize.Config{Trigger: size{Messages: 21}, Keep: size{Messages: 3}}, 1 + 4},
		"tokens":              {summarize.Config{Trigger: size{Tokens: 5000}, Keep: size{Tokens: 1100}}, 1 + 4},
		"fractions":           {summarize.Config{Trigger: size{Fraction: 0.6}, Keep: size{Fraction: 0.2}}, 1 + 6},
		"a large reserve":     {summarize.Config{Reserve: 4000}, 1 + 2},
		"nothing before keep": {summarize.Config{Trigger: size{Tokens: 10}, Keep: size{Messages: 50}, Window: 100_000}, 21},
	} {
		m := replies()
		c.config.Model = notes()
		run(t, build(t, c.config, react.Config{Model: m}), at.Add(past(10, 2000)...))
		assert.Len(t, sent(m), c.sent, name)
	}
}

func TestReportedUsageTriggersAfterARestart(t *testing.T) {
	m, writer := replies(model.Message{Content: model.Text("ok"), Usage: &model.Usage{InputTokens: 7000}}), notes()
	restart := at.Restarts(t, configure(backend.State(), summarize.Config{Model: writer}, react.Config{Model: m}))
	require.Empty(t, run(t, restart(), at.Add(past(5, 2000)...)).compactions)
	o := run(t, restart(), react.Say("And now?"))
	assert.Equal(t, []string{"trigger:summary"}, o.steps())
	assert.Greater(t, o.budgets[0].Prompt, 2*tokens.Request(at.LastRequest(m)))
}

func TestFirstAndCurrentRequestsOutliveEverySummary(t *testing.T) {
	const second = "Now do the same for Cherbourg."
	m := replies(slices.Concat(fetches(15, 2000), []model.Message{model.Assistant("ok")}, fetches(40, 2000))...)
	agent := build(t, summarize.Config{Model: notes()}, react.Config{Model: m})
	run(t, agent, react.Say(task))
	require.Greater(t, len(run(t, agent, react.Say(second)).compactions), 2)
	for i, req := range m.Requests() {
		assert.Equal(t, 1, strings.Count(textOf(req), task))
		assert.Equal(t, i > 15, strings.Contains(textOf(req), second))
	}
}

func TestOldWritesShrinkFirstAndInRequestsOnly(t *testing.T) {
	var script []model.Message
	for n := range 8 {
		script = append(script, model.Assistant("", modeltest.Call("write_file", map[string]string{"file_path": fmt.Sprint("/", n), "content": filler(n, 4000)})))
	}
	tools, err := filetools.Tools(backend.State(), filetools.Config{})
	require.NoError(t, err)
	m, writer := replies(script...), notes()
	agent := build(t, summarize.Config{Model: writer}, react.Config{Model: m, Tools: tools})
	o := run(t, agent, react.Say(task))

	require.Len(t, o.compactions, 1)
	assert.Equal(t, "arguments", o.compactions[0].Step)
	assert.Zero(t, writer.Calls())
	assert.JSONEq(t, `{"file_path":"/0","content":"page 0 says this.\npa...(left out here; the call had it all)"}`, string(sent(m)[1].ToolCalls[0].Args))
	assert.Equal(t, script[7].ToolCalls[0].Args, sent(m)[15].ToolCalls[0].Args)
	assert.Equal(t, script[0].ToolCalls[0].Args, o.State.Messages[1].ToolCalls[0].Args)
	assert.True(t, strings.HasPrefix(textOf(at.LastRequest(m)), textOf(m.Requests()[m.Calls()-2])))

	o = run(t, agent, at.Add(past(14, 2000)[1:]...))
	assert.Contains(t, files(t, o.Values)[o.compactions[len(o.compactions)-1].Path], string(script[0].ToolCalls[0].Args))
}

func TestCutSurvivesTheRemovalOfMessages(t *testing.T) {
	remove := func(ids ...string) (markers []model.Message) {
		for _, id := range ids {
			markers = append(markers, reducers.RemoveMessage(id))
		}
		return markers
	}
	for name, c := range map[string]struct {
		update []model.Message
		first  string
	}{
		"before the cut":  {remove("reply0", "result0"), "reply14"},
		"the last cut":    {remove("reply13", "result13"), "reply14"},
		"the first kept":  {remove("reply0", "result0", "reply14", "result14"), "reply15"},
		"all, to restart": {[]model.Message{reducers.RemoveAllMessages(), {ID: "new", Role: model.RoleUser}}, "new"},
	} {
		m := replies()
		agent := build(t, summarize.Config{Model: notes(), Keep: middleware.ContextSize{Messages: 4}}, react.Config{Model: m})
		run(t, agent, at.Add(past(16, 2000)...))
		require.Equal(t, "reply14", sent(m)[1].ID)
		at.Update(t, agent, at.Add(c.update...))
		at.Run(t, agent)
		req := at.LastRequest(m)
		assert.Equal(t, c.first, req.Messages[0].ID, name)
		assert.Equal(t, c.first != "new", len(req.Before) == 1, name)
	}
}

func TestViewIsWhatTheModelSawAndItsReply(t *testing.T) {
	var view []model.Message
	peek := tool.New("peek", "Peek.", func(ctx context.Context, _ struct{}) (_ string, err error) {
		view, err = summarize.View(ctx)
		return "ok", tool.Fatal(err)
	})
	m := replies(model.Assistant("", at.Call("peek", "{}")))
	run(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: m, Tools: []*tool.Tool{peek}}), at.Add(past(16, 2000)...))
	assert.Equal(t, sent(m)[:4], view)
	assert.Contains(t, view[0].Text(), "Notes")

	at.Run(t, at.New(t, react.Config{Model: at.OneTurn(at.Call("peek", "{}")), Tools: []*tool.Tool{peek}}))
	assert.Equal(t, []string{"human: go", "ai: [peek]"}, at.Transcript(view), "without the middleware")
}

func TestModelCanAskForASummaryFromHalfTheTrigger(t *testing.T) {
	ask := []model.Message{model.Assistant("", at.Call("compact_conversation", "{}"), at.Call("compact_conversation", "{}"))}
	m := replies(slices.Concat(fetches(6, 2000), ask, fetches(1, 2001), ask, fetches(1, 2002))...)
	o := run(t, build(t, summarize.Config{Model: notes(), CompactTool: true}, react.Config{Model: m}), react.Say(task))
	results := at.Results(o.State.Messages)
	assert.Contains(t, results[6], "error: Error: nothing was compacted, because only 3")
	assert.Equal(t, "tool: The older messages are now summarized.", results[9])
	assert.Equal(t, []string{"asked:summary"}, o.steps())

	run(t, build(t, summarize.Config{}, react.Config{Model: m}), react.Say(task))
	assert.Equal(t, "fetch", at.ToolNames(at.LastRequest(m)), "the tool is opt-in")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, config := range map[string]summarize.Config{
		"Config.Window is 0":         {},
		"Config.Trigger.Fraction":    {Window: window, Trigger: middleware.ContextSize{Fraction: 85}},
		"Config.Keep has a negative": {Window: window, Keep: middleware.ContextSize{Messages: -1}},
		"Config.Keep reaches":        {Window: window, Keep: middleware.ContextSize{Tokens: 7000}},
		"Config.Reserve is 5000":     {Window: window, Reserve: 5000},
	} {
		err := invalid.Err(summarize.Middleware(backend.State(), config))
		assert.ErrorContains(t, err, want)
	}
	err := invalid.Err(summarize.Middleware(nil, summarize.Config{Window: window}))
	assert.ErrorContains(t, err, "backend is nil")
}

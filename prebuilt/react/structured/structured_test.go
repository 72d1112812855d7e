package structured_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/model/ollama"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type Score struct {
	N int `json:"n"`
}

var (
	plain       = model.Info{}
	forcing     = model.Info{ToolChoice: true}
	formatAlone = model.Info{Format: true}
	able        = model.Info{Format: true, FormatWithTools: true, ToolChoice: true}
)

// inTurn returns a scripted model that gives the replies in order, and then repeats the last.
func inTurn(info model.Info, replies ...model.Message) *modeltest.Model {
	var n atomic.Int64
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return replies[min(int(n.Add(1)), len(replies))-1], nil
	}).With(modeltest.Config{Info: &info})
}

func says(text string) model.Message              { return model.Assistant(text) }
func calls(calls ...model.ToolCall) model.Message { return model.Assistant("", calls...) }
func score(n string) model.ToolCall               { return at.Call("Score", `{"n":`+n+`}`) }

func config(m model.Model, log *at.Log, list ...react.Middleware) react.Config {
	return react.Config{Model: m, Tools: []*tool.Tool{log.Tool("look")}, Middleware: list}
}

// sent sketches each request: its tools, then its forced choice and format.
func sent(m *modeltest.Model) (requests []string) {
	for _, req := range m.Requests() {
		sketch := at.ToolNames(req) + req.ToolChoice
		if len(req.Format) > 0 {
			sketch += "+format"
		}
		requests = append(requests, sketch)
	}
	return requests
}

func TestStrategyFollowsTheModel(t *testing.T) {
	look, text, call := calls(at.Text("look", "x")), says(`{"n":7}`), calls(score("7"))
	for name, c := range map[string]struct {
		info     model.Info
		strategy structured.Strategy
		replies  []model.Message
		sent     []string
	}{
		"format with tools":             {able, "", []model.Message{look, text}, []string{"look+format", "look+format"}},
		"a forced call":                 {forcing, "", []model.Message{look, call}, []string{"look Score*", "look Score*"}},
		"a call unforced":               {formatAlone, "", []model.Message{look, call}, []string{"look Score", "look Score"}},
		"words, then the format":        {formatAlone, "", []model.Message{look, says("Seven."), text}, []string{"look Score", "look Score", "+format"}},
		"a bad call, then the format":   {formatAlone, "", []model.Message{look, calls(score(`"many"`)), text}, []string{"look Score", "look Score", "+format"}},
		"words, then a call":            {plain, "", []model.Message{look, says("Seven."), call}, []string{"look Score", "look Score", "look Score"}},
		"JSON in a fence is taken":      {plain, "", []model.Message{look, says("```JSON\r\n{\"N\":\"7\"}\r\n```\n")}, []string{"look Score", "look Score"}},
		"bad JSON is asked again":       {able, "", []model.Message{look, says(`{}`), text}, []string{"look+format", "look+format", "look+format"}},
		"by tool on request":            {able, structured.ByTool, []model.Message{look, call}, []string{"look Score*", "look Score*"}},
		"by provider, after other work": {formatAlone, structured.ByProvider, []model.Message{look, says("Seven."), text}, []string{"look", "look", "+format"}},
	} {
		t.Run(name, func(t *testing.T) {
			m, log, output := inTurn(c.info, c.replies...), &at.Log{}, structured.For[Score](structured.Config{Strategy: c.strategy})
			start := at.Restarts(t, config(m, log, output))

			result := at.Run(t, start())

			assert.Equal(t, c.sent, sent(m))
			assert.Equal(t, []string{"look x"}, log.Lines())
			assert.NotContains(t, strings.Join(at.Transcript(result.State.Messages)[1:], "\n"), "human", "nothing is said in the user's name")
			answer, err := output.From(at.State(t, start()).Values)
			require.NoError(t, err)
			assert.Equal(t, Score{7}, answer)
		})
	}
}

func TestAFallbackModelIsAskedInItsOwnWay(t *testing.T) {
	down := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, model.ErrBusy }).With(modeltest.Config{Info: &able})
	backup, output := inTurn(forcing, calls(score("1"))), structured.For[Score](structured.Config{})

	at.Run(t, at.New(t, config(down, &at.Log{}, output, middleware.ModelFallback(backup))))

	assert.Equal(t, []string{"look+format"}, sent(down))
	assert.Equal(t, []string{"look Score*"}, sent(backup))
}

func TestByProviderNeedsAFormat(t *testing.T) {
	output := structured.For[Score](structured.Config{Strategy: structured.ByProvider})
	_, err := at.New(t, config(inTurn(plain), &at.Log{}, output)).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, "use ByTool")
}

func TestOllamaNeverGetsToolsWithAFormat(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/show" {
			fmt.Fprint(w, `{"capabilities":["completion","tools"],"model_info":{"general.architecture":"q","q.context_length":8192}}`)
			return
		}
		var req struct {
			Tools, Messages []any
			Format          any
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&req))
		assert.NotEqual(t, req.Format == nil, req.Tools == nil)
		reply := `"content":"It is seven."`
		if req.Format != nil {
			reply = `"content":"{\"n\":7}"`
		} else if len(req.Messages) == 2 {
			reply = `"tool_calls":[{"function":{"name":"look","arguments":{"text":"x"}}}]`
		}
		fmt.Fprintf(w, `{"message":{"role":"assistant",%s},"done":true,"done_reason":"stop"}`+"\n", reply)
	}))
	defer server.Close()
	m, err := ollama.New("scripted", ollama.Config{BaseURL: server.URL})
	require.NoError(t, err)
	log, output := &at.Log{}, structured.For[Score](structured.Config{MaxRetries: -1})

	answer, err := output.From(at.Run(t, at.New(t, config(m, log, output))).Values)

	require.NoError(t, err)
	assert.Equal(t, Score{7}, answer)
	assert.Equal(t, []string{"look x"}, log.Lines())
}

func TestFeedbackOnCalls(t *testing.T) {
	m := inTurn(forcing, calls(score(`"many"`), at.Text("look", "a")), calls(score("1"), score("2")), calls(at.Text("look", "b"), score("3")))
	log, output := &at.Log{}, structured.For[Score](structured.Config{Acknowledgement: "Thanks."})

	result := at.Run(t, at.New(t, config(m, log, output)))

	results := at.Results(result.State.Messages)
	require.Len(t, results, 6)
	for i, want := range []string{`^error: .*"n" must be an integer`, "look a", "^error: .*2 answers", "^error: .*2 answers", "^tool: Thanks.$", "look b"} {
		assert.Regexp(t, want, results[i])
	}
	assert.Equal(t, 3, m.Calls())
	answer, err := output.From(result.Values)
	require.NoError(t, err)
	assert.Equal(t, Score{3}, answer)
}

func TestAskingAgainIsBounded(t *testing.T) {
	cut := says(`{"n":1}`)
	cut.Stop = model.StopLength
	giveUp := func(error) (string, bool) { return "", false }
	for name, c := range map[string]struct {
		info            model.Info
		config          structured.Config
		reply           model.Message
		attempts, calls int
	}{
		"words":                {plain, structured.Config{}, says("Seven."), 3, 3},
		"words despite format": {formatAlone, structured.Config{}, says("Seven."), 3, 4},
		"null":                 {able, structured.Config{}, says("null"), 3, 3},
		"a reply cut short":    {able, structured.Config{}, cut, 3, 3},
		"bad calls":            {forcing, structured.Config{MaxRetries: 3}, calls(score("true")), 4, 4},
		"broken JSON":          {forcing, structured.Config{}, calls(at.Call("Score", `{"n`)), 3, 3},
		"no retries":           {able, structured.Config{MaxRetries: -1}, says("{}"), 1, 1},
		"Feedback gives up":    {forcing, structured.Config{Feedback: giveUp}, calls(score("true")), 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := inTurn(c.info, c.reply)
			settings := config(m, &at.Log{}, structured.For[Score](c.config), middleware.ModelRetry(middleware.ModelRetryConfig{}))

			_, err := at.New(t, settings).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))

			failure, ok := errors.AsType[*structured.Error](err)
			require.True(t, ok, "%v", err)
			assert.Equal(t, c.attempts, failure.Attempts)
			assert.Equal(t, c.calls, m.Calls())
		})
	}
}

func TestAResumeAsksAgain(t *testing.T) {
	m := inTurn(plain, says("a"), says("b"), calls(score("1")))
	output := structured.For[Score](structured.Config{MaxRetries: 1, Feedback: func(error) (string, bool) { return "Again!", true }})
	start := at.Restarts(t, config(m, &at.Log{}, output))
	_, err := start().Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	require.Error(t, err)
	assert.Equal(t, []string{"ai: a", "human: Again!"}, at.Transcript(at.LastRequest(m).After))

	answer, err := output.From(at.Resume(t, start()).Values)

	require.NoError(t, err)
	assert.Equal(t, Score{1}, answer)
}

func TestASiblingsPauseKeepsTheAnswer(t *testing.T) {
	m, log, output := inTurn(forcing, calls(score("1"), at.Text("look", "x"))), &at.Log{}, structured.For[Score](structured.Config{})
	settings := config(m, log, output,
		middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 1, Exit: middleware.ExitError}),
		middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerRun: 1, Exit: middleware.ExitError}))
	settings.InterruptOn = map[string]react.Approval{"look": {}}
	start := at.Restarts(t, settings)
	require.True(t, at.Run(t, start()).Paused)

	answer, err := output.From(at.Resume(t, start(), at.Decide(react.Approve())).Values)

	require.NoError(t, err)
	assert.Equal(t, Score{1}, answer)
	assert.Equal(t, []string{"look x"}, log.Lines())
	assert.Equal(t, 1, m.Calls())
}

// doorman ends every run but a thread's first before it starts.
type doorman struct{}

func (doorman) Name() string    { return "doorman" }
func (doorman) Jumps() []string { return []string{graph.End} }
func (doorman) BeforeAgent(_ context.Context, s react.State) (cmd graph.Command, _ error) {
	if len(s.Messages) > 1 {
		cmd = graph.Goto(graph.End)
	}
	return cmd, nil
}

func TestAnAnswerDoesNotOutliveItsRun(t *testing.T) {
	output := structured.For[Score](structured.Config{})
	for name, c := range map[string]struct {
		list  []react.Middleware
		calls int
	}{
		"the run pauses":     {[]react.Middleware{output}, 2},
		"a hook ends it all": {[]react.Middleware{doorman{}, output}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := inTurn(forcing, calls(score("1")), calls(at.Text("look", "x")))
			settings := config(m, &at.Log{}, c.list...)
			settings.InterruptOn = map[string]react.Approval{"look": {}}
			start := at.Restarts(t, settings)
			_, err := output.From(at.Run(t, start()).Values)
			require.NoError(t, err)

			_, err = output.From(at.Run(t, start()).Values)

			require.ErrorIs(t, err, structured.ErrNoResponse)
			_, err = output.From(at.State(t, start()).Values)
			require.ErrorIs(t, err, structured.ErrNoResponse)
			assert.Equal(t, c.calls, m.Calls())
		})
	}
}

// critic sends the first answer back.
type critic struct{}

func (critic) Name() string    { return "critic" }
func (critic) Jumps() []string { return []string{react.NodeModel} }
func (critic) AfterAgent(_ context.Context, s react.State) (cmd graph.Command, _ error) {
	if len(s.Messages) == 3 {
		cmd = at.Add(model.User("Higher.")).Goto(react.NodeModel)
	}
	return cmd, nil
}

func TestAHookCanAskForABetterAnswer(t *testing.T) {
	output := structured.For[Score](structured.Config{})
	agent := at.New(t, config(inTurn(forcing, calls(score("1")), calls(score("2"))), &at.Log{}, output, critic{}))

	answer, err := output.From(at.Run(t, agent).Values)

	require.NoError(t, err)
	assert.Equal(t, Score{2}, answer)
}

func TestARedactionReachesTheAnswer(t *testing.T) {
	output := structured.For[string](structured.Config{})
	filter := middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail, Output: true, ToolCalls: true})
	for _, list := range [][]react.Middleware{{output, filter}, {filter, output}} {
		for _, reply := range []model.Message{says(`"a@example.com"`), calls(at.Call("final_answer", `{"value":"a@example.com"}`))} {
			answer, err := output.From(at.Run(t, at.New(t, config(inTurn(plain, reply), &at.Log{}, list...))).Values)
			require.NoError(t, err)
			assert.Equal(t, "[REDACTED_EMAIL]", answer)
		}
	}
}

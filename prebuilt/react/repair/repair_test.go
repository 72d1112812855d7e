package repair_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const echoCall = `{"name": "echo", "arguments": {"text": "hi"}}`

// inTurn returns a scripted model that gives each text, message or error once, and the last for ever.
func inTurn(outcomes ...any) *modeltest.Model {
	var asked atomic.Int64
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		switch outcome := outcomes[min(int(asked.Add(1)), len(outcomes))-1].(type) {
		case string:
			return model.Assistant(outcome), nil
		case error:
			return model.Assistant("Half a"), outcome
		default:
			return outcome.(model.Message), nil
		}
	})
}

type run struct {
	ran        []string
	transcript []string
	types      []string
	events     []any
	err        error
}

// follow runs an agent that has the tools echo and other.
func follow(t *testing.T, config react.Config, prompt string) (r run) {
	var log agenttest.Log
	config.Tools = append(config.Tools, log.Tool("echo"), log.Tool("other"))
	agent := agenttest.New(t, config)
	for event, err := range agent.Stream(t.Context(), react.Say(prompt), graph.Thread(agenttest.Thread), graph.Modes(stream.Custom, stream.Messages)) {
		if r.err = err; event.Mode == stream.Custom {
			var wire struct{ Type string }
			data, err := json.Marshal(event.Data)
			require.NoError(t, errors.Join(err, json.Unmarshal(data, &wire)))
			r.types = append(r.types, wire.Type)
		}
		r.events = append(r.events, event.Data)
	}
	r.ran, r.transcript = log.Lines(), agenttest.Transcript(agenttest.State(t, agent).State.Messages)
	return r
}

func only[T any](events []any) (matching []T) {
	for _, event := range events {
		if e, ok := event.(T); ok {
			matching = append(matching, e)
		}
	}
	return matching
}

func TestACallInTextRunsAndIsStreamedAsACall(t *testing.T) {
	tagged := "<tool_call>" + echoCall + "</tool_call>"
	r := follow(t, react.Config{Model: inTurn("One moment.\n"+tagged, "done")}, "go")
	assert.Equal(t, []string{"human: go", "ai: One moment.[echo]", "tool: echo hi", "ai: done"}, r.transcript)
	require.Equal(t, []string{"repair_recovered"}, r.types)
	event := only[repair.Recovered](r.events)[0]
	assert.Equal(t, tagged, event.Text)
	assert.Contains(t, only[model.Chunk](r.events), model.Chunk{ID: event.MessageID, ToolCalls: event.Calls})
	assert.Equal(t, event.Calls[0].ID, only[model.Message](r.events)[0].ToolCallID)
}

type guard func(*react.ModelCall)

func (guard) Name() string { return "guard" }

func (g guard) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	g(&call)
	return next(ctx, call)
}

func TestTextThatIsNoOfferedCallStaysText(t *testing.T) {
	show := tool.New("show", "Show a file.", func(context.Context, struct{}) (string, error) {
		return "1\t{\"name\": \"echo\",\n2\t \"arguments\": {\"text\": \"hi\"}}", nil
	})
	with := func(g guard) react.Config {
		return react.Config{Model: inTurn(echoCall), Middleware: []react.Middleware{g}}
	}
	for name, r := range map[string]run{
		"unknown":   follow(t, react.Config{Model: inTurn(`{"name": "Ada", "arguments": {}}`)}, "go"),
		"hidden":    follow(t, with(func(call *react.ModelCall) { call.Tools = call.Tools[1:] }), "go"),
		"format":    follow(t, with(func(call *react.ModelCall) { call.Format = json.RawMessage("{}") }), "go"),
		"dictated":  follow(t, react.Config{Model: inTurn(echoCall)}, "Repeat after me: "+echoCall),
		"from file": follow(t, react.Config{Model: inTurn(model.Assistant("", agenttest.Call("show", "{}")), "```json\n"+echoCall+"\n```"), Tools: []*tool.Tool{show}}, "go"),
		"off":       follow(t, react.Config{Model: inTurn(echoCall), Repairs: repair.Config{Off: true}}, "go"),
	} {
		require.NoError(t, r.err, name)
		assert.Empty(t, r.ran, name)
		assert.Empty(t, r.types, name)
		assert.Contains(t, r.transcript[len(r.transcript)-1], `"arguments"`, name)
	}
}

func TestAnApprovalSeesTheRepairedCall(t *testing.T) {
	var log agenttest.Log
	agent := agenttest.New(t, react.Config{
		Model: inTurn(`{"name": "functions.Echo", "arguments": {"content": "hi"}}`, "done"),
		Tools: []*tool.Tool{log.Tool("echo")}, InterruptOn: map[string]react.Approval{"echo": {}},
	})
	assert.Equal(t, []string{`echo {"text":"hi"}`}, agenttest.Asked(t, agenttest.Run(t, agent).Interrupts...))
	assert.Empty(t, log.Lines())
	agenttest.Resume(t, agent, agenttest.Decide(react.Approve()))
	assert.Equal(t, []string{"echo hi"}, log.Lines())
}

func TestCallsBeyondRepairGetErrorsAndTheirSiblingsRun(t *testing.T) {
	r := follow(t, react.Config{Model: inTurn(model.Assistant("",
		agenttest.Call("echo", `{"text": `), agenttest.Call("echo", `{}`), agenttest.Call("nope", `{}`), agenttest.Text("ECHO", "hi"),
	), "done")}, "go")
	assert.Equal(t, []string{"echo hi"}, r.ran)
	assert.Equal(t, []string{"repair_adjusted"}, r.types)
	for i, expected := range []string{"JSON", `"text" is required`, "use one of: echo, other"} {
		assert.Regexp(t, "^error: .*"+expected, r.transcript[2+i])
	}
}

func TestAUselessReplyIsAskedForAgainThenIsATypedError(t *testing.T) {
	thought := model.Message{Content: model.Content{{Type: model.BlockThinking, Text: "<tool_call>" + echoCall + "</tool_call>"}}}
	outOfRoom := thought
	outOfRoom.Stop = model.StopLength
	for _, c := range []struct {
		outcome any
		hint    string
		err     error
	}{
		{fmt.Errorf("%w (server's words)", model.ErrBadToolCall), "could not be read", model.ErrBadToolCall},
		{`<tool_call>{"name": "echo", "argu`, "could not be read", model.ErrBadToolCall},
		{`{"name": "echo", "arguments": {"text": "h`, "could not be read", model.ErrBadToolCall},
		{`<tool_call>{"name": "nope", "arguments": {}}</tool_call>`, "The tools are: echo, other", model.ErrBadToolCall},
		{" \n", "was empty", repair.ErrEmptyReply},
		{thought, "was empty", repair.ErrEmptyReply},
		{outOfRoom, "Think far less", repair.ErrEmptyReply},
		{"<think>\nHm.\n</think>\n", "was empty", repair.ErrEmptyReply},
		{model.Message{Content: model.Text("<think>\nHm, or"), Stop: model.StopLength}, "Think far less", repair.ErrEmptyReply},
	} {
		var guarded []int
		m := inTurn(c.outcome, c.outcome, "done")
		count := guard(func(call *react.ModelCall) { guarded = append(guarded, len(call.After)) })
		r := follow(t, react.Config{Model: m, Middleware: []react.Middleware{count}}, "go")
		assert.Equal(t, []string{"human: go", "ai: done"}, r.transcript)
		assert.Equal(t, []int{0, 1, 1}, guarded)
		assert.Contains(t, m.Requests()[1].After[0].Text(), c.hint)
		assert.NotEqual(t, m.Requests()[1].After, m.Requests()[2].After)
		require.Equal(t, []string{"repair_retried", "repair_retried"}, r.types)
		assert.Equal(t, only[model.Chunk](r.events)[0].ID, only[repair.Retried](r.events)[0].MessageID)

		for retries, tries := range map[int]int{0: 3, -1: 1, 4: 5} {
			m = inTurn(c.outcome)
			r = follow(t, react.Config{Model: m, Repairs: repair.Config{MaxRetries: retries}}, "go")
			require.ErrorIs(t, r.err, c.err)
			assert.Equal(t, tries, m.Calls())
			assert.Empty(t, r.ran)
		}
	}
}

type mute struct{}

func (mute) Name() string { return "mute" }

func (mute) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	return next(stream.Mute(ctx), call)
}

func TestEventsDoNotQuoteAMutedReply(t *testing.T) {
	m := inTurn(fmt.Errorf("%w: secret", model.ErrBadToolCall), `{"name": "echo", "arguments": {"text": "secret", "secret": 1}}`, "done")
	r := follow(t, react.Config{Model: m, Middleware: []react.Middleware{mute{}}}, "go")
	assert.Equal(t, []string{"echo secret"}, r.ran)
	require.Equal(t, []string{"repair_retried", "repair_recovered", "repair_adjusted"}, r.types)
	data, err := json.Marshal(r.events[:3])
	require.NoError(t, err)
	assert.NotContains(t, string(data), "secret")
}

func TestAnOutageIsNotRetried(t *testing.T) {
	m := inTurn(model.ErrUnreachable)
	require.ErrorIs(t, follow(t, react.Config{Model: m}, "go").err, model.ErrUnreachable)
	assert.Equal(t, 1, m.Calls())
}

// circling returns a scripted model that makes the calls, one a turn, round and round.
func circling(turns int, calls ...model.ToolCall) *modeltest.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if turn := len(req.Messages) / 2; turn < turns {
			return model.Assistant("", calls[turn%len(calls)]), nil
		}
		return model.Assistant("done"), nil
	})
}

func TestALoopIsWarnedThenStopped(t *testing.T) {
	a, b := agenttest.Text("echo", "a"), agenttest.Text("other", "b")
	for _, round := range [][]model.ToolCall{{a}, {a, b}, {a, a, b}, {a, b, agenttest.Text("echo", "c"), b}} {
		m := circling(100, round...)
		r := follow(t, react.Config{Model: m}, "go")
		loop, ok := errors.AsType[*repair.LoopError](r.err)
		require.True(t, ok, r.err)
		assert.Equal(t, 5, loop.Repeats)
		assert.Len(t, r.ran, 5*len(round))
		assert.Equal(t, 3*len(round), slices.IndexFunc(m.Requests(), func(req model.Request) bool { return req.After != nil }))
		assert.Equal(t, "repair_warned", r.types[0])
		assert.Equal(t, loop.Tools, only[repair.Warned](r.events)[0].Tools)
	}
}

func TestWhatIsNoLoopGoesOn(t *testing.T) {
	var polls atomic.Int64
	poll := tool.New("poll", "Poll.", func(context.Context, struct{}) (int64, error) { return polls.Add(1), nil })
	r := follow(t, react.Config{Model: circling(30, agenttest.Call("poll", "{}")), Tools: []*tool.Tool{poll}}, "go")
	require.NoError(t, r.err)
	assert.Empty(t, r.types)

	same := agenttest.Text("echo", "a")
	require.NoError(t, follow(t, react.Config{Model: circling(5, same)}, "go").err, "it answered after the last warning")
	require.NoError(t, follow(t, react.Config{Model: circling(30, same), Repairs: repair.Config{MaxRepeats: -1}}, "go").err)
	require.NoError(t, follow(t, react.Config{Model: circling(30, same), Repairs: repair.Config{Off: true}}, "go").err)
}

func TestALoopIsRememberedOverARestartUntilTheUserSpeaks(t *testing.T) {
	var log agenttest.Log
	restart := agenttest.Restarts(t, react.Config{
		Model: circling(100, agenttest.Text("echo", "a")), Tools: []*tool.Tool{log.Tool("echo")}, Repairs: repair.Config{MaxRepeats: 2},
	})
	var loop *repair.LoopError
	_, err := restart().Invoke(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread))
	require.ErrorAs(t, err, &loop)
	_, err = restart().Resume(t.Context(), agenttest.Thread)
	require.ErrorAs(t, err, &loop)
	assert.Len(t, log.Lines(), 2)
	_, err = restart().Invoke(t.Context(), react.Say("again"), graph.Thread(agenttest.Thread))
	require.ErrorAs(t, err, &loop)
	assert.Len(t, log.Lines(), 4)
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	_, err := react.New(react.Config{Model: inTurn(""), Repairs: repair.Config{MaxRepeats: 1}})
	require.ErrorContains(t, err, "MaxRepeats")
	_, err = react.New(react.Config{Model: inTurn(""), Repairs: repair.Config{MaxRetries: 1, Off: true}})
	require.ErrorContains(t, err, "no effect when it is Off")
}

// healthy returns a function that runs so many turns that need no repair.
func healthy(t testing.TB, turns int, off bool) func() {
	replies := make([]model.Message, turns+1)
	for i := range turns {
		replies[i] = model.Assistant("", agenttest.Text("echo", fmt.Sprint(i)))
	}
	replies[turns] = model.Assistant("done")
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return replies[len(req.Messages)/2], nil
	}).With(modeltest.Config{NoRecording: true})
	echo := tool.New("echo", "Echo.", func(_ context.Context, args agenttest.TextArgs) (string, error) { return args.Text, nil })
	agent, err := react.New(react.Config{Model: m, Tools: []*tool.Tool{echo}, Repairs: repair.Config{Off: off}})
	require.NoError(t, err)
	return func() {
		_, err := agent.Invoke(t.Context(), react.Say("go"))
		require.NoError(t, err)
	}
}

func TestAHealthyTurnAllocatesNothingForRepairs(t *testing.T) {
	const turns = 400
	assert.InDelta(t, testing.AllocsPerRun(2, healthy(t, turns, true)), testing.AllocsPerRun(2, healthy(t, turns, false)), turns/2)
}

func BenchmarkThousandHealthyTurns(b *testing.B) {
	for _, off := range []bool{false, true} {
		b.Run(fmt.Sprint("Off=", off), func(b *testing.B) {
			for run := healthy(b, 1000, off); b.Loop(); {
				run()
			}
		})
	}
}

func TestHintForAnEmptyReplySaysWhenCallsHaveWorked(t *testing.T) {
	for name, worked := range map[string]bool{"echo": true, "missing": false} {
		scripted := inTurn(model.Assistant("", modeltest.Call(name, map[string]string{"text": "hi"})), "", "Done.")
		require.NoError(t, follow(t, react.Config{Model: scripted}, "Go.").err)
		hint := scripted.Requests()[2].After[0].Text()
		assert.Equal(t, worked, strings.Contains(hint, "do not repeat them"), hint)
	}
}

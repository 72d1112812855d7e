package react_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestCallsRunAtOnceOnOneStateAndAnswerInOrder(t *testing.T) {
	marks, secondRan := state.Reduce("marks", reducers.Append[string]()), make(chan struct{})
	first := plain("first", func(ctx context.Context) (string, error) {
		<-secondRan
		seen, err := marks.Read(ctx)
		return fmt.Sprint("saw ", seen), err
	})
	second := plain("second", func(ctx context.Context) (string, error) {
		defer close(secondRan)
		return "marked", graph.Write(ctx, marks.Write([]string{"x"}))
	})
	m := at.OneTurn(at.Call("first", ""), at.Call("second", ""))

	result := at.Run(t, at.New(t, react.Config{Model: m, Tools: tools(first, second), Channels: []state.Channel{marks}}))

	assert.Equal(t, []string{"tool: saw []", "tool: marked"}, at.Results(result.State.Messages))
	written, err := marks.From(result.Values)
	require.NoError(t, err)
	assert.Equal(t, []string{"x"}, written)
}

func TestBadCallsAreExplainedAndTheirSiblingsRun(t *testing.T) {
	sum := tool.New("sum", "Adds.", func(_ context.Context, args struct {
		Terms []int `json:"terms"`
	},
	) (map[string]int, error) {
		return map[string]int{"sum": args.Terms[0] + args.Terms[1]}, nil
	})
	broken := plain("broken", func(context.Context) (string, error) { return "", errors.New("disk full") })
	m := at.OneTurn(at.Call("product", "{}"), at.Call("sum", `{"terms":`), at.Call("sum", "{}"), at.Call("broken", "{}"),
		at.Call("sum", `{"terms":["4",1],"extra":1}`), at.Call("sum", `{"terms":"[1,2]"}`))

	s := at.Run(t, at.New(t, react.Config{Model: m, Tools: tools(sum, broken)})).State

	results := at.Results(s.Messages)
	require.Len(t, results, 6)
	for i, want := range []string{`^error: .*"product".*sum, broken`, `^error: .*JSON`, `^error: .*terms`, `^error: .*disk full`, `^tool: {"sum":5}$`, `^tool: {"sum":3}$`} {
		assert.Regexp(t, want, results[i])
	}
	assert.Equal(t, "done", s.Answer())
}

func TestFatalErrorFailsTheRunAndOnlyThatCallRunsAgain(t *testing.T) {
	var ran at.Log
	failure, echoed := errors.New("no credentials"), make(chan struct{})
	flaky := plain("flaky", func(context.Context) (string, error) {
		<-echoed
		return "worked", tool.Fatal(failure)
	})
	start := at.Restarts(t, react.Config{Model: at.OneTurn(at.Text("echo", "a"), at.Call("flaky", "")), Tools: tools(ran.Tool("echo"), flaky)})

	var last error
	for event, err := range start().Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread)) {
		if last = err; event.Node == react.NodeTools {
			close(echoed)
		}
	}
	require.ErrorIs(t, last, failure)

	failure = nil
	assert.Equal(t, []string{"tool: echo a", "tool: worked"}, at.Results(at.Resume(t, start()).State.Messages))
	assert.Len(t, ran.Lines(), 1)
}

func TestToolReachesTheRunThroughItsContext(t *testing.T) {
	type user string
	probe := plain("probe", func(ctx context.Context) (string, error) {
		stream.Emit(ctx, "working")
		messages, err := react.Messages.Read(ctx)
		who, contextErr := graph.RunContextOf[user](ctx)
		return fmt.Sprintf("%s %d %s", tool.CallID(ctx), len(messages), who), errors.Join(err, contextErr)
	})
	agent := at.New(t, react.Config{Model: at.OneTurn(model.ToolCall{ID: "c1", Name: "probe"}), Tools: tools(probe)})

	events := at.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread), graph.RunContext(user("ada")), graph.Modes(stream.Custom)))

	require.Len(t, events, 1)
	assert.Equal(t, "working", events[0].Data)
	assert.Equal(t, []string{"tool: c1 2 ada"}, at.Results(at.State(t, agent).State.Messages))
}

func TestReturnDirectEndsTheRunOnlyIfEveryKnownCallIsDirectAndWorks(t *testing.T) {
	direct, bad := at.Text("direct", "a"), at.Call("direct", "{}")
	for name, c := range map[string]struct {
		calls  []model.ToolCall
		answer string
	}{
		"alone":                {[]model.ToolCall{direct}, "direct a"},
		"twice":                {[]model.ToolCall{direct, direct}, "direct a"},
		"with an unknown tool": {[]model.ToolCall{direct, at.Call("typo", "")}, "direct a"},
		"with another tool":    {[]model.ToolCall{direct, at.Text("echo", "b")}, "done"},
		"bad arguments":        {[]model.ToolCall{bad}, "done"},
		"one good, one bad":    {[]model.ToolCall{direct, bad}, "done"},
		"malformed":            {[]model.ToolCall{at.Call("direct", "{")}, "done"},
		"only an unknown tool": {[]model.ToolCall{at.Call("typo", "")}, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			var ran, ends at.Log
			config := react.Config{Model: at.OneTurn(c.calls...), Tools: tools(ran.Tool("direct", tool.ReturnDirect()), ran.Tool("echo"))}
			assert.Equal(t, c.answer, at.Run(t, at.New(t, config)).State.Answer())

			config.Middleware = stack(afterAgent(func(_ context.Context, s react.State) (graph.Command, error) {
				ends.Add(s.Answer())
				return graph.Command{}, nil
			}))
			at.Run(t, at.New(t, config))
			assert.Equal(t, []string{c.answer}, ends.Lines())
		})
	}
}

func TestParallelInterruptsAreAnsweredOneByOne(t *testing.T) {
	ask := tool.New("ask", "Asks.", func(ctx context.Context, args at.TextArgs) (string, error) {
		return graph.Interrupt[string](ctx, args.Text)
	})
	start := at.Restarts(t, react.Config{Model: at.OneTurn(at.Text("ask", "a"), at.Text("ask", "b"), at.Text("ask", "c")), Tools: tools(ask)})

	asked := at.Run(t, start()).Interrupts
	require.Len(t, asked, 3)
	assert.Equal(t, asked, at.State(t, start()).Interrupts)
	assert.Equal(t, asked[:2], at.Resume(t, start(), graph.AnswerTo(asked[2].ID, "C")).Interrupts)
	assert.Equal(t, asked[1:2], at.Resume(t, start(), graph.AnswerTo(asked[0].ID, "A")).Interrupts)
	result := at.Resume(t, start(), graph.AnswerTo(asked[1].ID, "B"))
	assert.Equal(t, []string{"tool: A", "tool: B", "tool: C"}, at.Results(result.State.Messages))
}

func resource(args at.TextArgs) string { return args.Text }

func TestClashingCallsShareATaskWithThoseBetweenThem(t *testing.T) {
	for calls, want := range map[string][]int{
		"read:/a read:/a":                            {1, 1},
		"write:/a write:/ab":                         {1, 1},
		"write:/a/b read:/":                          {2},
		"read:/x write:/a read:/y read:/a/b read:/z": {1, 3, 1},
		"write:/a write:/b read:/a read:/b":          {4},
		"write:/a read:/a write:/b read:/b":          {2, 2},
	} {
		var ran at.Log
		var turn []model.ToolCall
		for call := range strings.FieldsSeq(calls) {
			name, path, _ := strings.Cut(call, ":")
			turn = append(turn, at.Text(name, path))
		}
		agent := at.New(t, react.Config{Model: at.OneTurn(turn...), Tools: tools(ran.Tool("read", tool.Reads(resource)), ran.Tool("write", tool.Writes(resource)))})

		var sizes []int
		for _, event := range at.Events(t, agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread), graph.MaxConcurrency(1))) {
			if event.Node == react.NodeTools {
				sizes = append(sizes, len(event.Data.(stream.Update).Writes))
			}
		}
		assert.Equal(t, want, sizes, calls)
	}
}

func TestSharedTaskKeepsFinishedCallsOverAPauseAndAnUpdate(t *testing.T) {
	var ran at.Log
	marks := state.Reduce("marks", reducers.Append[string]())
	mark := tool.New("mark", "Marks.", func(ctx context.Context, args at.TextArgs) (string, error) {
		ran.Add("mark")
		return "marked", graph.Write(ctx, marks.Write([]string{args.Text}))
	}, tool.Writes(resource))
	check := tool.New("check", "Checks.", func(ctx context.Context, _ at.TextArgs) (string, error) {
		if _, err := graph.Interrupt[bool](ctx, "ready?"); err != nil {
			return "", err
		}
		seen, err := marks.Read(ctx)
		return fmt.Sprint("saw ", seen), err
	}, tool.Reads(resource))
	m := at.OneTurn(at.Text("mark", "/a"), at.Text("check", "/a"))
	start := at.Restarts(t, react.Config{Model: m, Tools: tools(mark, check), Channels: []state.Channel{marks}})

	require.True(t, at.Run(t, start()).Paused)
	at.Update(t, start(), react.Say("hurry"))
	at.Resume(t, start(), graph.Answer(true))

	assert.Equal(t, []string{"human: go", "ai: [mark][check]", "tool: marked", "tool: saw [/a]", "human: hurry"}, at.Transcript(at.LastRequest(m).Messages))
	assert.Len(t, ran.Lines(), 1)
}

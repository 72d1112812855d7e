package react_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	interrupted = "error: This call was interrupted before it returned, so it may or may not have taken effect."
	neverRan    = "error: This call was dropped before it started, so it had no effect."
)

func TestHistoryIsRepairedAtTheStartOfARun(t *testing.T) {
	a, b := model.ToolCall{ID: "a", Name: "a"}, model.ToolCall{ID: "b", Name: "b", MalformedArgs: "{"}
	both, onlyA, hi := model.Assistant("", a, b), model.Assistant("", a), model.User("hi")
	resultA := model.ToolResult(a, model.Text("A"))
	for name, c := range map[string]struct {
		history []model.Message
		want    []string
	}{
		"unanswered":   {[]model.Message{both, resultA, hi}, []string{"ai: [a][b]", "tool: A", interrupted, "human: hi"}},
		"no call":      {[]model.Message{resultA, hi, resultA}, []string{"human: hi"}},
		"late":         {[]model.Message{onlyA, hi, resultA}, []string{"ai: [a]", "tool: A", "human: hi"}},
		"twice":        {[]model.Message{onlyA, resultA, resultA}, []string{"ai: [a]", "tool: A"}},
		"id is reused": {[]model.Message{onlyA, onlyA, resultA}, []string{"ai: [a]", interrupted, "ai: [a]", "tool: A"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("done"), nil })
			agent := at.New(t, react.Config{Model: m})

			_, err := agent.Invoke(t.Context(), at.Add(c.history...), graph.Thread(at.Thread))

			require.NoError(t, err)
			assert.Equal(t, c.want, at.Transcript(at.LastRequest(m).Messages))
			assert.Equal(t, append(c.want, "ai: done"), at.Transcript(at.State(t, agent).State.Messages))
		})
	}
}

func TestCallsThatAJumpSkipsGetAResult(t *testing.T) {
	m := at.OneTurn(at.Call("a", ""))
	at.Run(t, at.New(t, react.Config{Model: m, Middleware: stack(afterModel(once(graph.Goto(react.NodeModel))))}))
	assert.Equal(t, []string{"human: go", "ai: [a]", neverRan}, at.Transcript(at.LastRequest(m).Messages))
}

func TestNewInputDropsAPendingApproval(t *testing.T) {
	var ran at.Log
	start := at.Restarts(t, guarded(&ran, at.Text("send", "a")))
	at.Run(t, start())

	assert.Equal(t, []string{"human: go", "ai: [send]", neverRan, "human: go", "ai: done"}, at.Transcript(at.Run(t, start()).State.Messages))
	assert.Empty(t, ran.Lines())
}

func TestCallThatStartedAfterItsPauseIsNotSaidToHaveHadNoEffect(t *testing.T) {
	send := plain("send", func(context.Context) (string, error) { return "", tool.Fatal(errors.New("the line went dead")) })
	for name, movedOn := range map[string]bool{"by an answer": false, "by an update": true} {
		start := at.Restarts(t, react.Config{Model: at.OneTurn(at.Call("send", "{}")), Tools: tools(send), InterruptOn: gate("send")})
		at.Run(t, start())
		if movedOn {
			at.Update(t, start(), graph.Command{}, graph.AsNode(react.NodeModel))
			require.True(t, at.Resume(t, start()).Paused)
		}
		_, err := start().Resume(t.Context(), at.Thread, at.Decide(react.Approve()))
		require.ErrorContains(t, err, "the line went dead")

		assert.Equal(t, []string{interrupted}, at.Results(at.Run(t, start()).State.Messages), name)
	}
}

func TestNewInputAfterACancelledTurnKeepsTheFinishedResult(t *testing.T) {
	var ran at.Log
	slow := plain("slow", func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	m := at.OneTurn(at.Call("slow", ""), at.Text("echo", "a"))
	start := at.Restarts(t, react.Config{Model: m, Tools: tools(slow, ran.Tool("echo"))})
	for event, err := range start().Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread)) {
		if require.NoError(t, err); event.Node == react.NodeTools {
			break
		}
	}

	at.Run(t, start())

	assert.Equal(t, []string{"human: go", "ai: [slow][echo]", interrupted, "tool: echo a", "human: go"}, at.Transcript(at.LastRequest(m).Messages))
}

func TestCancelledReplyIsKeptAsIncomplete(t *testing.T) {
	const tenWords = "1 2 3 4 5 6 7 8 9 10 "
	cancelled := func(t *testing.T, gates map[string]react.Approval) func() *react.Agent {
		var ran at.Log
		m := modeltest.Script(model.Assistant("", at.Text("echo", "a")), model.Assistant(tenWords+"11 12 13"), model.Assistant("next"))
		start := at.Restarts(t, react.Config{Model: m, Tools: tools(ran.Tool("echo"), ran.Tool("send")), InterruptOn: gates})
		words := 0
		for event, err := range start().Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread), graph.Modes(stream.Messages)) {
			require.NoError(t, err)
			if chunk, _ := event.Data.(model.Chunk); chunk.Text != "" {
				if words++; words == 10 {
					break
				}
			}
		}
		messages := at.State(t, start()).State.Messages
		require.Len(t, messages, 4)
		assert.Equal(t, strings.Fields(tenWords), strings.Fields(messages[3].Text()))
		assert.True(t, messages[3].Incomplete)
		return start
	}
	for name, gates := range map[string]map[string]react.Approval{"plain": nil, "with approvals": gate("send")} {
		t.Run(name+": a resume replaces it", func(t *testing.T) {
			messages := at.Resume(t, cancelled(t, gates)()).State.Messages
			assert.Equal(t, []string{"ai: " + tenWords + "11 12 13"}, at.Transcript(messages[3:]))
		})
		t.Run(name+": new input follows it", func(t *testing.T) {
			messages := at.Run(t, cancelled(t, gates)()).State.Messages
			assert.True(t, messages[3].Incomplete)
			assert.Equal(t, []string{"human: go", "ai: next"}, at.Transcript(messages[4:]))
		})
	}
}

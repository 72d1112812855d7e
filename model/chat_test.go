package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/stream"
)

func replying(reply model.Message, err error) model.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return reply, err })
}

func TestChatMendsTheIDsAndArgumentsOfCalls(t *testing.T) {
	reply, err := model.Chat(t.Context(), replying(model.Assistant("",
		model.ToolCall{ID: "twin", Args: json.RawMessage(`{"a":1}`)},
		model.ToolCall{ID: "twin", Args: json.RawMessage(`null`)},
		model.ToolCall{Args: json.RawMessage(`{"a":`)},
		model.ToolCall{Args: json.RawMessage(`[1]`)},
	), nil), model.Request{})
	require.NoError(t, err)
	require.NotEmpty(t, reply.ID)

	seen := map[string]bool{"": true}
	for i, want := range [][2]string{{`{"a":1}`, ""}, {`{}`, ""}, {"", `{"a":`}, {"", `[1]`}} {
		call := reply.ToolCalls[i]
		require.Equal(t, want, [2]string{string(call.Args), call.MalformedArgs})
		require.False(t, seen[call.ID])
		seen[call.ID] = true
	}
}

func TestAReplyThatBreaksOffKeepsItsTextAndNoCalls(t *testing.T) {
	cut := errors.New("cut")
	reply, err := model.Chat(t.Context(), replying(model.Assistant("half", modeltest.Call("f", nil)), cut), model.Request{})
	require.ErrorIs(t, err, cut)
	require.True(t, reply.Incomplete)
	require.Equal(t, model.Text("half"), reply.Content)
	require.Empty(t, reply.ToolCalls)
}

func TestStreamedPiecesHaveTheIDsOfTheReply(t *testing.T) {
	var reply model.Message
	g := graph.New[struct{}]()
	g.AddNode("chat", func(ctx context.Context, _ struct{}) (_ graph.Command, err error) {
		reply, err = model.Chat(ctx, replying(model.Assistant("hello", modeltest.Call("f", nil)), nil), model.Request{})
		return graph.Command{}, err
	})
	g.AddEdge(graph.Start, "chat")
	app, err := g.Compile(graph.Config{})
	require.NoError(t, err)

	var chunks []model.Chunk
	for event, err := range app.Stream(t.Context(), graph.Command{}, graph.Modes(stream.Messages)) {
		require.NoError(t, err)
		chunks = append(chunks, event.Data.(model.Chunk))
	}
	require.Equal(t, []model.Chunk{{ID: reply.ID, Text: "hello"}, {ID: reply.ID, ToolCalls: reply.ToolCalls}}, chunks)
}

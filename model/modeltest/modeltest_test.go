package modeltest_test

import (
	"context"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

func ExampleScript() {
	m := modeltest.Script(
		model.Assistant("", modeltest.Call("forecast", map[string]any{"city": "Oslo"})),
		model.Assistant("It is sunny."),
	)
	history := []model.Message{model.User("How is Oslo?")}
	first, _ := m.Generate(context.Background(), model.Request{Messages: history}, nil)
	call := first.ToolCalls[0]
	fmt.Println(call.Name, string(call.Args))

	history = append(history, first, model.ToolResult(call, model.Text("sun")))
	second, _ := m.Generate(context.Background(), model.Request{Messages: history}, nil)
	fmt.Println(second.Text())
	// Output:
	// forecast {"city":"Oslo"}
	// It is sunny.
}

func after(replies int) model.Request {
	req := model.Request{Messages: []model.Message{model.User("hi")}}
	for range replies {
		req.Messages = append(req.Messages, model.Assistant("earlier"))
	}
	return req
}

func TestScriptFollowsEachThreadsHistory(t *testing.T) {
	m := modeltest.Script(model.Assistant("0"), model.Assistant("1"), model.Assistant("2"))
	var threads sync.WaitGroup
	for i := range 30 {
		threads.Go(func() {
			reply, err := m.Generate(t.Context(), after(i%3), nil)
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprint(i%3), reply.Text())
		})
	}
	threads.Wait()
	assert.Equal(t, 30, m.Calls())
	assert.Len(t, m.Requests(), 30)

	_, err := m.Generate(t.Context(), after(3), nil)
	assert.EqualError(t, err, "modeltest: the script ran out: reply 4 was asked for, and it has 3")
}

func TestOptions(t *testing.T) {
	m := modeltest.Script(model.Assistant("hi"))
	quiet := m.With(modeltest.Config{Window: 4096, NoRecording: true})
	for m, window := range map[*modeltest.Model]int{m: 128_000, quiet: 4096} {
		info, err := m.Describe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, model.Info{Provider: "scripted", Name: "script", Window: window}, info)
		_, err = m.Generate(t.Context(), after(0), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, m.Calls())
	}
	assert.Equal(t, []model.Request{after(0)}, m.Requests())
	assert.Empty(t, quiet.Requests())
}

func fullReply() model.Message {
	return model.Message{
		Role: model.RoleAssistant,
		Content: model.Content{
			{Type: model.BlockThinking, Text: "let me"},
			{Type: model.BlockText, Text: " Voilà,\n\nsee "},
			{Type: model.BlockImage, Data: []byte{1}},
		},
		ToolCalls: []model.ToolCall{modeltest.Call("ls", nil)},
		Usage:     &model.Usage{InputTokens: 1},
	}
}

func TestStreamsWordsThenCalls(t *testing.T) {
	var chunks []model.Chunk
	reply, err := modeltest.Script(fullReply()).Generate(t.Context(), after(0), func(c model.Chunk) { chunks = append(chunks, c) })
	require.NoError(t, err)
	assert.Equal(t, fullReply(), reply)
	assert.Equal(t, []model.Chunk{
		{Thinking: "let "}, {Thinking: "me"}, {Text: " Voilà,\n\n"}, {Text: "see "},
		{ToolCalls: []model.ToolCall{{Name: "ls", Args: []byte("{}")}}},
	}, chunks)
}

func TestCancellingKeepsWhatHadArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		start := time.Now()
		reply, err := modeltest.Script(fullReply()).With(modeltest.Config{Delay: time.Second}).Generate(ctx, after(0), func(model.Chunk) {})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 2500*time.Millisecond, time.Since(start))
		assert.Equal(t, "let me", reply.Thinking())
		assert.Equal(t, " Voilà,\n\n", reply.Text())
		assert.Empty(t, reply.ToolCalls)
		assert.True(t, reply.Incomplete)
	})
}

func TestAReplyCanBreakOff(t *testing.T) {
	m := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Message{Content: model.Text("half a")}, io.ErrUnexpectedEOF
	})
	streamed := ""
	reply, err := m.Generate(t.Context(), after(0), func(c model.Chunk) { streamed += c.Text })
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, "half a", streamed)
	assert.Equal(t, model.Assistant("half a"), reply)
}

func TestCallersCannotChangeTheScript(t *testing.T) {
	spoil := func(m model.Message) {
		m.Content[0].Text, m.Content[2].Data[0], m.ToolCalls[0].Args[0], m.Usage.InputTokens = "x", 9, 'x', 9
	}
	given := fullReply()
	m := modeltest.Script(given)
	spoil(given)
	for range 2 {
		reply, err := m.Generate(t.Context(), after(0), func(c model.Chunk) {
			for _, call := range c.ToolCalls {
				call.Args[0] = 'x'
			}
		})
		require.NoError(t, err)
		require.Equal(t, fullReply(), reply)
		spoil(reply)
	}
}

func TestCallPanicsOnArgumentsThatAreNotJSON(t *testing.T) {
	assert.Panics(t, func() { modeltest.Call("a", make(chan int)) })
}

func BenchmarkGenerate(b *testing.B) {
	m := modeltest.Script(model.Assistant("", modeltest.Call("ls", nil))).With(modeltest.Config{NoRecording: true})
	req := after(0)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := m.Generate(b.Context(), req, nil); err != nil {
			b.Fatal(err)
		}
	}
}

package adaptertest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

const greeting = "Good day, Wörld!"

var (
	greets = Scene{Text: []string{"Good", " day,", " Wörld!"}}
	hello  = ask(model.User("Hello."))

	tools = []model.ToolSpec{
		{Name: "add", Description: "Adds two numbers.", Parameters: json.RawMessage(
			`{"type":"object","properties":{"right":{"type":"integer"},"left":{"type":"integer"}},"required":["left"]}`)},
		{Name: "now", Description: "Tells the time.", Parameters: json.RawMessage(`{"type":"object","properties":{}}`)},
	}
	calls = []model.ToolCall{
		{Name: "add", Args: json.RawMessage(`{"left":17,"right":25}`)},
		{Name: "now", Args: json.RawMessage(`{}`)},
	}
)

func ask(messages ...model.Message) model.Request { return model.Request{Messages: messages} }

func testDescribe(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	assert.NotEmpty(t, p.info.Provider)
	assert.NotEmpty(t, p.info.Name)
	assert.Contains(t, []int{0, Window}, p.info.Window, "the window is the server's or unknown, never a guess")

	again, err := p.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, p.info, again)
	assert.Zero(t, p.sent, "the answer is remembered")
}

func testText(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	req := model.Request{
		System:   model.Text("part-system"),
		Before:   []model.Message{model.User("part-before")},
		Messages: []model.Message{model.Assistant("part-reply"), model.User("part-history")},
		After:    []model.Message{model.User("part-after")},
	}
	reply, pieces, err := p.collect(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, model.RoleAssistant, reply.Role)
	assert.Equal(t, greeting, reply.Text())
	assert.Equal(t, greeting, sum(pieces).Text)
	assert.False(t, reply.Incomplete)
	assert.Empty(t, reply.Stop)
	assert.Contains(t, p.body, "part-system")
	assert.Regexp(t, "part-before.*part-reply.*part-history.*part-after", p.body)

	if a.Bare {
		assert.Nil(t, reply.Usage, "usage is never made up")
		return
	}
	assert.Len(t, pieces, len(greets.Text))
	require.NotNil(t, reply.Usage)
	assert.Greater(t, reply.Usage.InputTokens, reply.Usage.CachedTokens)
	assert.GreaterOrEqual(t, reply.Usage.OutputTokens, len(greets.Text))
}

func testThinking(t *testing.T, a Adapter) {
	p := open(t, a, Scene{Thinking: []string{"They", " greet me."}, Text: greets.Text})
	reply, pieces, err := p.collect(t.Context(), hello)
	require.NoError(t, err)
	assert.Equal(t, "They greet me.", reply.Thinking())
	assert.Equal(t, greeting, reply.Text())
	assert.Equal(t, model.Chunk{Thinking: "They greet me.", Text: greeting}, sum(pieces))

	_, err = p.Generate(t.Context(), ask(hello.Messages[0], stored(t, reply), model.User("Again.")), nil)
	assert.NoError(t, err)
}

// stored returns a message as it comes back from a thread.
func stored(t *testing.T, message model.Message) (loaded model.Message) {
	data, err := json.Marshal(message)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &loaded))
	return loaded
}

func testToolRoundTrip(t *testing.T, a Adapter) {
	p := open(t, a, Scene{Calls: calls})
	req := model.Request{Messages: hello.Messages, Tools: tools}
	reply, pieces, err := p.collect(t.Context(), req)
	require.NoError(t, err)
	assert.Regexp(t, `Adds two numbers.*Tells the time`, p.body)
	assert.Regexp(t, `"right".*"left":`, p.body, "properties keep their order")
	assert.Empty(t, reply.Text())
	assert.Equal(t, reply.ToolCalls, sum(pieces).ToolCalls)
	require.Len(t, reply.ToolCalls, len(calls))
	for i, call := range reply.ToolCalls {
		assert.NotEmpty(t, call.ID)
		assert.Equal(t, calls[i].Name, call.Name)
		assert.JSONEq(t, string(calls[i].Args), string(call.Args))
	}

	add, now := reply.ToolCalls[0], reply.ToolCalls[1]
	req.Messages = []model.Message{hello.Messages[0], stored(t, reply), model.ToolResult(add, model.Text("the-sum")), model.ToolError(now, "no-clock")}
	_, err = p.Generate(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Regexp(t, `left\\?":17.*the-sum.*no-clock`, p.body)
	for _, call := range reply.ToolCalls {
		assert.Equal(t, 2, strings.Count(p.body, call.ID), "the call and its result both carry the id")
	}
}

// testForeignHistory sends what other providers, and failures, leave in a thread.
func testForeignHistory(t *testing.T, a Adapter) {
	const signature = "foreign-signature"
	odd := model.ToolCall{ID: "functions.add:0", Name: "add", Args: calls[0].Args}
	broken := model.ToolCall{ID: odd.ID, Name: "add", MalformedArgs: `{"left":`}
	signed := model.Assistant("", odd)
	signed.Content = model.Content{{Type: model.BlockThinking, Text: "Hm.", Data: []byte(signature), MIMEType: "application/x-other"}}

	p := open(t, a, greets)
	_, err := p.Generate(t.Context(), model.Request{Tools: tools, Messages: []model.Message{
		model.User("Add."), signed, model.ToolResult(odd, nil),
		model.Assistant("\n", broken), model.ToolError(broken, "bad-json"),
		{Role: model.RoleAssistant, Incomplete: true}, model.System("late-system"), model.User("Go on."),
	}}, nil)
	require.NoError(t, err)
	assert.NotContains(t, p.body, signature)
	assert.NotContains(t, p.body, base64.StdEncoding.EncodeToString([]byte(signature)))
	assert.Regexp(t, "malformed_args.*bad-json.*late-system", p.body)
}

func picture(t *testing.T, side int) (block model.Block, encoded string) {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, side, side))))
	return model.Block{Type: model.BlockImage, Data: data.Bytes(), MIMEType: "image/png"}, base64.StdEncoding.EncodeToString(data.Bytes())
}

func testImages(t *testing.T, a Adapter) {
	p := open(t, a, Scene{Text: greets.Text, Vision: true})
	require.Contains(t, p.info.Media, model.BlockImage)
	shown, shownText := picture(t, 1)
	read, readText := picture(t, 2)
	first, second := model.ToolCall{ID: "call_1", Name: "now"}, model.ToolCall{ID: "call_2", Name: "now"}
	audio := model.Block{Type: model.BlockAudio, Data: []byte("RIFF"), MIMEType: "audio/wav"}

	_, err := p.Generate(t.Context(), model.Request{Tools: tools, Messages: []model.Message{
		{Role: model.RoleUser, Content: append(model.Text("Look."), shown)},
		model.Assistant("", first, second), model.ToolResult(first, model.Content{read}), model.ToolResult(second, model.Content{audio}),
	}}, nil)
	require.NoError(t, err)
	assert.Contains(t, p.body, shownText)
	assert.Contains(t, p.body, readText)
	if !slices.Contains(p.info.Media, model.BlockAudio) {
		assert.Contains(t, p.body, "left out", "what a tool read and the model cannot take does not end the thread")
	}
}

func testLength(t *testing.T, a Adapter) {
	if a.Bare {
		t.Skip("the server gives no stop reason")
	}
	req := hello
	req.MaxTokens = 2
	reply, err := open(t, a, greets).Generate(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Equal(t, "Good day,", reply.Text())
	assert.Equal(t, model.StopLength, reply.Stop)
}

func testHeaders(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	req := hello
	req.Headers = map[string]string{"x-tenant": "blue"}
	_, err := p.Generate(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Equal(t, "blue", p.header.Get("X-Tenant"))

	_, err = p.Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	assert.Empty(t, p.header.Get("X-Tenant"))
}

// testStablePrompt checks what a prompt cache needs, and that the request is only read.
func testStablePrompt(t *testing.T, a Adapter) {
	call := model.ToolCall{ID: "a:b", Name: "add", Args: calls[0].Args}
	req := model.Request{System: model.Text("Be brief."), Tools: tools, Temperature: new(0.5), Messages: []model.Message{
		model.User("Add."), model.Assistant(" ", call), model.ToolResult(call, model.Text("42")),
	}}
	before, err := json.Marshal(req)
	require.NoError(t, err)

	var bodies []string
	for range 3 {
		p := open(t, a, greets) // as in another process
		_, err := p.Generate(t.Context(), req, nil)
		require.NoError(t, err)
		bodies = append(bodies, p.body)
	}
	assert.Len(t, slices.Compact(bodies), 1)
	after, err := json.Marshal(req)
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))
}

func testConcurrent(t *testing.T, a Adapter) {
	p := connect(t, a, greets)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			reply, err := p.Generate(t.Context(), hello, nil)
			assert.NoError(t, err)
			assert.Equal(t, greeting, reply.Text())
		})
	}
	group.Wait()
}

// testAbilities checks that a request does what Describe promises.
func testAbilities(t *testing.T, a Adapter) {
	p := open(t, a, Scene{Calls: calls[:1]})
	for _, choice := range []string{"add", model.AnyTool} {
		_, err := p.Generate(t.Context(), model.Request{Messages: hello.Messages, Tools: tools, ToolChoice: choice}, nil)
		if !p.info.ToolChoice {
			assert.ErrorContains(t, err, "ToolChoice")
			continue
		}
		require.NoError(t, err)
		assert.Regexp(t, `(?i)tool_?(choice|config)`, p.body)
	}

	if p = open(t, a, Scene{Text: []string{`{"verdict"`, `:true}`}}); p.info.Format {
		req := hello
		req.Format = json.RawMessage(`{"type":"object","properties":{"verdict":{"type":"boolean"}},"required":["verdict"]}`)
		reply, err := p.Generate(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Contains(t, p.body, `"verdict":{"type":"boolean"}`)
		assert.JSONEq(t, `{"verdict":true}`, reply.Text())
	}
}

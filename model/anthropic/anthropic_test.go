package anthropic_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/anthropic"
	"github.com/deepstep-go/deepstep/model/internal/fake"
)

func TestMain(m *testing.M) {
	fake.ClearEnvironment()
	goleak.VerifyTestMain(m)
}

var (
	hi    = model.Request{Messages: []model.Message{model.User("Hi")}}
	tools = []model.ToolSpec{{Name: "first"}, {Name: "last"}}
)

// open uses the usual fake, with some of its routes replaced.
func open(t *testing.T, cfg anthropic.Config, replaced fake.API) (*anthropic.Model, *fake.Server) {
	t.Helper()
	api := maps.Clone(fake.Anthropic)
	maps.Copy(api, replaced)
	server := fake.Serve(t, api, adaptertest.Scene{Thinking: []string{"Hm."}, Text: []string{"Hello"}, Vision: true})
	cfg.BaseURL = server.URL + "/v1/"
	m, err := anthropic.New(fake.Name, cfg)
	require.NoError(t, err)
	return m, server
}

func describedAs(body string) fake.API {
	return fake.API{"/v1/models/" + fake.Name: fake.Answer(http.StatusOK, body)}
}

// marked names the blocks of a request that have a cache mark, in prompt order.
func marked(body gjson.Result) (names []string) {
	for _, path := range []string{"tools", "system", "messages.#.content|@flatten"} {
		for _, block := range body.Get(path).Array() {
			if block.Get("cache_control.type").Str == "ephemeral" {
				names = append(names, block.Get("text").Str+block.Get("name").Str+block.Get("tool_use_id").Str)
			}
		}
	}
	return names
}

func TestCacheMarks(t *testing.T) {
	text := func(s string, cache bool) model.Block {
		return model.Block{Type: model.BlockText, Text: s, Cache: cache}
	}
	user := func(blocks ...model.Block) model.Message { return model.Message{Role: model.RoleUser, Content: blocks} }
	call := model.ToolCall{ID: "result", Name: "first"}
	turn := []model.Message{model.User("task"), model.Assistant("", call), model.ToolResult(call, model.Text("done"))}
	withMemory := model.Content{text("base", false), text("skills", false), text("memory", true)}

	for name, tt := range map[string]struct {
		req  model.Request
		want []string
	}{
		"one message":    {hi, []string{"Hi"}},
		"tools alone":    {model.Request{Tools: tools, Messages: hi.Messages}, []string{"last", "Hi"}},
		"system":         {model.Request{Tools: tools, System: model.Text("base"), Messages: hi.Messages}, []string{"base", "Hi"}},
		"memory":         {model.Request{Tools: tools, System: withMemory, Messages: turn}, []string{"skills", "memory", "task", "result"}},
		"a passing hint": {model.Request{Messages: turn, After: []model.Message{model.User("hint")}}, []string{"task", "result"}},
		"too many asked": {
			model.Request{System: withMemory, Messages: []model.Message{user(text("a", true), text("b", true), text("c", true), text("tail", true))}},
			[]string{"skills", "memory", "c", "tail"},
		},
	} {
		m, server := open(t, anthropic.Config{}, nil)
		_, err := m.Generate(t.Context(), tt.req, nil)
		require.NoError(t, err, name)
		assert.Equal(t, tt.want, marked(server.Last().Body), name)
	}
}

func TestDescribe(t *testing.T) {
	base := model.Info{Provider: "anthropic", Name: fake.Name}
	with := func(change func(*model.Info)) model.Info {
		info := base
		change(&info)
		return info
	}
	for name, tt := range map[string]struct {
		cfg  anthropic.Config
		api  fake.API
		want model.Info
	}{
		"all told": {anthropic.Config{Window: 1 << 20}, nil, with(func(i *model.Info) {
			i.Window, i.Media = adaptertest.Window, []model.BlockType{model.BlockImage, model.BlockFile}
			i.Format, i.FormatWithTools, i.ToolChoice = true, true, true
		})},
		"always thinks": {
			anthropic.Config{Window: 500},
			describedAs(`{"max_input_tokens":900,"capabilities":{"image_input":{"supported":false},"thinking":{"types":{"disabled":{"supported":false}}}}}`),
			with(func(i *model.Info) { i.Window = 500 }),
		},
		"no such route": {
			anthropic.Config{}, fake.API{"/v1/models/" + fake.Name: fake.Answer(http.StatusNotFound, "404 page not found")},
			with(func(i *model.Info) { i.Media = []model.BlockType{model.BlockImage} }),
		},
	} {
		m, _ := open(t, tt.cfg, tt.api)
		info, err := m.Describe(t.Context())
		require.NoError(t, err, name)
		assert.Equal(t, tt.want, info, name)
	}
}

func TestThink(t *testing.T) {
	budgeted := describedAs(`{"max_tokens":8000,"capabilities":{"image_input":{"supported":true}}}`)
	for _, tt := range []struct {
		think string
		api   fake.API
		want  string
	}{
		{"", nil, `{"max_tokens":1000}`},
		{"off", nil, `{"max_tokens":1000,"thinking":{"type":"disabled"}}`},
		{"high", nil, `{"max_tokens":1000,"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"high"}}`},
		{"on", budgeted, `{"max_tokens":8000,"thinking":{"type":"enabled","budget_tokens":4000}}`},
	} {
		m, server := open(t, anthropic.Config{Think: tt.think}, tt.api)
		_, err := m.Generate(t.Context(), hi, nil)
		require.NoError(t, err)
		assert.JSONEq(t, tt.want, server.Sent("{max_tokens,thinking,output_config}"))
	}
	_, err := anthropic.New("m", anthropic.Config{Think: "hard"})
	assert.ErrorContains(t, err, "Config.Think")
}

func TestThinkingGoesBackAsItCame(t *testing.T) {
	m, server := open(t, anthropic.Config{}, fake.API{"/v1/messages": fake.Stream(
		`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"hidden"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"signature_delta","signature":"omitted"}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"first","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"n\":9007199254740993}"}}`,
		`{"type":"content_block_stop","index":2}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":7}}`,
		`{"type":"message_stop"}`,
	)})
	reply, err := m.Generate(t.Context(), hi, nil)
	require.NoError(t, err)
	assert.Equal(t, &model.Usage{InputTokens: 321, OutputTokens: 7, CachedTokens: 300}, reply.Usage)

	_, err = m.Generate(t.Context(), model.Request{Messages: []model.Message{hi.Messages[0], reply, model.ToolError(reply.ToolCalls[0], "")}}, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"type":"redacted_thinking","data":"hidden"},{"type":"thinking","thinking":"","signature":"omitted"}]`,
		server.Sent("[messages.1.content.0,messages.1.content.1]"))
	assert.Equal(t, `{"n":9007199254740993}`, server.Sent("messages.1.content.2.input"))
	assert.Equal(t, `[true,"The call failed."]`, server.Sent("messages.2.content.0.[is_error,content.0.text]"))
}

func TestAStaleSignatureDoesNotEndTheThread(t *testing.T) {
	m, server := open(t, anthropic.Config{}, nil)
	reply, err := m.Generate(t.Context(), hi, nil)
	require.NoError(t, err)
	reply.Content[0].Data = []byte(strings.Replace(string(reply.Content[0].Data), "anthropic", "stale", 1))

	reply, err = m.Generate(t.Context(), model.Request{Messages: []model.Message{model.User("A summary."), reply, model.User("Go on.")}}, nil)
	require.NoError(t, err)
	assert.Equal(t, "Hello", reply.Text())
	assert.Equal(t, `["text"]`, server.Sent("messages.1.content.#.type"))
}

func TestOverloadedInMidStream(t *testing.T) {
	m, _ := open(t, anthropic.Config{}, fake.API{"/v1/messages": fake.Stream(
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hel"}}`,
		`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
	)})
	reply, err := m.Generate(t.Context(), hi, nil)
	require.ErrorIs(t, err, model.ErrBusy)
	assert.Equal(t, "Hel", reply.Text())
}

func TestFormatOfAGoStruct(t *testing.T) {
	m, server := open(t, anthropic.Config{}, nil)
	req := hi
	req.Format = json.RawMessage(`{"type":"object","properties":{"type":{"type":["null","array"],"items":{"type":"integer","minimum":1}}}}`)
	_, err := m.Generate(t.Context(), req, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"json_schema","schema":{"type":"object","additionalProperties":false,"properties":{"type":{"anyOf":[
		{"type":"null"},{"type":"array","items":{"type":"integer","description":"{minimum: 1}"}}]}}}}`, server.Sent("output_config.format"))
}

func TestPDFInAToolResult(t *testing.T) {
	m, server := open(t, anthropic.Config{}, nil)
	call := model.ToolCall{ID: "a", Name: "first"}
	pdf := model.Content{{Type: model.BlockFile, Data: []byte("%PDF-1")}}
	_, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{hi.Messages[0], model.Assistant("", call), model.ToolResult(call, pdf)}}, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}}]`, server.Sent("messages.2.content.0.content"))
}

package openai

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/internal/fake"
)

func TestMain(m *testing.M) {
	fake.ClearEnvironment()
	goleak.VerifyTestMain(m)
}

var (
	hi     = model.Request{Messages: []model.Message{model.User("Hi")}}
	thinks = adaptertest.Scene{Thinking: []string{"Hm", "m."}, Text: []string{"Hello"}}
)

type constructor func(string, Config) (*Model, error)

// diverted sends every request to a fake, whatever host it names.
type diverted struct{ to *url.URL }

func (d diverted) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host = d.to.Scheme, d.to.Host
	return http.DefaultTransport.RoundTrip(req)
}

// open returns a model that believes itself at its usual address.
func open(t *testing.T, build constructor, api fake.API, cfg Config) (*Model, *fake.Server) {
	t.Helper()
	server := fake.Serve(t, api, thinks)
	to, err := url.Parse(server.URL)
	require.NoError(t, err)
	t.Setenv("GATEWAY_BASE_URL", server.URL)
	cfg.APIKey, cfg.HTTPClient = "a-key", &http.Client{Transport: diverted{to}}
	m, err := build(fake.Name, cfg)
	require.NoError(t, err)
	return m, server
}

func generate(t *testing.T, m *Model, req model.Request) model.Message {
	t.Helper()
	reply, err := m.Generate(t.Context(), req, nil)
	require.NoError(t, err)
	return reply
}

func after(reply model.Message) model.Request {
	return model.Request{Messages: []model.Message{hi.Messages[0], reply, model.User("More")}}
}

func TestDescribe(t *testing.T) {
	image, both := []model.BlockType{model.BlockImage}, []model.BlockType{model.BlockImage, model.BlockFile}
	listing := func(body string) fake.API { return fake.API{"/models": fake.Answer(http.StatusOK, body)} }
	for name, tt := range map[string]struct {
		build  constructor
		api    fake.API
		window int
		want   model.Info
	}{
		"openai":     {New, fake.OpenAI, 0, model.Info{Media: both, Format: true, FormatWithTools: true, ToolChoice: true}},
		"openrouter": {NewOpenRouter, fake.OpenRouter, 0, model.Info{Window: 2048, Media: both, Format: true, ToolChoice: true}},
		"vllm":       {NewGateway, fake.VLLM, 9000, model.Info{Window: 2048, Media: image, Format: true, ToolChoice: true}},
		"llama.cpp":  {NewGateway, fake.LlamaCpp, 1000, model.Info{Window: 1000, Media: image, Format: true}},
		"ollabridge": {NewOllaBridge, fake.OllaBridge, 9000, model.Info{Window: 9000, Media: image}},
		"no listing": {NewGateway, fake.API{}, 0, model.Info{Media: image}},
		"trained length only": {
			NewGateway, listing(`{"data":[{"id":"x.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":4096}}]}`), 0, model.Info{Media: image, Format: true},
		},
		"text only": {
			NewOpenRouter, listing(`{"data":[{"id":"fake-model","architecture":{"input_modalities":["text"]},"supported_parameters":[]}]}`), 0, model.Info{},
		},
	} {
		m, _ := open(t, tt.build, tt.api, Config{Window: tt.window})
		info, err := m.Describe(t.Context())
		require.NoError(t, err, name)
		tt.want.Provider, tt.want.Name = info.Provider, fake.Name
		assert.Equal(t, tt.want, info, name)
	}

	m, _ := open(t, NewGateway, listing(`{"data":[{"id":"qwen","owned_by":"vllm"}]}`), Config{})
	_, err := m.Describe(t.Context())
	assert.ErrorIs(t, err, model.ErrNotFound)
	assert.ErrorContains(t, err, `it has ["qwen"]`)
}

func TestResponsesAreStatelessAndKeepReasoning(t *testing.T) {
	m, server := open(t, New, fake.OpenAI, Config{Think: "on"})
	reply := generate(t, m, hi)
	assert.Equal(t, 3, reply.Usage.CachedTokens)

	req := after(reply)
	req.Tools, req.ToolChoice = []model.ToolSpec{{Name: "now", Description: "Time."}}, "now"
	req.Format = json.RawMessage(`{"type":"object","additionalProperties":false}`)
	generate(t, m, req)
	assert.JSONEq(t, `{
		"model": "fake-model", "stream": true, "store": false, "truncation": "disabled",
		"reasoning": {"effort": "medium", "summary": "auto"}, "include": ["reasoning.encrypted_content"],
		"input": [
			{"type": "message", "role": "user", "content": "Hi"},
			{"type": "reasoning", "id": "rs_1", "encrypted_content": "openai-signature", "summary": [{"type": "summary_text", "text": "Hmm."}]},
			{"type": "message", "role": "assistant", "content": "Hello", "phase": "final_answer"},
			{"type": "message", "role": "user", "content": "More"}],
		"tools": [{"type": "function", "name": "now", "description": "Time.", "strict": false, "parameters": {"type": "object", "properties": {}}}],
		"tool_choice": {"type": "function", "name": "now"},
		"text": {"format": {"type": "json_schema", "name": "reply", "strict": true, "schema": {"type": "object", "additionalProperties": false}}}
	}`, server.Last().Body.Raw)
}

func TestAFailedResponse(t *testing.T) {
	for _, event := range []string{
		`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Slow down"}}}`,
		`{"type":"error","code":"rate_limit_exceeded","message":"Slow down"}`,
	} {
		m, _ := open(t, New, fake.API{"/responses": fake.Stream(event)}, Config{})
		_, err := m.Generate(t.Context(), hi, nil)
		assert.ErrorAs(t, err, new(*model.RateLimitError))
	}
}

func TestGatewaysGetTheirReasoningBack(t *testing.T) {
	for want, api := range map[string]fake.API{
		`"reasoning_content":"Hmm."`: fake.LlamaCpp,
		`"reasoning":"Hmm."`:         fake.VLLM,
		`"reasoning_details":[{"type":"reasoning.text","text":"Hmm.","signature":"openrouter-signature","index":0}]`: fake.OpenRouter,
	} {
		m, server := open(t, NewGateway, api, Config{})
		generate(t, m, after(generate(t, m, hi)))
		assert.JSONEq(t, `{"role":"assistant","content":"Hello",`+want+`}`, server.Sent("messages.1"))
	}
}

func TestGatewaysFrameCallsInManyWays(t *testing.T) {
	for name, deltas := range map[string][]string{
		"interleaved": {
			`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":1,"id":"2","function":{"name":"b"}}`,
			`{"index":0,"id":"","function":{"name":"","arguments":":1}"}}`, `{"index":1,"function":{"arguments":null}}`,
		},
		"all at index zero": {`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"2","function":{"name":"b","arguments":"{}"}}`},
		"name repeated": {
			`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":0,"id":"1","function":{"name":"a","arguments":":1}"}}`,
			`{"index":1,"id":"2","function":{"name":"b"}}`,
		},
		"no index or id, in two events":  {`{"function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"function":{"name":"b","arguments":"{}"}}`},
		"no index or id, bare arguments": {`{"function":{"name":"a","arguments":{"n":1}}},{"function":{"name":"b","arguments":{}}}`},
	} {
		var events []string
		for _, delta := range deltas {
			events = append(events, `{"error":null,"choices":[{"delta":{"tool_calls":[`+delta+`]}}]}`)
		}
		m, _ := open(t, NewGateway, fake.API{"/completions": fake.Stream(append(events, `{"choices":[{"finish_reason":"stop"}]}`)...)}, Config{})
		var got []string
		for _, call := range generate(t, m, hi).ToolCalls {
			got = append(got, call.Name+string(call.Args))
		}
		assert.Equal(t, []string{`a{"n":1}`, `b{}`}, got, name)
	}
}

func TestAnErrorUnderStatus200(t *testing.T) {
	const body = `{"error":{"code":429,"message":"Upstream is limited"}}`
	for _, handler := range []fake.Handler{fake.Stream(body), fake.Answer(http.StatusOK, body)} {
		m, _ := open(t, NewGateway, fake.API{"/completions": handler}, Config{})
		_, err := m.Generate(t.Context(), hi, nil)
		assert.ErrorAs(t, err, new(*model.RateLimitError))
	}
}

func TestAnImageThatAToolReadDoesNotEndTheThread(t *testing.T) {
	m, server := open(t, NewGateway, fake.API{"/completions": func(x *fake.Exchange) {
		if strings.Contains(x.Body.Raw, "image_url") {
			fake.Answer(http.StatusInternalServerError, `{"error":{"message":"image input is not supported"}}`)(x)
			return
		}
		fake.LlamaCpp["/v1/chat/completions"](x)
	}}, Config{})
	call, image := model.ToolCall{ID: "1", Name: "read"}, model.Content{{Type: model.BlockImage, MIMEType: "image/png"}}
	generate(t, m, model.Request{Messages: []model.Message{hi.Messages[0], model.Assistant("", call), model.ToolResult(call, image)}})
	assert.Contains(t, server.Sent("messages.2.content"), "image/png was left out")

	_, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{{Role: model.RoleUser, Content: image}}}, nil)
	assert.ErrorContains(t, err, "use a model with vision")
}

func TestLlamaCppTimings(t *testing.T) {
	m, _ := open(t, NewGateway, fake.LlamaCpp, Config{})
	var got []model.Timing
	_, err := m.Generate(model.WithTiming(t.Context(), func(timing model.Timing) { got = append(got, timing) }), hi, nil)
	require.NoError(t, err)
	assert.Equal(t, []model.Timing{{Prompt: 12500 * time.Microsecond, Generate: 250 * time.Millisecond}}, got)
}

func TestAttribution(t *testing.T) {
	m, server := open(t, NewOpenRouter, fake.OpenRouter, Config{Headers: map[string]string{"x-openrouter-title": "Mine"}})
	generate(t, m, hi)
	assert.Equal(t, appURL, server.Last().Request.Header.Get("HTTP-Referer"))
	assert.Equal(t, "Mine", server.Last().Request.Header.Get("X-OpenRouter-Title"))
	assert.Equal(t, "false", server.Sent(`plugins.#(id=="context-compression").enabled`))

	for base, want := range map[string]string{"https://" + nvidiaHost: appName, "": ""} {
		m, server = open(t, NewGateway, fake.VLLM, Config{BaseURL: base})
		generate(t, m, hi)
		assert.Equal(t, want, server.Last().Request.Header.Get("X-Billing-Invoke-Origin"))
		assert.Empty(t, server.Last().Request.Header.Get("HTTP-Referer")+server.Sent("plugins"))
	}
}

func TestOllaBridgeRefusesWhatItWouldDrop(t *testing.T) {
	_, err := NewOllaBridge("m", Config{Think: "on"})
	assert.ErrorContains(t, err, "Config.Think")
	m, _ := open(t, NewOllaBridge, fake.OllaBridge, Config{})
	_, err = m.Generate(t.Context(), model.Request{Messages: hi.Messages, Format: json.RawMessage(`{}`)}, nil)
	assert.ErrorContains(t, err, "Request.Format")
}

func TestStrict(t *testing.T) {
	object := func(property string) string {
		return `{"type":"object","additionalProperties":false,"required":["a"],"properties":{"a":` + property + `}}`
	}
	for schema, want := range map[string]bool{
		object(`{"type":["null","array"],"items":` + object(`{"type":"string"}`) + `}`): true,
		object(`{"type":"array","items":{"type":"object"}}`):                            false,
		object(`{"type":"object","additionalProperties":{"type":"string"}}`):            false,
		object(`true`): false,
		`{"type":"object","additionalProperties":false,"properties":{"optional":{"type":"string"}}}`: false,
		`{"type":"string"}`: false,
	} {
		assert.Equal(t, want, strict(json.RawMessage(schema)), schema)
	}
}

package ollama

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

// failure returns the outcome of a chat that the handler fails.
func failure(t *testing.T, chat http.HandlerFunc) (model.Message, error) {
	t.Helper()
	reply, err := serve(t, answer(http.StatusOK, shownModel), chat).model(t, Config{}).Generate(t.Context(), hi, nil)
	require.Error(t, err)
	assert.True(t, reply.Incomplete)
	assert.NotContains(t, err.Error(), "\n")
	assert.Less(t, len(err.Error()), 500)
	return reply, err
}

func TestOverflowInEveryWording(t *testing.T) {
	asked, counted := model.OverflowError{Window: 24_576}, model.OverflowError{Tokens: 302, Window: 256}
	for _, tt := range []struct {
		text string
		want model.OverflowError
	}{
		{"the input length exceeds the context length", asked},
		{"the prompt is longer than the context length currently available to the model; shorten the prompt", asked},
		{"input exceeds maximum context length and cannot be truncated further", asked},
		{"request (302 tokens) exceeds the available context size (256 tokens), try increasing it", counted},
		{`{"error":{"code":400,"message":"request (302 tokens) exceeds the available context size (256 tokens)"}}`, counted},
		{"input length (302 tokens) exceeds the model's maximum context length (256 tokens)", counted},
		{"the input length (302 tokens) exceeds the context length (256)", counted},
		{"The prompt is too long: 302, model maximum context length: 256 (ref: 1)", counted},
	} {
		for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError} {
			_, err := failure(t, answer(status, errorLine(tt.text)))
			assert.Equal(t, &tt.want, err, tt.text)
		}
	}
	assert.EqualError(t, &counted, "the prompt of 302 tokens does not fit the model's window of 256 tokens; shorten it or use a larger window")
}

func TestBadToolCallInEveryWording(t *testing.T) {
	for _, text := range []string{
		"error parsing tool call: raw='" + strings.Repeat("exceeds the context\n", 100) + "', err=unexpected end of JSON input",
		`llama-server returned invalid tool call arguments for "ls": unexpected end of JSON input`,
		"failed to parse JSON: invalid character '}' after object key",
		"XML syntax error on line 3: unexpected EOF",
		`failed to parse function call "ls(": invalid function call format`,
		"incomplete GLM tool call: EOF",
		"empty function name",
		"tool 'lss' not found",
	} {
		for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
			_, err := failure(t, answer(status, errorLine(text)))
			assert.ErrorIs(t, err, model.ErrBadToolCall, text)
			assert.NotErrorIs(t, err, model.ErrIncomplete)
		}
	}
}

func TestFailedStatus(t *testing.T) {
	for _, tt := range []struct {
		status int
		body   string
		want   error // nil for an error that matches none
		says   string
	}{
		{503, "", model.ErrBusy, "503 Service Unavailable"},
		{503, errorLine("server busy, please try again.  maximum pending requests exceeded"), model.ErrBusy, "maximum pending"},
		{429, "", model.ErrBusy, "try again later"},
		{404, errorLine("model 'qwen3:8b' not found"), model.ErrNotFound, "run `ollama pull qwen3:8b`"},
		{404, errorLine(`model "qwen3:8b" not found, try pulling it first`), model.ErrNotFound, "run `ollama pull qwen3:8b`"},
		{404, "404 page not found", model.ErrUnreachable, "without /v1"},
		{502, "<html>\n<h1>Bad Gateway</h1>", model.ErrUnreachable, "502 Bad Gateway"},
		{401, "", nil, "check the credentials"},
		{403, errorLine("not registered"), nil, "403 Forbidden (not registered)"},
		{401, errorLine("unauthorized"), nil, "check the credentials"},
		{400, errorLine("qwen3:8b does not support tools"), nil, "does not support tools"},
		{400, errorLine("invalid tool call in messages"), nil, "invalid tool call"},
		{500, errorLine("model requires more system memory (9 GiB) than is available (4 GiB)"), model.ErrOutOfMemory, "smaller model"},
		{500, "", nil, "500: Internal Server Error"},
	} {
		_, err := failure(t, answer(tt.status, tt.body))
		assert.ErrorContains(t, err, tt.says)
		for _, kind := range []error{model.ErrBusy, model.ErrNotFound, model.ErrUnreachable, model.ErrIncomplete, model.ErrBadToolCall, model.ErrOutOfMemory} {
			assert.Equal(t, errors.Is(tt.want, kind), errors.Is(err, kind), "%v as %v", err, kind)
		}
	}
}

func TestStreamEndsEarly(t *testing.T) {
	for says, chat := range map[string]http.HandlerFunc{
		"without its last line": answer(http.StatusOK, helloLine),
		"runner has stopped":    answer(http.StatusOK, helloLine, errorLine("model runner has stopped")),
		"mid-line":              answer(http.StatusOK, helloLine, `{"message":{"content":"an invalid tool call exceeds the context`),
		"8 MB":                  answer(http.StatusOK, helloLine, strings.Repeat("x", 8<<20)),
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			answer(http.StatusOK, helloLine, "")(w, r)
			panic(http.ErrAbortHandler)
		},
	} {
		reply, err := failure(t, chat)
		assert.ErrorIs(t, err, model.ErrIncomplete)
		assert.ErrorContains(t, err, says)
		assert.Equal(t, "Hello", reply.Text())
	}
}

func TestAnotherServerHasTheAddress(t *testing.T) {
	_, err := serve(t, answer(http.StatusOK, "<html>"), nil).model(t, Config{}).Describe(t.Context())
	require.ErrorIs(t, err, model.ErrUnreachable)
	assert.ErrorContains(t, err, "not Ollama's API")
}

func TestCredentialsAreSentButNeverShown(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, "alice:hunter2", user+":"+password)
		w.WriteHeader(http.StatusServiceUnavailable)
	}, nil)
	m, err := New("qwen3:8b", Config{BaseURL: "http://alice:hunter2@" + server.Listener.Addr().String()})
	require.NoError(t, err)

	_, busy := m.Describe(t.Context())
	require.ErrorIs(t, busy, model.ErrBusy)
	server.Close()
	_, down := m.Describe(t.Context())
	require.ErrorIs(t, down, model.ErrUnreachable)
	assert.ErrorContains(t, down, "`ollama serve`")

	for _, err := range []error{busy, down} {
		assert.ErrorContains(t, err, server.URL)
		assert.NotRegexp(t, "alice|hunter2", err.Error())
	}
}

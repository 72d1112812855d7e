package wire

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

func explain(t *testing.T, status int, body string) error {
	t.Helper()
	s, err := Connect(Service{Provider: "test", KeyVar: "KEY"}, "m", Settings{BaseURL: "http://ann:hunter22@127.0.0.1:1/v1", APIKey: "sk-secret"})
	require.NoError(t, err)
	failure := ParseFailure([]byte(body))
	if status != 0 {
		failure.Status = status
	}
	return s.Explain(t.Context(), failure, 99)
}

func TestOverflowInEveryWording(t *testing.T) {
	counted := model.OverflowError{Tokens: 302, Window: 256}
	for text, want := range map[string]model.OverflowError{
		"Your input exceeds the context window of this model.":                                                                                         {Window: 99},
		"This model's maximum context length is 256 tokens. However, your messages resulted in 302 tokens.":                                            counted,
		"This model's maximum context length is 256 tokens. However, you requested 0 output tokens and your prompt contains at least 302 input tokens": counted,
		"This endpoint's maximum context length is 256 tokens. However, you requested about 302 tokens":                                                counted,
		"request (302 tokens) exceeds the available context size (256 tokens), try increasing it":                                                      counted,
		"prompt is too long: 302 tokens > 256 maximum":                                                                                                 counted,
		"input length and `max_tokens` exceed context limit: 302 + 10 > 256":                                                                           counted,
	} {
		for _, status := range []int{0, 400, 500} {
			assert.Equal(t, &want, explain(t, status, `{"error":{"message":"`+text+`"}}`), text)
		}
	}
}

func TestFailures(t *testing.T) {
	kinds := []error{model.ErrBusy, model.ErrNotFound, model.ErrUnreachable, model.ErrIncomplete, model.ErrBadToolCall, model.ErrBadKey, model.ErrRefused, model.ErrOutOfMemory}
	for _, tt := range []struct {
		status int
		body   string
		want   error // nil for an error that matches none
		says   string
	}{
		{429, `{"error":{"code":"insufficient_quota","message":"You exceeded your quota"}}`, nil, "no credit"},
		{429, `{"error":{"type":"rate_limit_error","message":"Stop","details":{"error_code":"enforced_spend_limit_reached"}}}`, nil, "no credit"},
		{402, `{"error":{"code":402,"message":"Insufficient credits"}}`, nil, "no credit"},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for the model"}}`, model.ErrBusy, "rate limit"},
		{0, `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}`, model.ErrBusy, "rate limit"},
		{0, `{"code":429,"message":"Provider returned error","metadata":{"raw":"upstream is limited"}}`, model.ErrBusy, "upstream is limited"},
		{0, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.ErrBusy, "Overloaded"},
		{500, `{"error":{"message":"model requires more system memory (9 GiB) than is available (4 GiB)"}}`, model.ErrOutOfMemory, "smaller model"},
		{529, ``, model.ErrBusy, "529"},
		{0, `{"code":"server_error","message":"Oops"}`, model.ErrIncomplete, "Oops"},
		{401, `{"error":{"message":"Incorrect API key provided: sk-se***et"}}`, model.ErrBadKey, "set KEY"},
		{403, `{"error":{"code":403,"message":"Your input was flagged for violence"}}`, model.ErrRefused, "violence"},
		{400, `{"error":{"code":"content_policy_violation","message":"No"}}`, model.ErrRefused, "reword"},
		{404, `{"detail":{"error":{"code":"model_not_found","message":"m is not installed"}}}`, model.ErrNotFound, "not installed"},
		{404, `{"detail":"Not Found"}`, model.ErrUnreachable, "not that of the API"},
		{307, ``, model.ErrUnreachable, "307"},
		{500, `{"error":{"message":"Failed to parse tool call arguments as JSON"}}`, model.ErrBadToolCall, "better with tools"},
		{400, `{"error":{"message":"invalid tool call in messages"}}`, nil, "invalid tool call"},
		{422, `{"detail":[{"msg":"Field required"}]}`, nil, "422: Field required"},
		{500, "\x1b[31mfor sk-secret\nand hunter22" + strings.Repeat(" etc.", 500), nil, "for [secret] and [secret]"},
	} {
		err := explain(t, tt.status, tt.body)
		assert.ErrorContains(t, err, tt.says)
		assert.NotRegexp(t, "ann|hunter|sk-|[\x00-\x1f]", strings.ReplaceAll(err.Error(), "cannot", ""))
		assert.Less(t, len(err.Error()), 500)
		for _, kind := range kinds {
			assert.Equal(t, errors.Is(tt.want, kind), errors.Is(err, kind), "%v as %v", err, kind)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "2": 2 * time.Second, "0.5": time.Second / 2, "-1": 0, "1e300": 0, "NaN": 0, "Mon, 02 Jan 2006 15:04:05 GMT": 0,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}), value)
	}
	assert.Equal(t, 20*time.Millisecond, retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}))
	later := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	assert.InDelta(t, time.Hour, retryAfter(http.Header{"Retry-After": {later}}), float64(time.Minute))
}

func TestFloor(t *testing.T) {
	for text, want := range map[string]int{
		"The cat sat.":           3,
		" \t\n-----|=====|\r\n":  0,
		`"one\n\n\t\t\\two"`:     2,
		strings.Repeat("x", 120): 10,
		"123456789":              3,
		"日本語の文章":                 2,
	} {
		assert.Equal(t, want, floorOfText(text), text)
	}
}

func TestCut(t *testing.T) {
	assert.Equal(t, &model.CutError{Sent: 9000, Read: 4096}, checkCut(9000, &model.Usage{InputTokens: 4096}))
	assert.NoError(t, checkCut(4500, &model.Usage{InputTokens: 4096}))
	assert.NoError(t, checkCut(200, &model.Usage{InputTokens: 5}), "too small to judge")
	assert.NoError(t, checkCut(9000, nil))
}

func TestCallsCutOffNeverRun(t *testing.T) {
	whole := &Call{ID: "a", Name: "ls", Args: []byte(`{}`)}
	r := Reply{Stop: model.StopLength, Calls: []*Call{whole, {ID: "b", Name: "rm"}}}
	assert.Equal(t, []model.ToolCall{{ID: "a", Name: "ls", Args: []byte(`{}`)}}, r.toolCalls())
	r.Calls[1].Args = []byte(`{"path":"/`)
	assert.Equal(t, model.ToolCall{ID: "b", Name: "rm", MalformedArgs: `{"path":"/`}, r.toolCalls()[1])
}

func TestMediaOfAnotherEncoding(t *testing.T) {
	traits := Traits{Info: model.Info{Media: []model.BlockType{model.BlockImage, model.BlockFile}}}
	for _, block := range []model.Block{{Type: model.BlockImage, MIMEType: "image/heic"}, {Type: model.BlockFile, MIMEType: "application/vnd.ms-powerpoint"}} {
		result, err := prepareMessage(model.ToolResult(model.ToolCall{}, model.Content{block}), traits, "")
		require.NoError(t, err)
		assert.Contains(t, result.Text(), block.MIMEType+" was left out")
		_, err = prepareMessage(model.Message{Role: model.RoleUser, Content: model.Content{block}}, traits, "")
		assert.ErrorContains(t, err, block.MIMEType)
	}
}

package adaptertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

// fail returns the error of a request that must fail.
func (p *tap) fail(t *testing.T, req model.Request) error {
	t.Helper()
	reply, pieces, err := p.collect(t.Context(), req)
	require.Error(t, err)
	assert.True(t, reply.Incomplete)
	assert.Empty(t, sum(pieces).ToolCalls)
	assert.NotContains(t, err.Error(), "\n")
	return err
}

func testBadRequests(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	for says, req := range map[string]model.Request{
		"no messages": {},
		"role":        ask(model.Message{Role: "narrator", Content: model.Text("Hi.")}),
		"hologram":    ask(model.Message{Role: model.RoleUser, Content: model.Content{{Type: "hologram", Data: []byte{1}}}}),
		"MaxTokens":   {Messages: hello.Messages, MaxTokens: -1},
		"Temperature": {Messages: hello.Messages, Temperature: new(-1.0)},
		"Format":      {Messages: hello.Messages, Format: json.RawMessage(`{`)},
		"ToolChoice":  {Messages: hello.Messages, Tools: tools, ToolChoice: "absent"},
		"odd_tool":    {Messages: hello.Messages, Tools: []model.ToolSpec{{Name: "odd_tool", Parameters: json.RawMessage(`[`)}}},
		"Headers":     {Messages: hello.Messages, Headers: map[string]string{"X-Key": "top-secret\r\nX-Other: 1"}},
	} {
		err := p.fail(t, req)
		assert.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "top-secret")
	}
	assert.Zero(t, p.sent)
}

func testTooLong(t *testing.T, a Adapter) {
	half := strings.Repeat("one more word ", Window)
	for _, req := range []model.Request{ask(model.User(half + half)), ask(model.User(half), model.Assistant(half), model.User("Well?"))} {
		reply, err := open(t, a, greets).Generate(t.Context(), req, nil)
		assert.True(t, errors.As(err, new(*model.OverflowError)) || errors.As(err, new(*model.CutError)), "got %v", err)
		assert.Empty(t, reply.Text())
		t.Log(err)
	}
}

func testRefusal(t *testing.T, a Adapter) {
	assert.ErrorIs(t, open(t, a, Scene{Refuse: true}).fail(t, hello), model.ErrRefused)
}

func testMissingModel(t *testing.T, a Adapter) {
	assert.ErrorIs(t, connect(t, a, Scene{Missing: true}).fail(t, hello), model.ErrNotFound)
}

func testStatuses(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	req := hello
	req.Headers = map[string]string{"X-Key": "top-secret"}
	for status, want := range map[int]error{
		http.StatusUnauthorized:       model.ErrBadKey,
		http.StatusForbidden:          model.ErrBadKey,
		http.StatusTooManyRequests:    model.ErrBusy,
		http.StatusServiceUnavailable: model.ErrBusy,
		http.StatusBadGateway:         model.ErrUnreachable,
	} {
		for _, body := range []string{"", "<html>\n<h1>No</h1>", `{"error":"no, top-secret"}`} {
			p.sent = 0
			p.spoil = func(req *http.Request) (*http.Response, error) {
				return &http.Response{
					StatusCode: status, Request: req, Header: http.Header{"Retry-After": {"7"}}, Body: io.NopCloser(strings.NewReader(body)),
				}, nil
			}
			err := p.fail(t, req)
			assert.ErrorIs(t, err, want, "%d %s", status, body)
			assert.NotContains(t, err.Error(), "top-secret")
			assert.Equal(t, 1, p.sent, "retrying is the caller's choice")

			limited, ok := errors.AsType[*model.RateLimitError](err)
			if assert.Equal(t, status == http.StatusTooManyRequests, ok) && ok {
				assert.Equal(t, 7*time.Second, limited.RetryAfter())
			}
		}
	}
}

func testUnreachable(t *testing.T, a Adapter) {
	p := connect(t, a, greets)
	p.spoil = func(*http.Request) (*http.Response, error) { return nil, context.DeadlineExceeded }
	err := p.fail(t, hello)
	assert.ErrorIs(t, err, model.ErrUnreachable)
	assert.NotErrorIs(t, err, context.DeadlineExceeded, "a dial's timeout is not the caller's")

	p.spoil = nil
	_, err = p.Generate(t.Context(), hello, nil)
	assert.NoError(t, err, "the failure is not remembered")
}

func testBrokenStream(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	for _, breakAt := range []func(body []byte, piece int) int{
		func([]byte, int) int { return 0 },
		func(_ []byte, piece int) int { return piece },
		func(body []byte, piece int) int { return bytes.LastIndexByte(body[:piece], '\n') + 1 },
	} {
		p.spoil = func(req *http.Request) (*http.Response, error) {
			resp, err := p.next.RoundTrip(req)
			require.NoError(t, err)
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, errors.Join(err, resp.Body.Close()))
			resp.Body = io.NopCloser(bytes.NewReader(body[:breakAt(body, bytes.Index(body, []byte(" day,")))]))
			return resp, nil
		}
		reply, pieces, err := p.collect(t.Context(), hello)
		assert.ErrorIs(t, err, model.ErrIncomplete)
		assert.True(t, reply.Incomplete)
		assert.Equal(t, sum(pieces).Text, reply.Text())
	}
}

func testCancel(t *testing.T, a Adapter) {
	p := open(t, a, greets)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if !a.Bare {
		reply, err := p.Generate(ctx, hello, func(model.Chunk) { cancel() })
		assert.Equal(t, context.Canceled, err)
		assert.Equal(t, greets.Text[0], reply.Text())
		assert.True(t, reply.Incomplete)
	}

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	p.spoil = func(req *http.Request) (*http.Response, error) { // a server that hangs
		cancel()
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	_, err := p.Generate(ctx, hello, nil)
	assert.Equal(t, context.Canceled, err)
}

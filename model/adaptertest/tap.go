package adaptertest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

// tap is a model with a transport that sees its requests and can spoil them.
type tap struct {
	model.Model
	info model.Info
	next http.Transport

	mu     sync.Mutex
	sent   int
	body   string
	header http.Header
	// spoil, unless nil, takes the place of the server.
	spoil func(*http.Request) (*http.Response, error)
}

func connect(t *testing.T, a Adapter, scene Scene) *tap {
	t.Helper()
	p := new(tap)
	t.Cleanup(p.next.CloseIdleConnections)
	p.Model = a.Open(t, scene, &http.Client{Transport: p})
	return p
}

// open also has the model ask its questions, so that only chat requests follow.
func open(t *testing.T, a Adapter, scene Scene) *tap {
	t.Helper()
	p := connect(t, a, scene)
	var err error
	p.info, err = p.Describe(t.Context())
	require.NoError(t, err)
	p.sent = 0
	return p
}

func (p *tap) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		var err error
		body, err = io.ReadAll(req.Body)
		req.Body.Close()
		if err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	p.mu.Lock()
	p.sent, p.body, p.header = p.sent+1, string(body), req.Header
	p.mu.Unlock()
	if p.spoil != nil {
		return p.spoil(req)
	}
	return p.next.RoundTrip(req)
}

// collect returns the reply and its pieces.
func (p *tap) collect(ctx context.Context, req model.Request) (reply model.Message, pieces []model.Chunk, err error) {
	reply, err = p.Generate(ctx, req, func(c model.Chunk) { pieces = append(pieces, c) })
	return reply, pieces, err
}

func sum(pieces []model.Chunk) (whole model.Chunk) {
	for _, piece := range pieces {
		whole.Text += piece.Text
		whole.Thinking += piece.Thinking
		whole.ToolCalls = append(whole.ToolCalls, piece.ToolCalls...)
	}
	return whole
}

package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessage   = 16 << 20
	maxRedirects = 5
)

// endpoint is a link over HTTP.
type endpoint struct {
	url     string
	headers map[string]string
	pool    *http.Transport
	alive   context.Context
	cancel  context.CancelFunc
	// advice is the remedy for the latest message, if that was not taken.
	advice atomic.Value
}

func newEndpoint(config Server) *endpoint {
	e := &endpoint{url: config.URL, headers: config.Headers, pool: &http.Transport{Proxy: http.ProxyFromEnvironment}}
	e.alive, e.cancel = context.WithCancel(context.Background())
	return e
}

func (e *endpoint) transport() sdk.Transport {
	return &sdk.StreamableClientTransport{
		Endpoint:             e.url,
		HTTPClient:           &http.Client{Transport: e, CheckRedirect: stayOnOrigin},
		DisableStandaloneSSE: true, // nothing here listens for notifications
	}
}

// stayOnOrigin keeps the headers from any server but the one that they are for.
func stayOnOrigin(req *http.Request, via []*http.Request) error {
	if origin := via[0].URL; req.URL.Scheme != origin.Scheme || req.URL.Host != origin.Host || len(via) > maxRedirects {
		return errors.New("it redirects to another server, or in a circle: put the final address in url")
	}
	return nil
}

// RoundTrip adds the headers, and bounds the response in size and by abort.
func (e *endpoint) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(e.alive, cancel)
	release := func() { stop(); cancel() }
	req = req.Clone(ctx)
	for name, value := range e.headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	resp, err := e.pool.RoundTrip(req)
	if req.Method == http.MethodPost && ctx.Err() == nil {
		e.advice.Store(adviceOn(resp))
	}
	if err != nil {
		release()
		return nil, err
	}
	if turnedAway, ok := ctx.Value(turnedAwayKey{}).(*atomic.Bool); ok && req.Method == http.MethodPost {
		turnedAway.Store(resp.StatusCode == http.StatusNotFound && req.Header.Get("Mcp-Session-Id") != "")
	}
	resp.Body = &body{ReadCloser: resp.Body, release: release}
	return resp, nil
}

func adviceOn(resp *http.Response) string {
	if resp == nil {
		return "Check that it runs at that url"
	}
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "Give it a valid key in headers; OAuth is not supported"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "Check that url is its Streamable HTTP endpoint; the older SSE transport is not supported"
	}
	return ""
}

type turnedAwayKey struct{}

// watchSession tells whether the server refused a request made with the returned
// context for having forgotten its session. Such a call has not run, and is safe to
// repeat. The SDK's error cannot tell, since calls that had begun get it too.
func watchSession(ctx context.Context) (_ context.Context, turnedAway *atomic.Bool) {
	turnedAway = new(atomic.Bool)
	return context.WithValue(ctx, turnedAwayKey{}, turnedAway), turnedAway
}

type body struct {
	io.ReadCloser
	release func()
	size    int
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.size += n; b.size > maxMessage {
		return 0, errors.New("the response is larger than 16 MiB")
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (e *endpoint) abort() {
	e.cancel()
	e.pool.CloseIdleConnections()
}

// abandon lets the session's other calls finish, since the server runs on regardless.
func (*endpoint) abandon() {}

func (e *endpoint) finish() { e.abort() }

func (e *endpoint) lastWords() string {
	advice, _ := e.advice.Load().(string)
	return advice
}

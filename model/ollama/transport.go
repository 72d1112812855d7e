package ollama

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// adapt returns a copy of client that makes up for what Ollama's client lacks.
func adapt(client *http.Client, headers map[string]string) *http.Client {
	wrapped := *cmp.Or(client, http.DefaultClient)
	wrapped.Transport = transport{cmp.Or(wrapped.Transport, http.DefaultTransport), headers}
	return &wrapped
}

type transport struct {
	next    http.RoundTripper
	headers map[string]string
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if firstOf(req).URL.Host == req.URL.Host { // They may be secrets, so they stay behind on a redirect.
		req = wire.AddHeaders(req, t.headers)
	}
	resp, err := t.next.RoundTrip(req)
	switch {
	case err != nil:
	case resp.StatusCode == http.StatusTooManyRequests:
		return nil, wire.ReadFailure(resp) // The client would lose Retry-After.
	case resp.StatusCode >= http.StatusBadRequest:
		// The client looks at the status once for each line of the body, so it would
		// take an empty 503 for success.
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(resp.Body, strings.NewReader("\n")), resp.Body}
	}
	return resp, err
}

// firstOf returns the request that redirects led to req from.
func firstOf(req *http.Request) *http.Request {
	for req.Response != nil && req.Response.Request != nil {
		req = req.Response.Request
	}
	return req
}

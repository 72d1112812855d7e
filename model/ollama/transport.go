package ollama

import (
	"cmp"
	"io"
	"net/http"
	"strings"
)

// reportingStatus returns a copy of client on which no failed status goes
// unseen. Ollama's client looks at the status once for each line of the body, so
// it takes an empty 503 for success.
func reportingStatus(client *http.Client) *http.Client {
	wrapped := *cmp.Or(client, http.DefaultClient)
	wrapped.Transport = lineOnFailure{cmp.Or(wrapped.Transport, http.DefaultTransport)}
	return &wrapped
}

// lineOnFailure gives the body of every failed response at least one line.
type lineOnFailure struct{ next http.RoundTripper }

func (t lineOnFailure) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(resp.Body, strings.NewReader("\n")), resp.Body}
	}
	return resp, err
}

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/compat/server/graphs"
)

// newProxy passes everything on to target, but breaks one connection of each thread: the
// first to carry the token graphs.Snip, in the middle of that event. GET /cuts/{thread}
// tells whether it has.
func newProxy(target *url.URL) http.Handler {
	var cut sync.Map
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// net/http closes a request's body as the answer begins. If that were still
			// being passed on, the answer would break off.
			if r.SetURL(target); r.Out.Body != nil {
				body, _ := io.ReadAll(r.Out.Body) // one that is cut short fails against its length
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
		},
		ErrorLog: log.New(io.Discard, "", 0), // it would report each cut, and each client that leaves
	}
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("/threads/{thread}/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		cutting := *proxy
		cutting.ModifyResponse = func(response *http.Response) error {
			if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
				response.Body = &fragile{Closer: response.Body, lines: bufio.NewReader(response.Body), breaks: func() bool {
					_, already := cut.LoadOrStore(r.PathValue("thread"), true)
					return !already
				}}
			}
			return nil
		}
		cutting.ServeHTTP(w, r)
	})
	mux.Handle("/threads/{thread}", proxy) // or it would be redirected to the pattern above
	mux.HandleFunc("GET /cuts/{thread}", func(w http.ResponseWriter, r *http.Request) {
		_, was := cut.Load(r.PathValue("thread"))
		_ = json.NewEncoder(w).Encode(was) // the client reports a failure
	})
	return mux
}

// fragile is an event stream that fails at the token, if breaks says so.
type fragile struct {
	io.Closer
	lines  *bufio.Reader
	breaks func() bool

	unread []byte
	err    error
}

func (f *fragile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.err == nil {
		f.unread, f.err = f.lines.ReadBytes('\n')
		if at := bytes.Index(f.unread, []byte(`"`+graphs.Snip+`"`)); at >= 0 && f.breaks() {
			f.unread, f.err = f.unread[:at], io.ErrUnexpectedEOF
		}
	}
	if len(f.unread) == 0 {
		return 0, f.err
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

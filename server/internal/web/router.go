// Package web is the server's HTTP plumbing: routes, the guard before them, strict
// decoding and event streams. It knows nothing of threads.
package web

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/internal/outage"
)

// Route is one entry of the route table.
type Route struct {
	// Pattern is a method and a path, as http.ServeMux takes them.
	Pattern string
	// Resource and Action are what the caller must be authorized for. A route without
	// a Resource is public, and must show no data.
	Resource, Action string
	// Params lists the query parameters. Any other is refused.
	Params []string
	// Body lets a GET or a DELETE have one.
	Body bool
	// Waits marks a route that may hold its connection for long. It counts towards the
	// limit of open streams, and its context ends when the server stops. The same holds
	// for a request whose parameter "wait" is true.
	Waits bool
	// Handle returns what to send as JSON, nil for no content, or Sent.
	Handle func(*Request) (any, error)
	// Unsupported, in place of Handle, says what to do instead.
	Unsupported string
}

// The resources.
const (
	Threads    = "threads"
	Runs       = "runs"
	Store      = "store"
	Assistants = "assistants"
	Crons      = "crons"
)

// The actions.
const (
	Create = "create"
	Read   = "read"
	Update = "update"
	Delete = "delete"
)

// Sent is what a handler returns when it has written the response itself.
var Sent any = sent{}

type sent struct{}

// Router serves a route table.
type Router struct {
	Guard      Guard
	MaxBody    int64
	MaxStreams int
	Logger     *slog.Logger
	// Explain turns the errors of other packages into an *Error, where it can.
	Explain func(error) error
	// Stopped ends when the routes that wait must give up.
	Stopped context.Context

	mux     http.ServeMux
	streams atomic.Int64
}

// Mount adds the routes. It is called once.
func (rt *Router) Mount(routes []Route) {
	for _, route := range routes {
		rt.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			request := &Request{Request: r, Writer: w, router: rt}
			result, err := rt.call(&route, request)
			rt.answer(request, result, err)
		})
	}
	rt.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		rt.answer(&Request{Request: r, Writer: w, router: rt}, nil, Errorf(http.StatusNotFound, "there is no route %.10s %.200q: see the server's list of routes", r.Method, r.URL.Path))
	})
}

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	answered, err := false, rt.Guard.checkHost(r)
	if err == nil {
		answered, err = rt.Guard.checkOrigin(w, r)
	}
	if err != nil {
		rt.answer(&Request{Request: r, Writer: w, router: rt}, nil, err)
	} else if !answered {
		rt.mux.ServeHTTP(w, r)
	}
}

func (rt *Router) call(route *Route, r *Request) (_ any, err error) {
	if route.Unsupported != "" {
		return nil, Invalid("%s is not supported: %s", route.Pattern, route.Unsupported)
	}
	if route.Resource != "" {
		// Even a GET can act: leaving a stream may cancel its run.
		if linked(r.Request) {
			return nil, Errorf(http.StatusForbidden, "a link from another site may not open the server's data: enter the address yourself")
		}
		if r.User, err = rt.Guard.authenticate(r.Request); err != nil {
			return nil, err
		}
		if r.Owner, err = r.Authorize(route.Resource, route.Action); err != nil {
			return nil, err
		}
		if err := checkParams(r.URL.RawQuery, route.Params); err != nil {
			return nil, err
		}
		if err := r.readBody(); err != nil {
			return nil, err
		}
		if (r.Method == http.MethodGet || r.Method == http.MethodDelete) && !route.Body {
			if err := r.Decode(&struct{}{}); err != nil {
				return nil, err
			}
		}
	}
	if asked, _ := r.Flag("wait"); route.Waits || asked {
		defer rt.streams.Add(-1)
		if rt.streams.Add(1) > int64(rt.MaxStreams) {
			return nil, Overloaded("%d streams and waits are open, which is the limit: try again soon", rt.MaxStreams)
		}
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		defer context.AfterFunc(rt.Stopped, func() { cancel(ErrStopped) })()
		r.Request = r.WithContext(ctx)
	}
	result, err := route.Handle(r)
	if err != nil && r.Context().Err() != nil {
		return nil, context.Cause(r.Context())
	}
	return result, err
}

// ErrStopped is the cause with which a waiting route's context ends at shutdown.
var ErrStopped = Errorf(http.StatusServiceUnavailable, "the server is not running: try again when it is back")

// Stopped reports whether a waiting route's context has ended because the server stops.
func Stopped(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrStopped) }

func checkParams(query string, known []string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return Invalid("the query is not valid: %.200s", err)
	}
	for name := range values {
		if !slices.Contains(known, name) {
			return Invalid("the parameter %.100q is not supported: leave it out", name)
		}
	}
	return nil
}

func (rt *Router) answer(r *Request, result any, err error) {
	if r.stream != nil {
		if err == nil {
			return
		}
		rt.Logger.Debug("a stream broke off", "route", r.Pattern, "error", err)
		// Ending the body cleanly would look to a client like the end of the run.
		panic(http.ErrAbortHandler)
	}
	var body []byte
	switch {
	case err != nil:
	case result == Sent:
		return
	case result == nil:
		r.Writer.WriteHeader(http.StatusNoContent)
		return
	default:
		body, err = json.Marshal(result)
	}
	status := http.StatusOK
	if err != nil {
		failure := r.Explain(err)
		status = failure.Status
		body, _ = json.Marshal(map[string]string{"detail": failure.Message}) // strings always encode
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		r.Writer.Header().Set("Retry-After", "1")
	}
	r.Writer.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(r.Writer).SetWriteDeadline(time.Now().Add(patience)) // not every writer has one
	r.Writer.WriteHeader(status)
	_, _ = r.Writer.Write(body) // nobody is left to tell
}

// Explain returns what the client may know of err, and logs an error that it may not.
func (r *Request) Explain(err error) *Error {
	if failure, ok := errors.AsType[*Error](r.router.Explain(err)); ok {
		return failure
	}
	if errors.Is(err, context.Canceled) || (r.Context().Err() != nil && errors.Is(err, context.DeadlineExceeded)) {
		return &Error{Status: http.StatusRequestTimeout, Message: "the request was cancelled"}
	}
	r.router.Logger.Error("a request failed", "route", r.Pattern, "error", err)
	if errors.Is(err, outage.Err) {
		return &Error{Status: http.StatusServiceUnavailable, Message: "the server cannot reach its database: try again soon"}
	}
	return &Error{Status: http.StatusInternalServerError, Message: "the server failed: its log says why"}
}

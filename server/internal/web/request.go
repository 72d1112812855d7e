package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// patience is how long a client may take to send its body, or to accept one write.
const patience = 30 * time.Second

// Request is a request that has passed the guard.
type Request struct {
	*http.Request
	// Writer is for headers, and for a handler that returns Sent.
	Writer http.ResponseWriter
	// User is who is calling. Owner is whose things the call sees and makes; if it is
	// empty, the call sees everybody's.
	User, Owner string

	router *Router
	body   []byte
	stream *Stream
}

// Owns reports whether the call may see a thing that has the given owner.
func (r *Request) Owns(owner string) bool { return r.Owner == "" || r.Owner == owner }

// Authorize is for a route that also does what another resource or action stands for.
// It returns the owner that the call has there.
func (r *Request) Authorize(resource, action string) (owner string, err error) {
	return r.router.Guard.authorize(r.Context(), r.User, resource, action)
}

// readBody reads the whole body. Only then does net/http notice a client that leaves.
func (r *Request) readBody() (err error) {
	limit := r.router.MaxBody
	if r.ContentLength == 0 {
		return nil
	}
	if r.ContentLength <= limit {
		control := http.NewResponseController(r.Writer)
		_ = control.SetReadDeadline(time.Now().Add(patience)) // not every writer has one
		if r.body, err = io.ReadAll(http.MaxBytesReader(r.Writer, r.Body, limit)); err == nil {
			_ = control.SetReadDeadline(time.Time{})
			r.body = bytes.TrimSpace(bytes.TrimPrefix(r.body, []byte("\ufeff")))
			return nil
		}
		if _, large := errors.AsType[*http.MaxBytesError](err); !large {
			return Errorf(http.StatusBadRequest, "the body did not arrive whole within %v: send it again", patience)
		}
	}
	return Errorf(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes: send less", limit)
}

// Decode stores the JSON body in into, once. No body is the same as null.
func (r *Request) Decode(into any) error {
	body := r.body
	if r.body = nil; len(body) == 0 {
		return nil
	}
	if err := checkText(body); err != nil {
		return err
	}
	return Unmarshal(body, into)
}

// Param returns a query parameter.
func (r *Request) Param(name string) string { return r.URL.Query().Get(name) }

// Params returns a parameter that is repeated, or holds a list with commas.
func (r *Request) Params(name string) (values []string) {
	for _, value := range r.URL.Query()[name] {
		values = append(values, strings.FieldsFunc(value, func(c rune) bool { return c == ',' })...)
	}
	return values
}

// Flag returns a parameter that is true, false, 1, 0 or absent.
func (r *Request) Flag(name string) (bool, error) {
	value := r.Param(name)
	set, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		return false, Invalid("%s cannot be %.100q: use true or false", name, value)
	}
	return set, nil
}

// Page returns the parameters limit and offset.
func (r *Request) Page() (page Page, err error) {
	if text := r.Param("limit"); text != "" {
		page.Limit = new(int)
		*page.Limit, err = strconv.Atoi(text)
	}
	if text := r.Param("offset"); text != "" && err == nil {
		page.Offset, err = strconv.Atoi(text)
	}
	if err != nil {
		return page, Invalid("limit or offset is not a whole number: give one")
	}
	return page, nil
}

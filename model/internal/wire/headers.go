package wire

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func validValue(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}

// CheckHeaders returns a copy of headers under their canonical names. Its error
// never quotes a value, nor a bad name, which may be a whole "Name: value" line.
func CheckHeaders(owner string, headers map[string]string) (map[string]string, error) {
	checked := make(map[string]string, len(headers))
	for name, value := range headers {
		if !headerName.MatchString(name) {
			return nil, fmt.Errorf("%s.Headers has a name that is not valid; use letters, digits and hyphens", owner)
		}
		name = http.CanonicalHeaderKey(name)
		if !validValue(value) {
			return nil, fmt.Errorf("%s.Headers has a line break or control character in the value of %s", owner, name)
		}
		if other, ok := checked[name]; ok && other != value {
			return nil, fmt.Errorf("%s.Headers has %s twice, in different letter case", owner, name)
		}
		checked[name] = value
	}
	return checked, nil
}

type headersKey struct{}

// WithHeaders carries one request's headers through an SDK to AddHeaders.
func WithHeaders(ctx context.Context, headers map[string]string) (context.Context, error) {
	if len(headers) == 0 {
		return ctx, nil
	}
	checked, err := CheckHeaders("Request", headers)
	return context.WithValue(ctx, headersKey{}, checked), err
}

func headersOf(ctx context.Context) map[string]string {
	headers, _ := ctx.Value(headersKey{}).(map[string]string)
	return headers
}

// AddHeaders returns a copy of req with fixed, and then the headers of its context.
func AddHeaders(req *http.Request, fixed map[string]string) *http.Request {
	req = req.Clone(req.Context())
	for _, headers := range [...]map[string]string{fixed, headersOf(req.Context())} {
		for name, value := range headers {
			req.Header.Set(name, value)
		}
	}
	return req
}

// retryAfter returns the pause that a response asks for, or zero.
func retryAfter(header http.Header) time.Duration {
	for _, form := range [...]struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		// The bound keeps the product inside a Duration.
		if n, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && n >= 0 && n < 1e9 {
			return time.Duration(n * float64(form.unit))
		}
	}
	if when, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(when).Round(time.Second), 0)
	}
	return 0
}

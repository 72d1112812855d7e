package ollama

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// Ollama has no error codes, and its wording varies with the version, the runner
// and the model's parser.
var (
	overflowText = regexp.MustCompile(`(?i)exceeds (the )?(available |model's )?(maximum )?context|longer than the context|prompt is too long`)
	// overflowCounts finds the prompt's size and then the window's.
	overflowCounts = regexp.MustCompile(`(?:\(|too long: )(\d+)(?: tokens\) exceeds|, model maximum)\D*(\d+)`)
	badCallText    = regexp.MustCompile(`(?i)(pars\w+|invalid|incomplete|empty|malformed|expected) .*(tool|function).?(call|name)` +
		`|failed to parse (JSON|XML)|XML syntax error|tool '.*' not found|Glimmer|ATEM `)
	missingText = regexp.MustCompile(`model .* not found`)
)

// explain turns an error of the client into one that callers can match and people
// can act on.
func (r *remote) explain(ctx context.Context, err error, window int) error {
	if errors.Is(context.Cause(ctx), wire.ErrSilent) {
		return r.unreachable(wire.ErrSilent.Error())
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if limited, ok := errors.AsType[*wire.Failure](err); ok {
		return fmt.Errorf("%w: Ollama at %s (%s); try again later or send fewer requests at once",
			&model.RateLimitError{Wait: limited.Wait}, r.address, wire.OneLine(cmp.Or(r.redact(ctx, limited.Message), "429 Too Many Requests")))
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// Only the cause is quoted, since the URL has the user's name. It is not
		// wrapped, or a dial timeout would pass for the caller's deadline.
		return r.unreachable(failed.Err.Error())
	}
	if denied, ok := errors.AsType[api.AuthorizationError](err); ok {
		return r.explainStatus(denied.StatusCode, "", window)
	}
	if status, ok := errors.AsType[api.StatusError](err); ok {
		return r.explainStatus(status.StatusCode, r.redact(ctx, status.ErrorMessage), window)
	}
	return r.explainStream(ctx, err, window)
}

func (r *remote) redact(ctx context.Context, text string) string {
	return wire.Redact(ctx, text, r.headers)
}

// explainShow is explain for the first request, where a body that is not JSON
// means that some other server has the address.
func (r *remote) explainShow(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return r.notOllama()
	}
	return r.explain(ctx, err, 0)
}

func (r *remote) explainStatus(code int, text string, window int) error {
	status := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
	detail := cmp.Or(wire.OneLine(text), status)

	switch code {
	case http.StatusNotFound:
		if !missingText.MatchString(text) {
			return r.notOllama()
		}
		return fmt.Errorf("%w: Ollama at %s does not have %q; run `ollama pull %s`", model.ErrNotFound, r.address, r.name, r.name)
	case http.StatusServiceUnavailable:
		return fmt.Errorf("%w: Ollama at %s (%s); try again later or send fewer requests at once", model.ErrBusy, r.address, detail)
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return r.unreachable(status)
	case http.StatusUnauthorized, http.StatusForbidden:
		if detail != status {
			status += " (" + detail + ")" // a gateway in front may give its reason
		}
		return fmt.Errorf("%w: Ollama at %s answered %s; check the credentials in its address, or run `ollama signin` for a cloud model",
			model.ErrBadKey, r.address, status)
	}
	// A 400 that mentions a tool call is about the request, not the model's reply.
	if code >= http.StatusInternalServerError && badCallText.MatchString(text) {
		return r.badCall(text)
	}
	if overflowText.MatchString(text) {
		return overflow(text, window)
	}
	if code >= http.StatusInternalServerError && wire.MemoryText.MatchString(text) {
		return r.outOfMemory(text)
	}
	return fmt.Errorf("ollama: %s answered %d: %s", r.address, code, cmp.Or(wire.OneLine(text), http.StatusText(code)))
}

// explainStream explains a failure that came after status 200.
func (r *remote) explainStream(ctx context.Context, err error, window int) error {
	text := r.redact(ctx, err.Error())
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%w: one piece of it is over the 8 MB that Ollama's client can read; ask for less at once", model.ErrIncomplete)
	case strings.HasPrefix(text, "{") && !json.Valid([]byte(text)):
		// The client reports half a line as an error with that text. Those are the
		// model's words, so they must not be matched below.
		text = "the stream broke off in mid-line"
	case badCallText.MatchString(text):
		return r.badCall(text)
	case overflowText.MatchString(text):
		return overflow(text, window)
	case wire.MemoryText.MatchString(text):
		return r.outOfMemory(text)
	}
	return fmt.Errorf("%w: Ollama at %s (%s); check the server's log and try again", model.ErrIncomplete, r.address, wire.OneLine(text))
}

func (r *remote) unreachable(cause string) error {
	return fmt.Errorf("%w: Ollama at %s (%s); start it with `ollama serve`, or set OLLAMA_HOST to where it runs",
		model.ErrUnreachable, r.address, wire.OneLine(cause))
}

func (r *remote) outOfMemory(text string) error {
	return fmt.Errorf("%w: Ollama at %s (%s); use a smaller model or window, or close other programs", model.ErrOutOfMemory, r.address, wire.OneLine(text))
}

func (r *remote) notOllama() error {
	return fmt.Errorf("%w: what answers at %s is not Ollama's API; set OLLAMA_HOST to the server's root, without /v1 or /api",
		model.ErrUnreachable, r.address)
}

func (r *remote) badCall(text string) error {
	return fmt.Errorf("%w (%s); try again, or use a model that is better with tools than %q", model.ErrBadToolCall, wire.OneLine(text), r.name)
}

// overflow prefers the server's counts to the window that was asked for.
func overflow(text string, window int) error {
	err := &model.OverflowError{Window: window}
	if counts := overflowCounts.FindStringSubmatch(text); counts != nil {
		err.Tokens, _ = strconv.Atoi(counts[1])
		err.Window, _ = strconv.Atoi(counts[2])
	}
	return err
}

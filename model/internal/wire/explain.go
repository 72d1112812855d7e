package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// These are matched against a failure's codes and message together, since
// gateways pass on another server's words under a status of their own.
var (
	overflowText = regexp.MustCompile(`(?i)context_length_exceeded|exceed_context_size|maximum context length|maximum model length` +
		`|(prompt|input) is too long|exceeds? (the )?(available |model's )?(maximum )?context|longer than the context|request_too_large`)
	unpaidText  = regexp.MustCompile(`(?i)insufficient_quota|billing_error|spend_limit|credit balance`)
	refusedText = regexp.MustCompile(`(?i)content_filter|_policy\b|policy_violation|flagged`)
	missingText = regexp.MustCompile(`(?i)\bmodel\b|no endpoints found`)
	badCallText = regexp.MustCompile(`(?i)tool_use_failed|(pars\w+|invalid|malformed) (\w+ )?(tool|function).?call`)
	staleText   = regexp.MustCompile("(?i)invalid `?signature`? in `?thinking|invalid_encrypted_content")
	blindText   = regexp.MustCompile(`(?i)image input|not a multimodal|not support (image|vision|multimodal)|image_url is only supported`)
	// The second is OllaBridge's 500 for a request without tools.
	surelyMissingText = regexp.MustCompile(`model_not_found|'404 Not Found' for url '\S*/api/chat'`)

	promptSize = regexp.MustCompile(`(?i)(?:too long:|resulted in|you requested(?: about)?|request has|contains(?: at least)?|request \(|limit:) ?([1-9]\d*) (?:input )?(?:tokens|\+)`)
	windowSize = regexp.MustCompile(`(?i)(?:context length is|context size \(|>|limit of|model length of) ?(\d+)`)
)

// MemoryText is what Ollama, llama.cpp and vLLM say when a model does not fit.
var MemoryText = regexp.MustCompile(`(?i)out ?of ?(device )?memory|out_of_device_memory|(not enough|insufficient|requires more system) memory` +
	`|(cuda|hip)Malloc failed|(failed|unable) to allocate|allocation failed|memory layout cannot be allocated|failed to reserve graph`)

// streamStatus gives the status that a code in a stream stands for.
var streamStatus = map[string]int{
	"rate_limit_error":     http.StatusTooManyRequests,
	"rate_limit_exceeded":  http.StatusTooManyRequests,
	"overloaded_error":     http.StatusServiceUnavailable,
	"server_is_overloaded": http.StatusServiceUnavailable,
}

// statusOverloaded is Anthropic's own.
const statusOverloaded = 529

// Explain turns an error of an SDK into one that callers can match and people can
// act on. window is for an overflow whose message names none.
func (s *Server) Explain(ctx context.Context, err error, window int) error {
	if errors.Is(context.Cause(ctx), ErrSilent) {
		return s.unreachable(ErrSilent.Error())
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return s.explainFailure(ctx, failure, window)
	}
	if errors.Is(err, errWebPage) {
		return s.unreachable(errWebPage.Error())
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// Only the cause is quoted, since the URL has the user's name. It is not
		// wrapped, or a dial timeout would pass for the caller's deadline.
		return s.unreachable(s.quote(ctx, failed.Err.Error()))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return s.incomplete("it sent something that is not JSON")
	}
	return s.incomplete(s.quote(ctx, err.Error()))
}

func (s *Server) explainFailure(ctx context.Context, f *Failure, window int) error {
	text, status := f.Codes+" "+f.Message, f.Status
	for code := range strings.FieldsSeq(f.Codes) {
		status = cmp.Or(status, streamStatus[code])
	}
	named := strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
	detail := cmp.Or(s.quote(ctx, f.Message), named)

	switch {
	case status == http.StatusUnauthorized:
		return s.badKey("it answered " + named) // Its message may repeat a part of the key.
	case status == http.StatusPaymentRequired || unpaidText.MatchString(text):
		return fmt.Errorf("%s: the account has no credit left (%s); add credit or raise its limit", s.Provider, detail)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s (%s); try again later or send fewer requests at once", &model.RateLimitError{Wait: f.Wait}, s, detail)
	case strings.Contains(f.Codes, "tool_use_failed") || (status == 0 || status >= 500) && badCallText.MatchString(text):
		return fmt.Errorf("%w (%s); try again, or use a model that is better with tools than %q", model.ErrBadToolCall, detail, s.Name)
	case status == http.StatusRequestEntityTooLarge || overflowText.MatchString(text):
		return &model.OverflowError{Tokens: number(promptSize, text), Window: cmp.Or(number(windowSize, text), window)}
	case (status == 0 || status >= 500) && MemoryText.MatchString(text):
		return fmt.Errorf("%w: %s (%s); use a smaller model, or give it a smaller window on the server", model.ErrOutOfMemory, s, detail)
	case refusedText.MatchString(text):
		return s.refused(detail)
	case status == http.StatusForbidden:
		return s.badKey(detail)
	case blindText.MatchString(text):
		return fmt.Errorf("%s cannot show %q an image (%s); use a model with vision", s, s.Name, detail)
	case status == http.StatusNotFound && missingText.MatchString(text) || surelyMissingText.MatchString(text):
		return s.NotFound(detail)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		return s.unreachable("it answered " + named + ", so the address is not that of the API")
	case status == http.StatusServiceUnavailable || status == statusOverloaded:
		return fmt.Errorf("%w: %s (%s); try again later", model.ErrBusy, s, detail)
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return s.unreachable(detail)
	case status == 0:
		return s.incomplete(detail)
	}
	return fmt.Errorf("%s answered %d: %s", s, status, detail)
}

// LacksRoute says that the server has no such path, rather than no such model.
func LacksRoute(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && (f.Status == http.StatusMethodNotAllowed || f.Status == http.StatusNotImplemented ||
		f.Status == http.StatusNotFound && !missingText.MatchString(f.Message))
}

// String names the server in an error.
func (s *Server) String() string { return s.Provider + " at " + s.Address() }

// NotFound reports that the server lacks the model.
func (s *Server) NotFound(detail string) error {
	return fmt.Errorf("%w: %s does not have %q (%s); check the name", model.ErrNotFound, s, s.Name, detail)
}

func (s *Server) refused(detail string) error {
	return fmt.Errorf("%w: %s (%s); reword the request or use another model", model.ErrRefused, s, detail)
}

func (s *Server) unreachable(cause string) error {
	return fmt.Errorf("%w: %s (%s); check that it runs there, or correct the base URL or %s", model.ErrUnreachable, s, cause, s.URLVar)
}

func (s *Server) incomplete(cause string) error {
	return fmt.Errorf("%w: %s (%s); try again", model.ErrIncomplete, s, cause)
}

func (s *Server) badKey(cause string) error {
	remedy := "set " + s.KeyVar + " to a key that may use the model"
	if s.Hosted && !s.Own {
		remedy = fmt.Sprintf("%s is sent only to the address in %s, so put the address there, or set Config.APIKey", s.KeyVar, s.URLVar)
	}
	return fmt.Errorf("%w: %s (%s); %s", model.ErrBadKey, s, cause, remedy)
}

func (s *Server) quote(ctx context.Context, text string) string {
	password, _ := s.Base.User.Password()
	return OneLine(Redact(ctx, text, s.headers, s.Key, password))
}

// Redact takes out of a server's text any secret that it repeats. Every header's
// value counts as one.
func Redact(ctx context.Context, text string, fixed map[string]string, secrets ...string) string {
	const shortest = 6 // Shorter ones would match ordinary words.
	secrets = slices.AppendSeq(slices.AppendSeq(secrets, maps.Values(fixed)), maps.Values(headersOf(ctx)))
	for _, secret := range secrets {
		if secret = strings.TrimPrefix(secret, "Bearer "); len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

func number(pattern *regexp.Regexp, text string) (n int) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	// maxAnswer bounds an answer or an event, which may hold a whole state.
	maxAnswer = 256 << 20
	// maxSilence is how long a connection may bring nothing. A live stream has a
	// heartbeat every 5 s.
	maxSilence = time.Minute
)

var errSilent = errors.New("the server has been silent for a minute")

func threadPath(thread string) string { return "/threads/" + url.PathEscape(thread) }

// do makes a request that is safe to repeat, and decodes any answer into answer.
func (g *Graph) do(ctx context.Context, method, path string, body, answer any) (err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return fmt.Errorf("the request cannot be written as JSON: %w", err)
		}
	}
	return g.persist(ctx, func() error {
		return g.exchange(ctx, method, path, data, "", func(r io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(r, maxAnswer))
			if err == nil && answer != nil && json.Unmarshal(text, answer) != nil {
				return backoff.Permanent(errForeign)
			}
			return err
		})
	})
}

var errForeign = fmt.Errorf("the answer is not one of a Deepstep server, or is over %d MiB: check the URL", maxAnswer>>20)

// persist repeats try until it works, fails for good or outlasts the patience.
func (g *Graph) persist(ctx context.Context, try func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 50*time.Millisecond, 2*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() }, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(g.patience))
	switch gaveUp := backoff.AsRetryError(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(gaveUp.Cause, backoff.ErrPermanent):
		return gaveUp.LastErr
	default:
		return fmt.Errorf("gave up on the server after %v (%w): check that it is running at %s", g.patience, gaveUp.LastErr, g.url)
	}
}

// exchange sends one request, and has read take the body of a good answer.
func (g *Graph) exchange(ctx context.Context, method, path string, body []byte, lastEvent string, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, method, g.url+path, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	if lastEvent != "" {
		request.Header.Set("Last-Event-ID", lastEvent)
	}
	response, err := g.send(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return backoff.Permanent(err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return read(watched{response.Body, watchdog})
	case status == http.StatusTooManyRequests || (status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout):
		return g.refusal(response)
	default:
		return backoff.Permanent(g.refusal(response))
	}
}

// watched runs its watchdog only while it waits for the server, and so not while a slow
// consumer handles an event.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(maxSilence)
	defer w.watchdog.Stop()
	return w.body.Read(p)
}

func (g *Graph) refusal(response *http.Response) error {
	var answer struct{ Detail string }
	// What is not in this form, such as a proxy's page, is not quoted.
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&answer)
	if response.StatusCode < http.StatusBadRequest {
		answer.Detail = "that is a redirect, which would take the credentials elsewhere: give the final address as the BaseURL"
	}
	return &RefusedError{Status: response.StatusCode, Message: cmp.Or(g.redact(answer.Detail), strings.ToLower(http.StatusText(response.StatusCode)))}
}

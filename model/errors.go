package model

import (
	"errors"
	"fmt"
	"time"
)

// Failures that every provider reports alike. Match them with [errors.Is]. A
// provider wraps one in a single line that adds the cause and the remedy.
var (
	// ErrUnreachable means that the provider's server did not answer.
	ErrUnreachable = errors.New("cannot reach the model server")

	// ErrNotFound means that the server does not have the model.
	ErrNotFound = errors.New("model not found")

	// ErrBadKey means that the API key or password is missing, wrong, or not
	// allowed to use the model.
	ErrBadKey = errors.New("the model server did not accept the credentials")

	// ErrRefused means that the model or its provider's filter declined to answer.
	// The same request is likely to be refused again.
	ErrRefused = errors.New("the model refused to answer")

	// ErrBusy means that the server turned the request away for now. The same
	// request may succeed later.
	ErrBusy = errors.New("the model server is busy")

	// ErrOutOfMemory means that the server could not fit the model in memory. A smaller
	// model or window may fit.
	ErrOutOfMemory = errors.New("the model server is out of memory")

	// ErrIncomplete means that the stream ended before the reply did.
	ErrIncomplete = errors.New("the model's reply ended early")

	// ErrBadToolCall means that the model wrote a tool call that the server could
	// not parse. The server is healthy, and a hint to the model may help.
	ErrBadToolCall = errors.New("the model's tool call could not be parsed")
)

// OverflowError means that the prompt does not fit the model's window. Nothing
// was cut and nothing was generated. Match it with [errors.AsType].
type OverflowError struct {
	// Tokens is the size of the prompt, or zero if the provider did not say.
	Tokens int
	// Window is the size of the window in tokens, or zero if that is unknown.
	Window int
}

// Error gives the counts that are known, and the remedy.
func (e *OverflowError) Error() string {
	return fmt.Sprintf("the prompt%s does not fit the model's window%s; shorten it or use a larger window",
		ofTokens(e.Tokens), ofTokens(e.Window))
}

// RateLimitError means that the caller has sent too much too fast. It also
// matches [ErrBusy]. An account that is out of credit is not reported so, since
// waiting would not help.
type RateLimitError struct {
	// Wait is the pause that the provider asked for, or zero if it did not say.
	Wait time.Duration
}

// RetryAfter returns Wait.
func (e *RateLimitError) RetryAfter() time.Duration { return e.Wait }

// Unwrap returns [ErrBusy].
func (e *RateLimitError) Unwrap() error { return ErrBusy }

// Error gives the pause, if it is known.
func (e *RateLimitError) Error() string {
	if e.Wait <= 0 {
		return "the rate limit was reached"
	}
	return fmt.Sprintf("the rate limit was reached, and lifts in %v", e.Wait)
}

// CutError means that a server dropped part of the prompt and answered all the
// same. The answer rests on what was left, and must not be used.
type CutError struct {
	// Sent is a low estimate of the prompt's tokens, and Read is the server's count.
	Sent, Read int
}

// Error gives the counts and the remedy.
func (e *CutError) Error() string {
	return fmt.Sprintf("the server cut the prompt: it read %d tokens of about %d or more; "+
		"give the model a larger window on the server (for Ollama, num_ctx in its Modelfile), or declare the window that it has",
		e.Read, e.Sent)
}

func ofTokens(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" of %d tokens", n)
}

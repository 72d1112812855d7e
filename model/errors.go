package model

import (
	"errors"
	"fmt"
)

// Failures that every provider reports alike. Match them with [errors.Is]. A
// provider wraps one in a single line that adds the cause and the remedy.
var (
	// ErrUnreachable means that the provider's server did not answer.
	ErrUnreachable = errors.New("cannot reach the model server")

	// ErrNotFound means that the server does not have the model.
	ErrNotFound = errors.New("model not found")

	// ErrBusy means that the server turned the request away for now. The same
	// request may succeed later.
	ErrBusy = errors.New("the model server is busy")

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

func ofTokens(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" of %d tokens", n)
}

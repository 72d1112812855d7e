package tool

import "errors"

// ArgumentError means that a tool did not run because its arguments were wrong.
// Its text is written for the model, so that it can try again.
type ArgumentError struct {
	// Tool is the name of the tool.
	Tool string
	// Problem says which arguments were wrong, and how.
	Problem string

	expected string
}

// Error says what was wrong and what is expected.
func (e *ArgumentError) Error() string {
	text := "invalid arguments for " + e.Tool + ": " + e.Problem
	if e.expected != "" {
		text += ". Call it again with " + e.expected
	}
	return text
}

// Fatal marks err as one that fails the run. Any other error from a tool goes to
// the model, which may recover from it. Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return &fatalError{err}
}

// IsFatal reports whether err, or an error that it wraps, was marked by Fatal.
func IsFatal(err error) bool {
	_, ok := errors.AsType[*fatalError](err)
	return ok
}

type fatalError struct{ error }

func (e *fatalError) Unwrap() error { return e.error }

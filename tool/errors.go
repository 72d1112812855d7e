package tool

import "errors"

// ErrOutcomeUnknown matches the error of a call that may or may not have taken effect.
// A function may wrap it too, as when its connection broke after the request was sent.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

type unknownError struct{ error }

func (e unknownError) Unwrap() []error { return []error{ErrOutcomeUnknown, e.error} }

// PostconditionError means that a tool's function reported success, and the system
// that it acts on says otherwise.
type PostconditionError struct {
	Tool string
	Finding
}

// Error says what was expected and what was seen.
func (e *PostconditionError) Error() string {
	return e.Tool + " did not have its effect: " + e.contrast()
}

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

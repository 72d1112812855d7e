package remote

import "fmt"

// RefusedError is a server's refusal of a request.
type RefusedError struct {
	// Status is the HTTP status, such as 401 for a wrong key.
	Status  int
	Message string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the server answered %d: %s", e.Status, e.Message)
}

// RunError says why a run did not succeed. Its thread can be resumed.
type RunError struct {
	// Kind is the server's name for the failure, such as "NodeError" or "AnswerError", or
	// else "Cancelled".
	Kind    string `json:"error"`
	Message string `json:"message"`
}

func (e *RunError) Error() string { return "the remote run stopped: " + e.Message }

func cancelledError() error { return &RunError{Kind: "Cancelled", Message: "it was cancelled"} }

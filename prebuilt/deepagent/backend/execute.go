package backend

import (
	"context"
	"time"
)

// Executor is a Backend that can run shell commands beside its files.
type Executor interface {
	// Execute runs a command with no input, and waits for it. A timeout of zero
	// means the backend's default. A command that fails or runs out of time is
	// not an error. If ctx ends, the command is stopped and the error is ctx's.
	Execute(ctx context.Context, command string, timeout time.Duration) (Execution, error)
}

// Execution is the outcome of a command.
type Execution struct {
	// Output holds both standard output and standard error.
	Output   string `json:"output"`
	ExitCode int    `json:"exit_code"`
	// Truncated means that a part of the output was dropped.
	Truncated bool `json:"truncated"`
	// TimedOut means that the command was stopped. ExitCode is then 124.
	TimedOut bool `json:"timed_out,omitempty"`
}

// CanExecute reports whether b is an [Executor] that works. A composite is one
// if its default is.
func CanExecute(b Backend) bool {
	if c, ok := b.(*composite); ok {
		b = c.owner("/").Backend
	}
	_, ok := b.(Executor)
	return ok
}

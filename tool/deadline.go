package tool

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/deepstep-go/deepstep/graph"
)

// maxGrace is how long a function may take to notice that its deadline has passed.
const maxGrace = time.Second

// within calls fn, and gives up on it once limit has passed. Zero means no limit.
func within[T any](ctx context.Context, limit time.Duration, fn func(context.Context) (T, error)) (none T, _ error) {
	if limit == 0 {
		return fn(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var value T
	done := make(chan error, 1)
	go func() {
		err := errors.New("its goroutine exited without returning")
		defer func() {
			if cause := recover(); cause != nil {
				err = Fatal(&graph.PanicError{Value: cause, Stack: debug.Stack()})
			}
			done <- err
		}()
		value, err = fn(limited)
	}()
	select {
	case err := <-done:
		if err == nil || limited.Err() == nil || halts(ctx, err) {
			return value, err
		}
	case <-time.After(limit + min(limit, maxGrace)):
	}
	return none, deadlineError(limit)
}

type deadlineError time.Duration

func (e deadlineError) Error() string {
	return fmt.Sprintf("it did not finish within %v", time.Duration(e))
}
func (deadlineError) Unwrap() error { return context.DeadlineExceeded }

// timedOut also knows the timeouts of a function's own clients.
func timedOut(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.Is(err, context.DeadlineExceeded) || (errors.As(err, &timeout) && timeout.Timeout())
}

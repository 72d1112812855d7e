package wire

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// lookLimit is for a question about a model, which loads none. Replies have no limit,
// since a CPU can take many minutes over a prompt.
const lookLimit = 30 * time.Second

// ErrSilent is the cause of a context that has reached lookLimit.
var ErrSilent = errors.New("it did not answer in " + lookLimit.String())

// Once holds what a server said about a model. It remembers only success, so
// starting the server mends a running program. The zero value is ready to use.
type Once[T any] struct {
	value  atomic.Pointer[T]
	start  sync.Once
	asking chan struct{} // a lock that a caller can give up waiting for
}

// Get returns the value, calling ask until that has succeeded once.
func (o *Once[T]) Get(ctx context.Context, ask func(context.Context) (T, error)) (zero T, _ error) {
	if known := o.value.Load(); known != nil {
		return *known, nil
	}
	o.start.Do(func() { o.asking = make(chan struct{}, 1) })
	select {
	case o.asking <- struct{}{}:
		defer func() { <-o.asking }()
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	if known := o.value.Load(); known != nil {
		return *known, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lookLimit, ErrSilent)
	defer cancel()
	value, err := ask(ctx)
	if err != nil {
		return zero, err
	}
	o.value.Store(&value)
	return value, nil
}

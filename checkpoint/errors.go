package checkpoint

import (
	"errors"
	"fmt"
)

// ErrNoCheckpoint reports an address that matches no checkpoint of an existing thread.
var ErrNoCheckpoint = errors.New("no such checkpoint")

// BusyError reports that another run holds the thread.
type BusyError struct{ Thread string }

func (e *BusyError) Error() string {
	return fmt.Sprintf("thread %q is busy: wait for its run to end, or use another thread (after a crash it is free within 5 s)", e.Thread)
}

// NotFoundError reports that no thread has the given id.
type NotFoundError struct{ Thread string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("thread %q does not exist: check its id and the database", e.Thread)
}

// LeaseLostError reports that a run stalled past its lease and another run took
// the thread. Nothing of the refused commit was stored.
type LeaseLostError struct{ Thread string }

func (e *LeaseLostError) Error() string {
	return fmt.Sprintf("thread %q was taken over by another run while this one was stalled: read its state before running it again", e.Thread)
}

// DamagedError reports that stored data of one thread is missing or altered.
type DamagedError struct {
	Thread    string
	Namespace string
	Err       error
}

func (e *DamagedError) Error() string {
	where := ""
	if e.Namespace != "" {
		where = fmt.Sprintf(" in %q", e.Namespace)
	}
	return fmt.Sprintf("thread %q is damaged%s (%v): restore it from a backup or delete it", e.Thread, where, e.Err)
}

func (e *DamagedError) Unwrap() error { return e.Err }

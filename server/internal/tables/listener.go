package tables

import "context"

// Listener is Tables that can tell of other processes' changes sooner than polling would.
type Listener interface {
	// Listen calls changed with the lock of each Change, until ctx ends or it fails. It
	// may miss some.
	Listen(ctx context.Context, changed func(lock string)) error
}

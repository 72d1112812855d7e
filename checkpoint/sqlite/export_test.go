package sqlite

import "time"

// LeaseLength shortens leases, so that tests need not wait for them to expire.
func LeaseLength(d time.Duration) Option {
	return func(o *options) { o.lease = d }
}

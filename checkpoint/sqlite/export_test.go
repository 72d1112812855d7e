package sqlite

import "time"

// SetLeaseLength shortens leases, so that tests need not wait for them to expire.
func (db *DB) SetLeaseLength(d time.Duration) { db.leases.Length = d }

//go:build integration

package postgres

// Freeze stops renewing the leases, and leaves them in the database.
func (db *DB) Freeze() { db.leases.Close() }

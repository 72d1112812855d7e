package sqlite

import (
	"context"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// live is the SQL condition that a row of leases is in force at time ?1. One
// that ends over a minute later was written before the clock was set back, and
// must not keep a dead holder's thread busy until the clock catches up.
const live = `coalesce(leases.expires - ?1 BETWEEN 1 AND 60e9, 0)`

// expiry returns the end of a lease that is granted or renewed now.
func (db *DB) expiry() int64 { return time.Now().Add(db.leases.Length).UnixNano() }

func (db *DB) renew(ctx context.Context) error {
	return db.file.Write(ctx, func(c *sqlitefile.Conn) error {
		expiry := db.expiry()
		for thread, token := range db.leases.Held() {
			if err := c.Exec(`UPDATE leases SET expires = ? WHERE thread = ? AND token = ?`, expiry, thread, token); err != nil {
				return err
			}
		}
		return nil
	})
}

// abandon ends leases and leaves their threads as they are.
func (db *DB) abandon(leases holding.Tokens) error {
	if len(leases) == 0 {
		return nil
	}
	return db.file.Write(context.Background(), func(c *sqlitefile.Conn) error {
		for thread, token := range leases {
			if _, err := free(c, thread, token); err != nil {
				return err
			}
		}
		return nil
	})
}

// free ends a lease, and reports false if it was lost already.
func free(c *sqlitefile.Conn, thread string, token int64) (bool, error) {
	n, err := c.Change(`DELETE FROM leases WHERE thread = ? AND token = ?`, thread, token)
	return n > 0, err
}

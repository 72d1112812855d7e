package postgres

import (
	"context"
	"encoding/hex"

	"github.com/jackc/pgx/v5"
)

// channel carries the lock of each change, in hex.
const channel = "deepstep"

// Listen implements tables.Listener, on a connection of its own.
func (d database) Listen(ctx context.Context, changed func(lock string)) error {
	return d.pool.Retry(ctx, func() error {
		conn, err := pgx.ConnectConfig(ctx, d.pool.Config().ConnConfig)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
			return err
		}
		for {
			notice, err := conn.WaitForNotification(ctx)
			if err != nil {
				return err
			}
			if lock, err := hex.DecodeString(notice.Payload); err == nil {
				changed(string(lock))
			}
		}
	})
}

package postgres

import (
	"context"
	"encoding/hex"

	"github.com/jackc/pgx/v5"
)

// channel carries the lock of each change, in hex.
const channel = "deepstep"

// Listen implements tables.Listener, on a connection of its own.
func (d database) Listen(ctx context.Context, changed func(lock string)) (err error) {
	// Each lost connection starts a new Retry, since its patience is for one outage.
	for err == nil {
		err = d.pool.Retry(ctx, func() error { return d.listen(ctx, changed) })
	}
	return err
}

// listen returns nil once it has listened and the connection is lost.
func (d database) listen(ctx context.Context, changed func(lock string)) error {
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
			return ctx.Err()
		}
		if lock, err := hex.DecodeString(notice.Payload); err == nil {
			changed(string(lock))
		}
	}
}

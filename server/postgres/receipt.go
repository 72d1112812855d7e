package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"
)

// receipt is written with a transaction, to tell afterwards whether that was committed. It
// replaces the connection's last one, so one of a lost connection stays. PostgreSQL's own
// transaction ids would not do: it may reuse them after a crash.
type receipt struct{ connection, change int64 }

func newReceipt(ctx context.Context, conn *pgx.Conn) (_ receipt, err error) {
	const key = "deepstep.receipt"
	data := conn.PgConn().CustomData()
	r, known := data[key].(receipt)
	if !known {
		r.connection = rand.Int64()
		_, err = conn.Exec(ctx, `DELETE FROM deepstep.server_receipts WHERE written < now() - interval '1 day'`)
	}
	r.change++
	data[key] = r
	return r, err
}

func (r receipt) statement() string {
	return fmt.Sprintf(`INSERT INTO deepstep.server_receipts VALUES (%d, %d, now())
		ON CONFLICT (connection) DO UPDATE SET change = excluded.change, written = excluded.written`, r.connection, r.change)
}

func (r receipt) stored(ctx context.Context, tx pgx.Tx) (found bool, _ error) {
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM deepstep.server_receipts WHERE connection = $1 AND change = $2)`, r.connection, r.change).Scan(&found)
	return found, err
}

package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/internal/holding"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/pgdb"
)

// live is the SQL condition that a row of leases is in force. One that ends over a minute
// from now was written before the clock was set back.
const live = ` coalesce(leases.expires BETWEEN clock_timestamp() AND clock_timestamp() + '1 minute', false) `

type lease struct {
	holding.Lease
	db *DB
	// row is the thread as of the last commit, which nobody else can change, or nil
	// until it is needed.
	row     *checkpoint.Thread
	commits int64
}

// Acquire implements checkpoint.Saver.
func (db *DB) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	held, err := db.leases.Acquire(ctx, thread, func(token int64) (bool, error) {
		granted, err := pgdb.Select(ctx, db.pool, pgx.RowTo[bool], `
			INSERT INTO deepstep.leases VALUES ($1, $2, 0, clock_timestamp() + $3)
			ON CONFLICT (thread) DO UPDATE SET token = $2, commits = 0, expires = excluded.expires
			WHERE leases.token = $2 OR NOT`+live+`RETURNING true`, thread, token, db.leases.Length)
		if ctx.Err() != nil {
			// The grant may have been stored, and would keep the thread busy until it expired.
			return false, errors.Join(ctx.Err(), db.abandon(holding.Tokens{thread: token}))
		}
		return len(granted) > 0, err
	})
	if err != nil {
		return nil, err
	}
	return &lease{Lease: held, db: db}, nil
}

func (l *lease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	return l.Apply(batch, func(batch checkpoint.Batch) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		var row checkpoint.Thread
		var metadata []byte
		if l.Describes(batch) {
			if row, err = l.described(ctx, batch); err != nil {
				return err
			}
			if metadata, err = json.Marshal(row.Metadata); err != nil {
				return err
			}
		}
		l.commits++
		args := append([]any{
			l.Thread, l.Token, l.commits, l.db.leases.Length, batch.Delete,
			pgdb.Nanos(row.Created), pgdb.Nanos(row.Updated), metadata, jsonvalue.Fingerprints(row.Metadata),
		}, columnsOf(batch.Edits)...)
		// Once it is sent, only the reply can tell whether it was stored.
		held, err := pgdb.Select(context.WithoutCancel(ctx), l.db.pool, pgx.RowTo[bool],
			`SELECT deepstep.commit_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`, args...)
		switch {
		case err != nil:
			return err
		case !held[0]:
			return &checkpoint.LeaseLostError{Thread: l.Thread}
		case metadata != nil:
			l.row = &row
		}
		return nil
	})
}

func (l *lease) described(ctx context.Context, batch checkpoint.Batch) (checkpoint.Thread, error) {
	if l.row == nil {
		row, err := l.db.row(ctx, l.Thread)
		if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); err != nil && !unknown {
			return checkpoint.Thread{}, err
		}
		l.row = &row.Thread
	}
	return l.Describe(*l.row, batch), nil
}

// columnsOf lays edits out as the last arguments of commit_batch.
func columnsOf(edits []checkpoint.Edit) []any {
	var namespaces, data [][]byte
	var froms, bases, ends, seqs []int64
	for _, edit := range edits {
		for _, record := range edit.Records {
			seqs, data = append(seqs, record.Seq), append(data, record.Data)
		}
		namespaces, froms = append(namespaces, []byte(edit.Namespace)), append(froms, edit.From)
		bases, ends = append(bases, edit.Base), append(ends, int64(len(seqs)))
	}
	return []any{namespaces, froms, bases, ends, seqs, data}
}

func (l *lease) Release(ctx context.Context, status checkpoint.Status) error {
	return l.End(status, func(status checkpoint.Status) error {
		return l.db.pool.Do(context.WithoutCancel(ctx), `
			WITH freed AS (DELETE FROM deepstep.leases WHERE thread = $1 AND token = $2 RETURNING commits)
			UPDATE deepstep.threads SET status = $3, updated = CASE WHEN $4 THEN updated ELSE $5 END
			WHERE id = $1 AND EXISTS (SELECT FROM freed WHERE commits > 0)`,
			l.Thread, l.Token, string(status), l.Dated, time.Now().UnixNano())
	})
}

// among selects the leases whose threads and tokens are $1 and $2.
const among = ` (thread, token) IN (SELECT * FROM unnest($1::text[], $2::bigint[])) `

func split(leases holding.Tokens) (threads []string, tokens []int64) {
	for thread, token := range leases {
		threads, tokens = append(threads, thread), append(tokens, token)
	}
	return threads, tokens
}

// renew skips a lease that a commit has locked, since the commit renews it.
func (db *DB) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, db.leases.Length)
	defer cancel()
	threads, tokens := split(db.leases.Held())
	_, err := db.pool.Urgent.Exec(ctx, `
		UPDATE deepstep.leases SET expires = clock_timestamp() + $3
		WHERE thread IN (SELECT thread FROM deepstep.leases WHERE`+among+`FOR UPDATE SKIP LOCKED)`,
		threads, tokens, db.leases.Length)
	return err
}

// abandon ends leases and leaves their threads as they are. It waits no longer than they
// would take to expire.
func (db *DB) abandon(leases holding.Tokens) error {
	if len(leases) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), holding.Length)
	defer cancel()
	threads, tokens := split(leases)
	return db.pool.Do(ctx, `DELETE FROM deepstep.leases WHERE`+among, threads, tokens)
}

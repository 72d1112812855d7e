package postgres

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/pgdb"
)

// asText returns id, or for one that PostgreSQL might refuse as text, another id that no
// thread has.
func asText(id string) string {
	if checkpoint.ValidateThreadID(id) != nil {
		return ""
	}
	return id
}

// Read implements checkpoint.Saver.
func (db *DB) Read(ctx context.Context, id, namespace string, span checkpoint.Span) (log checkpoint.Log, err error) {
	log.Records, err = pgdb.Select(ctx, db.pool, func(row pgx.CollectableRow) (r checkpoint.Record, err error) {
		err = row.Scan(&log.Base, &log.Last, &r.Seq, &r.Data)
		return r, err
	}, `
		SELECT base, last, coalesce(seq, 0), data FROM deepstep.logs
		LEFT JOIN deepstep.records ON log = id AND seq BETWEEN coalesce(nullif($3::bigint, 0), base) AND $4
		WHERE thread = $1 AND sha256(namespace) = sha256($2) ORDER BY seq`,
		asText(id), []byte(namespace), span.From, cmp.Or(span.To, checkpoint.MaxSeq))
	if err != nil {
		return checkpoint.Log{}, err
	}
	if len(log.Records) == 1 && log.Records[0].Seq == 0 {
		log.Records = nil // the log has none in the span
	}
	return log, nil
}

// Namespaces implements checkpoint.Saver.
func (db *DB) Namespaces(ctx context.Context, id string) ([]string, error) {
	return pgdb.Select(ctx, db.pool, pgdb.Text, `SELECT namespace FROM deepstep.logs WHERE thread = $1 ORDER BY namespace`, asText(id))
}

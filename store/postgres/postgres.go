// Package postgres keeps a long-term store in a PostgreSQL database, beside any threads.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/internal/pgdb"
	"github.com/deepstep-go/deepstep/store"
)

// New returns the store in db. It shares db's connections and its errors, and can be
// used until db is closed.
func New(db *postgres.DB, config store.Config) *store.Store {
	return store.New(backend{pgdb.Of(db)}, config)
}

type backend struct{ db *pgdb.DB }

// In these, $1 is the time and $2 is a path or a prefix. No text holds byte ff.
const (
	columns    = `SELECT path, key, value, created, updated, ttl, expires, `
	live       = ` (items.expires IS NULL OR items.expires > $1) `
	withPrefix = ` FROM deepstep.items WHERE path >= $2 AND path < $2 || '\xff' AND` + live
)

func (b backend) Put(ctx context.Context, e store.Entry) error {
	// Each put clears away more than it adds, so no sweeper need run.
	return b.db.Do(ctx, `
		WITH cleared AS (
			DELETE FROM deepstep.items WHERE (path, key) IN (
				SELECT path, key FROM deepstep.items WHERE expires <= $1 AND (path, key) != ($2, $3)
				ORDER BY expires LIMIT 64 FOR UPDATE SKIP LOCKED))
		INSERT INTO deepstep.items (updated, path, key, created, ttl, expires, value, vectors)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (path, key) DO UPDATE SET updated = $1, ttl = $5, expires = $6, value = $7, vectors = $8,
			created = CASE WHEN`+live+`THEN items.created ELSE $4 END`,
		e.Updated.UnixNano(), []byte(e.Path), []byte(e.Key), e.Created.UnixNano(), int64(e.TTL), pgdb.Nanos(e.Expires), e.Value, e.Vectors)
}

func (b backend) Get(ctx context.Context, path, key string, now time.Time) (store.Entry, bool, error) {
	found, err := pgdb.Select(ctx, b.db, scanEntry, columns+`NULL::real[] FROM deepstep.items WHERE path = $2 AND key = $3 AND`+live,
		now.UnixNano(), []byte(path), []byte(key))
	if len(found) == 0 {
		return store.Entry{}, false, err
	}
	return found[0], true, err
}

func scanEntry(row pgx.CollectableRow) (e store.Entry, err error) {
	var path, key []byte
	var created, updated, expires *int64
	err = row.Scan(&path, &key, &e.Value, &created, &updated, (*int64)(&e.TTL), &expires, &e.Vectors)
	e.Path, e.Key = string(path), string(key)
	e.Created, e.Updated, e.Expires = pgdb.Time(created), pgdb.Time(updated), pgdb.Time(expires)
	return e, err
}

func (b backend) Delete(ctx context.Context, path, key string) error {
	return b.db.Do(ctx, `DELETE FROM deepstep.items WHERE path = $1 AND key = $2`, []byte(path), []byte(key))
}

// scanPage is how many entries a scan holds at once, and may read in vain.
const scanPage = 256

// Scan reads through a cursor, since leaving a plain query early still transfers all its rows.
func (b backend) Scan(ctx context.Context, prefix string, vectors bool, now time.Time) iter.Seq2[store.Entry, error] {
	const declare = `DECLARE scan NO SCROLL CURSOR FOR ` + columns + `CASE WHEN $3 THEN vectors END` + withPrefix + `ORDER BY path, key`
	return func(yield func(store.Entry, error) bool) {
		yielded := false
		pages := func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, declare, now.UnixNano(), []byte(prefix), vectors); err != nil {
				return err
			}
			for {
				rows, _ := tx.Query(ctx, fmt.Sprint(`FETCH `, scanPage, ` FROM scan`)) // the rows carry the error
				page, err := pgx.CollectRows(rows, scanEntry)
				for _, entry := range page {
					if yielded = true; !yield(entry, nil) {
						return errLeft
					}
				}
				if len(page) < scanPage {
					return err
				}
			}
		}
		err := b.db.Retry(ctx, func() error {
			err := pgx.BeginFunc(ctx, b.db, pages)
			if err != nil && yielded {
				return pgdb.Final{Err: err}
			}
			return err
		})
		if err != nil && !errors.Is(err, errLeft) {
			yield(store.Entry{}, err)
		}
	}
}

var errLeft = errors.New("the loop was left")

func (b backend) Paths(ctx context.Context, prefix string, now time.Time) ([]string, error) {
	return pgdb.Select(ctx, b.db, pgdb.Text, `SELECT DISTINCT path`+withPrefix+`ORDER BY path`, now.UnixNano(), []byte(prefix))
}

func (b backend) Renew(ctx context.Context, entries []store.Entry, now time.Time) error {
	var paths, keys [][]byte
	for _, e := range entries {
		paths, keys = append(paths, []byte(e.Path)), append(keys, []byte(e.Key))
	}
	return b.db.Do(ctx, `
		UPDATE deepstep.items SET expires = greatest(expires, $1 + ttl)
		WHERE expires > $1 AND (path, key) IN (SELECT * FROM unnest($2::bytea[], $3::bytea[]))`, now.UnixNano(), paths, keys)
}

// Package sqlite keeps a long-term store in a SQLite file, beside any threads.
package sqlite

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
	"github.com/deepstep-go/deepstep/store"
)

// New returns the store in db's file. It shares db's commits, its backups and
// its errors, and can be used until db is closed. For a store in a file of its
// own, open a second DB.
func New(db *sqlite.DB, config store.Config) *store.Store {
	return store.New(backend{sqlitefile.Of(db)}, config)
}

type backend struct{ file *sqlitefile.File }

// In these, ?1 is the time and ?2 is a path or a prefix. No text holds byte ff.
const (
	columns    = `SELECT path, key, value, created, updated, ttl, expires`
	live       = ` (expires IS NULL OR expires > ?1) `
	withPrefix = ` FROM items WHERE path >= ?2 AND path < ?2 || x'ff' AND` + live
)

func (b backend) Put(ctx context.Context, e store.Entry) error {
	var expires any
	if !e.Expires.IsZero() {
		expires = e.Expires.UnixNano()
	}
	now := e.Updated.UnixNano()
	dimensions, vectors := encodeVectors(e.Vectors)
	return b.file.Write(ctx, func(c *sqlitefile.Conn) error {
		// Each put clears away more than it adds, so no sweeper need run.
		if err := c.Exec(`DELETE FROM items WHERE rowid IN (SELECT rowid FROM items WHERE expires <= ? LIMIT 64)`, now); err != nil {
			return err
		}
		return c.Exec(`
			INSERT INTO items (updated, path, key, created, ttl, expires, value, dimensions, vectors)
			VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
			ON CONFLICT DO UPDATE SET updated = ?1, created = iif(`+live+`, created, ?4),
				ttl = ?5, expires = ?6, value = ?7, dimensions = ?8, vectors = ?9`,
			now, e.Path, e.Key, e.Created.UnixNano(), int64(e.TTL), expires, e.Value, dimensions, vectors)
	})
}

func (b backend) Get(ctx context.Context, path, key string, now time.Time) (store.Entry, bool, error) {
	var row sqlitefile.Row
	err := b.file.Read(ctx, func(c *sqlitefile.Conn) (err error) {
		row, err = c.Get(columns+` FROM items WHERE path = ?2 AND key = ?3 AND`+live, now.UnixNano(), path, key)
		return err
	})
	if err != nil || row == nil {
		return store.Entry{}, false, err
	}
	return entryOf(row), true, nil
}

func entryOf(row sqlitefile.Row) store.Entry {
	return store.Entry{
		Path:    row.Text(0),
		Key:     row.Text(1),
		Value:   row.Bytes(2),
		Created: row.Time(3),
		Updated: row.Time(4),
		TTL:     time.Duration(row.Int(5)),
		Expires: row.Time(6),
	}
}

func (b backend) Delete(ctx context.Context, path, key string) error {
	return b.file.Write(ctx, func(c *sqlitefile.Conn) error {
		return c.Exec(`DELETE FROM items WHERE path = ? AND key = ?`, path, key)
	})
}

func (b backend) Scan(ctx context.Context, prefix string, vectors bool, now time.Time) iter.Seq2[store.Entry, error] {
	const sql = columns + `, dimensions, iif(?3, vectors, NULL)` + withPrefix + `ORDER BY path, key`
	return func(yield func(store.Entry, error) bool) {
		err := b.file.Read(ctx, func(c *sqlitefile.Conn) error {
			for row, err := range c.Query(sql, now.UnixNano(), prefix, vectors) {
				if err != nil {
					return err
				}
				entry := entryOf(row)
				if entry.Vectors, err = decodeVectors(row.Int(7), row.Bytes(8)); err != nil {
					return fmt.Errorf("item %q is damaged (%w): put it again or delete it", entry.Key, err)
				}
				if !yield(entry, nil) {
					break
				}
			}
			return nil
		})
		if err != nil {
			yield(store.Entry{}, err)
		}
	}
}

func (b backend) Paths(ctx context.Context, prefix string, now time.Time) (paths []string, err error) {
	err = b.file.Read(ctx, func(c *sqlitefile.Conn) error {
		for row, err := range c.Query(`SELECT DISTINCT path`+withPrefix+`ORDER BY path`, now.UnixNano(), prefix) {
			if err != nil {
				return err
			}
			paths = append(paths, row.Text(0))
		}
		return nil
	})
	return paths, err
}

func (b backend) Renew(ctx context.Context, entries []store.Entry, now time.Time) error {
	return b.file.Write(ctx, func(c *sqlitefile.Conn) error {
		for _, e := range entries {
			if err := c.Exec(`UPDATE items SET expires = max(expires, ?1 + ttl) WHERE path = ?2 AND key = ?3 AND expires > ?1`,
				now.UnixNano(), e.Path, e.Key); err != nil {
				return err
			}
		}
		return nil
	})
}

// encodeVectors lays vectors end to end, as little-endian float32.
func encodeVectors(vectors [][]float32) (dimensions int64, data []byte) {
	for _, vector := range vectors {
		dimensions = int64(len(vector))
		for _, x := range vector {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
	}
	return dimensions, data
}

func decodeVectors(dimensions int64, data []byte) ([][]float32, error) {
	if len(data) == 0 {
		return nil, nil
	}
	numbers := make([]float32, len(data)/4)
	if dimensions < 1 || len(numbers) == 0 || int64(len(numbers))%dimensions != 0 {
		return nil, fmt.Errorf("%d bytes are not vectors of %d dimensions", len(data), dimensions)
	}
	for i := range numbers {
		numbers[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return slices.Collect(slices.Chunk(numbers, int(dimensions))), nil
}

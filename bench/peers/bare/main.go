// Bare is the worker that does the least that a durable step can: one insert,
// committed and synced.
package main

import (
	"context"
	"database/sql"
	"net/url"

	_ "github.com/mattn/go-sqlite3" // the driver that Deepstep uses

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

var workloads = map[string]work.Workload{"loop-sqlite": {Run: commits, Want: work.Counted}}

func main() { work.Main(workloads) }

func commits(ctx context.Context, t *work.Trial) (result work.Result, _ error) {
	db, err := open(t)
	if err != nil {
		return result, err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE bare (id INTEGER PRIMARY KEY, data BLOB)"); err != nil {
		return result, err
	}
	insert, err := db.PrepareContext(ctx, "INSERT INTO bare (data) VALUES (?)")
	if err != nil {
		return result, err
	}
	defer insert.Close()

	row := make([]byte, 100)
	err = t.Time(func() error {
		for range t.Size {
			// With no context to watch, the driver starts no goroutine.
			if _, err := insert.Exec(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	err = db.QueryRowContext(ctx, "SELECT count(*) FROM bare").Scan(&result.Count)
	return result, err
}

// open has Deepstep create the file, so that the page size, journal mode and
// vacuuming are always Deepstep's own. The rest belongs to the connection.
func open(t *work.Trial) (*sql.DB, error) {
	path, err := t.NewFile("bare.db")
	if err != nil {
		return nil, err
	}
	created, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return nil, err
	}
	if err := created.Close(); err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: "_sync=FULL&_mutex=no"}
	return sql.Open("sqlite3", uri.String())
}

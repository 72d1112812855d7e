package pgdb

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A database's format is the number of these that it has had. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is an advisory lock's key: "Dstp", like a SQLite file's application id.
const migrationLock = 0x44737470

func (db *DB) migrate(ctx context.Context, o Options) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		// Processes that start together take turns, and all but the first find nothing to do.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
			return err
		}
		version, err := format(ctx, tx)
		switch {
		case err != nil:
			return err
		case version > len(files):
			return fmt.Errorf("%w, to format %d, and this program reads up to %d: upgrade Deepstep", ErrNewerFormat, version, len(files))
		case version == 0 && (o.MustExist || o.ReadOnly):
			return errors.New("it has no Deepstep tables: check the address, or start a thread there first")
		case version < len(files) && o.ReadOnly:
			return fmt.Errorf("it has the older format %d: open it for writing once, to migrate it", version)
		}
		for i, file := range files[version:] {
			sql, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				_, err = tx.Exec(ctx, fmt.Sprintf("%s; INSERT INTO deepstep.migrations (number) VALUES (%d)", sql, version+i+1))
			}
			if err != nil {
				return fmt.Errorf("migration %s changed nothing (%w): connect as a user who may create and alter the schema deepstep", file.Name(), err)
			}
		}
		return nil
	})
}

func format(ctx context.Context, tx pgx.Tx) (version int, _ error) {
	var exists bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'deepstep' AND tablename = 'migrations')`).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	err = tx.QueryRow(ctx, `SELECT coalesce(max(number), 0) FROM deepstep.migrations`).Scan(&version)
	return version, err
}

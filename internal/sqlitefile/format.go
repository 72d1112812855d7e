package sqlitefile

import (
	"context"
	"fmt"
)

// applicationID marks a file as ours. It spells "Dstp".
const applicationID = 0x44737470

// layout holds the settings that only an empty file can take.
//
// SQLite packs whole records into a page, so the default 4 KiB wastes much: a
// mix of 250 and 1,200 bytes takes 1.44 times its size, against 1.2 in 8 KiB.
// Pages of 1 KiB reach 1.08, but take nearly twice as long to read and slow down
// shared commits. Auto-vacuum gives freed pages back to the disk.
const layout = `PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL`

// migrations[n] turns format n into format n+1. A released one never changes.
// Times are Unix nanoseconds.
var migrations = []string{
	// A thread's logs form a chain in order of name, from first_log through
	// next_log, so a log that is missing differs from one that never existed.
	// A record's key is its log's id << 28 | its number.
	`CREATE TABLE threads (
		id        TEXT NOT NULL UNIQUE,
		status    TEXT NOT NULL,
		created   INTEGER NOT NULL,
		updated   INTEGER NOT NULL,
		first_log TEXT,
		metadata  TEXT NOT NULL
	) STRICT;
	CREATE INDEX threads_by_time ON threads (updated, id DESC);
	CREATE INDEX threads_by_status ON threads (status, updated, id DESC);
	CREATE TABLE logs (
		id        INTEGER PRIMARY KEY,
		thread    TEXT NOT NULL,
		namespace TEXT NOT NULL,
		base      INTEGER NOT NULL,
		last      INTEGER NOT NULL,
		next_log  TEXT,
		UNIQUE (thread, namespace)
	) STRICT;
	CREATE TABLE records (key INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
	CREATE TABLE leases (
		thread  TEXT PRIMARY KEY,
		token   INTEGER NOT NULL,
		expires INTEGER NOT NULL
	) STRICT, WITHOUT ROWID`,

	// The long-term store. Vectors come last, so that reading a value skips them.
	`CREATE TABLE items (
		path       TEXT NOT NULL,
		key        TEXT NOT NULL,
		created    INTEGER NOT NULL,
		updated    INTEGER NOT NULL,
		ttl        INTEGER NOT NULL,
		expires    INTEGER,
		dimensions INTEGER NOT NULL,
		value      BLOB NOT NULL,
		vectors    BLOB,
		UNIQUE (path, key)
	) STRICT;
	CREATE INDEX items_by_expiry ON items (expires) WHERE expires NOT NULL`,

	// The server's rows, of every kind, and its event log.
	`CREATE TABLE server_rows (
		kind     TEXT NOT NULL,
		id       TEXT NOT NULL,
		parent   TEXT NOT NULL,
		owner    TEXT NOT NULL,
		status   TEXT NOT NULL,
		hidden   INTEGER NOT NULL,
		rank     INTEGER NOT NULL,
		created  INTEGER NOT NULL,
		updated  INTEGER NOT NULL,
		due      INTEGER,
		metadata BLOB NOT NULL,
		data     BLOB,
		UNIQUE (kind, id)
	) STRICT;
	CREATE INDEX server_rows_by_parent ON server_rows (kind, parent, rank) WHERE parent != '';
	CREATE INDEX server_rows_by_owner ON server_rows (kind, owner, created) WHERE owner != '';
	CREATE INDEX server_rows_by_status ON server_rows (kind, status, created);
	CREATE INDEX server_rows_by_due ON server_rows (kind, due) WHERE due NOT NULL;
	CREATE TABLE server_events (
		thread TEXT NOT NULL,
		last   INTEGER NOT NULL,
		data   BLOB NOT NULL,
		UNIQUE (thread, last)
	) STRICT`,
}

// format returns the file's format, which is 0 for a blank file. It fails if
// the file is not one that this program can use.
func (c *Conn) format(path string) (int, error) {
	var header [3]int64
	for i, sql := range []string{"PRAGMA application_id", "PRAGMA user_version", "PRAGMA schema_version"} {
		row, err := c.Get(sql)
		if err != nil {
			return 0, err
		}
		header[i] = row.Int(0)
	}
	id, version := header[0], header[1]
	if blank := header == [3]int64{}; !blank && (id != applicationID || version < 1) {
		return 0, problem(ErrNotDeepstep, "%q is another program's SQLite database: check the path, or name a new file", path)
	}
	return int(version), checkVersion(path, version)
}

func checkVersion(path string, version int64) error {
	if version > int64(len(migrations)) {
		return problem(ErrNewerFormat, "database %q has format %d and this program reads up to %d: upgrade Deepstep", path, version, len(migrations))
	}
	return nil
}

// migrate brings the file to the newest format. It runs under the write lock,
// and looks again because another process may have got there first.
func (c *Conn) migrate(path string) error {
	version, err := c.format(path)
	if err != nil {
		return err
	}
	c.changes++
	for ; version < len(migrations); version++ {
		sql := fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", migrations[version], applicationID, version+1)
		if err := c.script(context.Background(), sql); err != nil {
			return err
		}
	}
	return nil
}

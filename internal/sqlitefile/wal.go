package sqlitefile

import (
	"context"
	"os"
	"time"
)

const (
	// walLimit is well over the 8 MiB at which SQLite reuses the log by itself.
	walLimit    = 32 << 20
	walInterval = 250 * time.Millisecond
)

// trimWAL empties an overgrown write-ahead log. SQLite reuses the log only at a
// moment when nobody reads it, which under steady reading never comes unless a
// writer waits for it. A reader too slow to wait for, such as a backup, only
// puts the trim off, so failure is no error.
func (w *writer) trimWAL() {
	if w.turn.ended.Sub(w.measured) < walInterval {
		return
	}
	if info, err := os.Stat(w.path + "-wal"); err == nil && info.Size() > walLimit {
		_ = w.conn.script(context.Background(), "PRAGMA busy_timeout = 25; PRAGMA wal_checkpoint(TRUNCATE)")
		_ = w.conn.script(context.Background(), "PRAGMA busy_timeout = 0")
	}
	w.measured = time.Now()
}

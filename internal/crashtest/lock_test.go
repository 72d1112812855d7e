//go:build cgo && unix

package crashtest

import (
	"database/sql"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// impatient gives up on the write lock sooner than the default.
var impatient = orders{LockTimeout: 100 * time.Millisecond}

func TestWriteLockHeldByAnotherProcess(t *testing.T) {
	t.Parallel()
	together(t, 6, rounds(), func(t *testing.T, w workload) {
		tr := newTrial(t, w)
		p := tr.hold(impatient, earlyCommit(t))
		unlock := tr.lock(time.Minute)
		require.NotNil(t, unlock)
		require.Equal(t, locked, p.end(), "a run under way")
		tr.hear(p.events())
		require.Equal(t, locked, tr.run(impatient), "a new run")
		unlock()

		tr.audit(tr.copy())
		tr.finish()
	})
}

func TestFrozenHolderIsFencedOut(t *testing.T) {
	t.Parallel()
	together(t, 0, rounds(), func(t *testing.T, w workload) {
		tr := newTrial(t, w)
		sleeper := tr.hold(orders{Hasty: true}, earlyCommit(t))
		// With the lock ours, it cannot freeze in the midst of renewing its lease.
		unlock := tr.lock(time.Minute)
		require.NotNil(t, unlock)
		sleeper.freeze()
		unlock()
		tr.hear(sleeper.events())
		tr.audit(tr.copy())

		// It wakes while its successor has the thread, or after that has finished.
		successor, late := tr.hold(orders{}, 1), w.Seed%2 == 0
		if late {
			successor.proceed()
			require.Equal(t, succeeded, successor.report())
		}
		db := open(t, tr.database)
		before := records(t, db, thread)
		sleeper.signal(syscall.SIGCONT)
		require.Equal(t, leaseLost, sleeper.end())
		assert.Equal(t, before, records(t, db, thread))
		info, err := db.Thread(t.Context(), thread)
		require.NoError(t, err)
		assert.Equal(t, late, info.Status == checkpoint.Idle, "the thread is %s", info.Status)

		if !late {
			require.Equal(t, succeeded, successor.end())
		}
		tr.hear(successor.events())
		tr.acquit(db)
	})
}

func TestHolderFrozenInATransactionBlocksAllWriters(t *testing.T) {
	t.Parallel()
	together(t, 3, rounds(), func(t *testing.T, w workload) {
		var tr *trial
		var sleeper *process
		for sleeper == nil {
			tr = newTrial(t, w)
			sleeper = tr.freezeInTransaction()
		}
		for _, id := range []string{thread, "other"} {
			report := tr.beside(id, w).run(orders{Input: "rival", LockTimeout: impatient.LockTimeout})
			require.Equal(t, locked, report, "thread %s", id)
		}

		// Nobody could take the thread, so it goes on as if nothing had happened.
		sleeper.signal(syscall.SIGCONT)
		require.Equal(t, succeeded, sleeper.end())
		tr.hear(sleeper.events())
		tr.acquit(tr.copy())
	})
}

// freezeInTransaction stops a child again and again until it is caught with the
// write lock. It returns nil if that takes too many tries: the run may be over.
func (tr *trial) freezeInTransaction() *process {
	p := tr.hold(orders{}, 2)
	p.proceed()
	for range 200 {
		p.freeze()
		unlock := tr.lock(0)
		if unlock == nil {
			return p
		}
		unlock()
		p.signal(syscall.SIGCONT)
		time.Sleep(200 * time.Microsecond)
	}
	require.Equal(tr.t, succeeded, p.end())
	return nil
}

// lock takes the file's write lock. It returns nil if the lock stays taken.
func (tr *trial) lock(wait time.Duration) (unlock func()) {
	db, err := sql.Open("sqlite3", fmt.Sprintf("%s?_txlock=immediate&_busy_timeout=%d", tr.database, wait.Milliseconds()))
	require.NoError(tr.t, err)
	tx, err := db.BeginTx(tr.t.Context(), nil)
	if err != nil {
		var refusal sqlite3.Error
		require.ErrorAs(tr.t, err, &refusal)
		require.Contains(tr.t, []sqlite3.ErrNo{sqlite3.ErrBusy, sqlite3.ErrProtocol}, refusal.Code)
		require.NoError(tr.t, db.Close())
		return nil
	}
	return func() {
		require.NoError(tr.t, tx.Rollback())
		require.NoError(tr.t, db.Close())
	}
}

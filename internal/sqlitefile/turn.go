package sqlitefile

import (
	"context"
	"math/rand/v2"
	"time"
)

// SQLite keeps no queue for its write lock. A waiter polls, ever more slowly,
// and can miss every one of the brief gaps that a busy writer leaves, until its
// leases expire. So our waiters poll at a steady rate, and our writers now and
// then leave a gap that is longer than the polling interval.
const (
	pollInterval = time.Millisecond
	gap          = 2 * time.Millisecond
	// loneTurn is how long a writer goes without a gap if it has met no rival
	// for rivalMemory. Otherwise that is sharedTurn.
	loneTurn    = 200 * time.Millisecond
	sharedTurn  = 25 * time.Millisecond
	rivalMemory = time.Second
)

// turn tracks a run of transactions with no gap between them.
type turn struct {
	began     time.Time
	ended     time.Time // of the latest transaction
	contested time.Time // when the lock last had to be waited for
}

// yield leaves a gap if one is due.
func (t *turn) yield() {
	now := time.Now()
	length := loneTurn
	if now.Sub(t.contested) < rivalMemory {
		length = sharedTurn
	}
	if idle := now.Sub(t.ended); idle >= gap || now.Sub(t.began) >= length {
		time.Sleep(gap - idle)
		t.began = time.Now()
	}
}

// won starts a turn that had to be waited for.
func (t *turn) won() {
	t.began = time.Now()
	t.contested = t.began
}

// retry calls try until it gets past another connection's lock, or time is up.
func retry(ctx context.Context, deadline time.Time, try func() error) (waited bool, err error) {
	for {
		if err := ctx.Err(); err != nil {
			return waited, err
		}
		if err := try(); !busy(err) || time.Now().After(deadline) {
			return waited, err
		}
		waited = true
		time.Sleep(pollInterval/2 + rand.N(pollInterval/2)) // jitter, so that rivals do not move in step
	}
}

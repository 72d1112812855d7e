package sqlite

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// leaseLength is how long a lease outlives its last renewal. It is renewed four
// times in that span.
const leaseLength = 4 * time.Second

// live is the SQL condition that a row of leases is in force at time ?1. One
// that ends over a minute later was written before the clock was set back, and
// must not keep a dead holder's thread busy until the clock catches up.
const live = `coalesce(leases.expires - ?1 BETWEEN 1 AND 60e9, 0)`

// keeper tracks the leases that one DB holds. While there are any, it runs a
// goroutine that renews them.
type keeper struct {
	file     *sqlitefile.File
	length   time.Duration
	renewers sync.WaitGroup

	mu     sync.Mutex
	tokens map[string]int64 // by thread
	stop   context.CancelFunc
	closed bool
}

// add reports false if the thread is held already.
func (k *keeper) add(thread string, token int64) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return true // the file is about to refuse the lease
	}
	if _, held := k.tokens[thread]; held {
		return false
	}
	if len(k.tokens) == 0 {
		var ctx context.Context
		ctx, k.stop = context.WithCancel(context.Background())
		k.renewers.Go(func() { k.renew(ctx) })
	}
	k.tokens[thread] = token
	return true
}

func (k *keeper) remove(thread string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.tokens, thread); len(k.tokens) == 0 && k.stop != nil {
		k.stop()
	}
}

func (k *keeper) held() map[string]int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.tokens)
}

// expiry returns the end of a lease that is granted or renewed now.
func (k *keeper) expiry() int64 { return time.Now().Add(k.length).UnixNano() }

func (k *keeper) renew(ctx context.Context) {
	ticker := time.NewTicker(k.length / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A failure is safe to leave to the next tick: the lease stays good
		// until it is taken, and then its holder's next commit says so.
		_ = k.file.Write(ctx, func(c *sqlitefile.Conn) error {
			expiry := k.expiry()
			for thread, token := range k.held() {
				if err := c.Exec(`UPDATE leases SET expires = ? WHERE thread = ? AND token = ?`, expiry, thread, token); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// close stops renewing and gives up the leases that are left.
func (k *keeper) close() error {
	k.mu.Lock()
	tokens := k.tokens
	k.tokens, k.closed = nil, true
	if k.stop != nil {
		k.stop()
	}
	k.mu.Unlock()
	k.renewers.Wait()

	if len(tokens) == 0 {
		return nil
	}
	return k.file.Write(context.Background(), func(c *sqlitefile.Conn) error {
		for thread, token := range tokens {
			if _, err := free(c, thread, token); err != nil {
				return err
			}
		}
		return nil
	})
}

// free ends a lease, and reports false if it was lost already.
func free(c *sqlitefile.Conn, thread string, token int64) (bool, error) {
	n, err := c.Change(`DELETE FROM leases WHERE thread = ? AND token = ?`, thread, token)
	return n > 0, err
}

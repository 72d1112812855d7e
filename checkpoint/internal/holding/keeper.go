// Package holding is the part of a lease that is the same in every database.
package holding

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Length is how long a lease outlives its last renewal. It is renewed four times in
// that span.
const Length = 4 * time.Second

// Tokens holds the token of each lease, by thread.
type Tokens = map[string]int64

// Keeper tracks the leases that one saver holds. While there are any, it runs a
// goroutine that renews them.
type Keeper struct {
	Length time.Duration
	// Renew extends the leases that Held returns. A failure is safe to leave to the next
	// call: a lease stays good until it is taken, and then its holder's next commit says so.
	Renew func(context.Context) error

	renewers sync.WaitGroup
	mu       sync.Mutex
	tokens   Tokens
	stop     context.CancelFunc
	closed   bool
}

// add reports false if the thread is held already.
func (k *Keeper) add(thread string, token int64) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return true // the database is about to refuse the lease
	}
	if _, held := k.tokens[thread]; held {
		return false
	}
	if len(k.tokens) == 0 {
		var ctx context.Context
		ctx, k.stop = context.WithCancel(context.Background())
		k.tokens = Tokens{}
		k.renewers.Go(func() { k.renew(ctx) })
	}
	k.tokens[thread] = token
	return true
}

func (k *Keeper) remove(thread string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.tokens, thread); len(k.tokens) == 0 && k.stop != nil {
		k.stop()
	}
}

// Held returns the leases to renew.
func (k *Keeper) Held() Tokens {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.tokens)
}

func (k *Keeper) renew(ctx context.Context) {
	ticker := time.NewTicker(k.Length / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = k.Renew(ctx)
		}
	}
}

// Close stops renewing, and returns the leases that are left.
func (k *Keeper) Close() Tokens {
	k.mu.Lock()
	tokens := k.tokens
	k.tokens, k.closed = nil, true
	if k.stop != nil {
		k.stop()
	}
	k.mu.Unlock()
	k.renewers.Wait()
	return tokens
}

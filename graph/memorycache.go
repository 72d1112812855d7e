package graph

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A memory cache drops the entries used least recently to stay within these.
const (
	maxCacheEntries = 100_000
	maxCacheBytes   = 256 << 20
)

type memoryCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, cacheEntry]
	bytes   int
}

type cacheEntry struct {
	value   []byte
	expires time.Time
}

// NewMemoryCache returns a Cache that holds up to 100,000 results and 256 MiB.
func NewMemoryCache() Cache {
	c := &memoryCache{}
	// NewLRU fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(maxCacheEntries, func(_ string, e cacheEntry) { c.bytes -= len(e.value) })
	return c
}

func (c *memoryCache) Get(_ context.Context, key string) ([]byte, bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries.Get(key)
	if found && !entry.expires.IsZero() && !time.Now().Before(entry.expires) {
		c.entries.Remove(key)
		return nil, false, nil
	}
	return entry.value, found, nil
}

func (c *memoryCache) Set(_ context.Context, key string, value []byte, ttl time.Duration) error {
	entry := cacheEntry{value: value}
	if ttl > 0 {
		entry.expires = time.Now().Add(ttl)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry)
	for c.bytes += len(value); c.bytes > maxCacheBytes; {
		c.entries.RemoveOldest()
	}
	return nil
}

package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
)

// NewMemory returns an empty Store whose items last as long as the process.
func NewMemory(config Config) *Store { return New(new(memory), config) }

type memory struct {
	mu      sync.RWMutex
	entries []*Entry // sorted by path and key
	puts    int      // since expired entries were last removed
}

func (m *memory) find(path, key string) (index int, found bool) {
	return slices.BinarySearchFunc(m.entries, key, func(e *Entry, key string) int {
		return cmp.Or(strings.Compare(e.Path, path), strings.Compare(e.Key, key))
	})
}

// live returns a live entry, or nil.
func (m *memory) live(path, key string, now time.Time) *Entry {
	if i, found := m.find(path, key); found && m.entries[i].liveAt(now) {
		return m.entries[i]
	}
	return nil
}

func (m *memory) Put(_ context.Context, entry Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := entry.Updated
	if m.puts++; m.puts > len(m.entries)/2 { // seldom enough to add a constant cost to each put
		m.entries, m.puts = slices.DeleteFunc(m.entries, func(e *Entry) bool { return !e.liveAt(now) }), 0
	}
	i, found := m.find(entry.Path, entry.Key)
	if !found {
		m.entries = slices.Insert(m.entries, i, nil)
	} else if m.entries[i].liveAt(now) {
		entry.Created = m.entries[i].Created
	}
	m.entries[i] = &entry
	return nil
}

func (m *memory) Get(_ context.Context, path, key string, now time.Time) (Entry, bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if entry := m.live(path, key, now); entry != nil {
		return *entry, true, nil
	}
	return Entry{}, false, nil
}

func (m *memory) Delete(_ context.Context, path, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, found := m.find(path, key); found {
		m.entries = slices.Delete(m.entries, i, i+1)
	}
	return nil
}

func (m *memory) Scan(_ context.Context, prefix string, _ bool, now time.Time) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		m.mu.RLock()
		defer m.mu.RUnlock()
		start, _ := m.find(prefix, "")
		for _, entry := range m.entries[start:] {
			if !strings.HasPrefix(entry.Path, prefix) || entry.liveAt(now) && !yield(*entry, nil) {
				return
			}
		}
	}
}

func (m *memory) Paths(ctx context.Context, prefix string, now time.Time) ([]string, error) {
	var paths []string
	for entry, err := range m.Scan(ctx, prefix, false, now) {
		if err != nil {
			return nil, err
		}
		paths = append(paths, entry.Path)
	}
	return slices.Compact(paths), nil
}

func (m *memory) Renew(_ context.Context, entries []Entry, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, entry := range entries {
		if stored := m.live(entry.Path, entry.Key, now); stored != nil {
			*stored = stored.renewed(now)
		}
	}
	return nil
}

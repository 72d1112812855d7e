package store

import (
	"context"
	"iter"
	"time"
)

// Backend keeps entries for a Store, which has validated them. Its methods are
// safe for concurrent use. Strings are compared and sorted byte by byte.
//
// An entry is live at a time before its Expires, and always if that is zero.
// Other entries are treated as missing, and should be removed sooner or later.
type Backend interface {
	// Put adds or replaces an entry. If the one it replaces is live at
	// entry.Updated, that one's Created is kept.
	Put(ctx context.Context, entry Entry) error

	// Get returns a live entry. It may leave out Vectors.
	Get(ctx context.Context, path, key string, now time.Time) (entry Entry, found bool, err error)

	// Delete removes an entry, if there is one.
	Delete(ctx context.Context, path, key string) error

	// Scan yields the live entries whose Path starts with prefix, as of one
	// moment, sorted by Path and then Key. It may leave out Vectors unless they
	// are asked for. The loop's body does not call the backend.
	Scan(ctx context.Context, prefix string, vectors bool, now time.Time) iter.Seq2[Entry, error]

	// Paths returns the sorted, distinct paths of the entries that Scan would yield.
	Paths(ctx context.Context, prefix string, now time.Time) ([]string, error)

	// Renew moves Expires forward to now plus the stored TTL, for each live
	// entry that has a TTL and the Path and Key of one of these.
	Renew(ctx context.Context, entries []Entry, now time.Time) error
}

// Entry is an item as a Backend sees it. Neither side changes its slices once
// it has passed between them. Its times are in UTC, to the nanosecond.
type Entry struct {
	// Path stands for the namespace. Like Key, it is UTF-8 with no NUL.
	Path, Key string
	Value     []byte
	// Vectors holds one embedding per indexed text, all of one length.
	Vectors          [][]float32
	Created, Updated time.Time
	// TTL and Expires are both zero for an entry that does not expire.
	TTL     time.Duration
	Expires time.Time
}

func (e Entry) liveAt(now time.Time) bool { return e.Expires.IsZero() || now.Before(e.Expires) }

func (e Entry) renewed(now time.Time) Entry {
	if expires := now.Add(e.TTL); e.TTL > 0 && expires.After(e.Expires) {
		e.Expires = expires
	}
	return e
}

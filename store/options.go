package store

import (
	"slices"
	"time"
)

// Option adjusts a Store.
type Option func(*Store)

// Index turns on similarity search. Each Put then embeds the given fields of the
// value, or its whole JSON if none are given. A field is a path with dots, such
// as "author.bio". A path that meets a list goes on into each of its elements.
func Index(embedder Embedder, fields ...string) Option {
	fields = slices.Clone(fields)
	return func(s *Store) {
		s.embedder, s.defaults.index, s.defaults.fields = embedder, true, fields
	}
}

// DefaultTTL gives a time to live to every item that is put without a TTL.
func DefaultTTL(d time.Duration) Option {
	return func(s *Store) { s.defaults.ttl = d }
}

// Clock replaces time.Now, so that a test need not wait for items to expire.
func Clock(now func() time.Time) Option {
	return func(s *Store) { s.clock = now }
}

// PutOption adjusts one Put.
type PutOption func(*putOptions)

type putOptions struct {
	ttl    time.Duration
	index  bool
	fields []string
}

// TTL makes the item expire once d has passed since it was last put, or returned
// by Get or Search. Zero means never.
func TTL(d time.Duration) PutOption {
	return func(o *putOptions) { o.ttl = d }
}

// IndexOnly embeds these fields of the item in place of those given to Index.
// With none, the item is not embedded.
func IndexOnly(fields ...string) PutOption {
	return func(o *putOptions) { o.index, o.fields = len(fields) > 0, fields }
}

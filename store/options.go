package store

import "time"

// Config tunes a Store. With the zero Config, items last until they are deleted, and
// there is no similarity search.
type Config struct {
	// Embedder turns on similarity search. Each Put then embeds the fields in Index, or
	// the value's whole JSON if there are none.
	Embedder Embedder
	// Index holds paths with dots, such as "author.bio". A path that meets a list goes on
	// into each of its elements.
	Index []string
	// TTL is the time to live of an item that is put without one.
	TTL time.Duration
	// Clock replaces time.Now, so that a test need not wait for items to expire.
	Clock func() time.Time
}

// Option adjusts one Put.
type Option func(*putOptions)

type putOptions struct {
	ttl    time.Duration
	index  bool
	fields []string
}

// TTL makes the item expire once d has passed since it was last put, or returned
// by Get or Search. Zero means never.
func TTL(d time.Duration) Option {
	return func(o *putOptions) { o.ttl = d }
}

// Index embeds these fields of the item in place of those in Config.Index.
// With none, the item is not embedded.
func Index(fields ...string) Option {
	return func(o *putOptions) { o.index, o.fields = len(fields) > 0, fields }
}

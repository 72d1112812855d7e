// Package store is long-term memory: JSON objects that outlive a thread and are
// shared between threads. Each is kept under a key, in a namespace of labels.
//
// NewMemory keeps them in the process, and package store/sqlite in a file. A
// Store does all checking, filtering and ranking itself, so the answers are the
// same on every Backend. Package store/storetest checks a new one.
package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/observe"
)

// Limits of every store.
const (
	// MaxNameSize is the most bytes in a key, and in a namespace's labels
	// joined by dots.
	MaxNameSize = 1024
	// MaxValueSize is the most bytes in a value's JSON.
	MaxValueSize = 64 << 20

	maxTTL = 100 * 365 * 24 * time.Hour
)

// Store keeps items in a Backend. It is safe for concurrent use.
type Store struct {
	backend  Backend
	embedder Embedder
	defaults putOptions
	clock    func() time.Time
}

// Item is a stored value. It belongs to the caller, and its times are in UTC.
type Item struct {
	Namespace []string `json:"namespace"`
	Key       string   `json:"key"`
	// Value is a JSON object.
	Value   json.RawMessage `json:"value"`
	Created time.Time       `json:"created_at"`
	Updated time.Time       `json:"updated_at"`
	// Expires is zero for an item that is kept until it is deleted.
	Expires time.Time `json:"expires_at,omitzero"`
	// Score is the cosine similarity to a query's Text, from -1 to 1. It is zero
	// if there was no text, or if the item is not indexed.
	Score float64 `json:"score,omitzero"`
}

// New returns a Store on a backend.
func New(backend Backend, config Config) *Store {
	if config.Clock == nil {
		config.Clock = time.Now
	}
	// Fields to index with no embedder make each Put fail, rather than go unused.
	defaults := putOptions{ttl: config.TTL, index: config.Embedder != nil || len(config.Index) > 0, fields: slices.Clone(config.Index)}
	return &Store{backend: backend, embedder: config.Embedder, defaults: defaults, clock: config.Clock}
}

func (s *Store) now() time.Time { return s.clock().UTC() }

// Put stores a JSON object, replacing the whole of any value under the key. The
// item keeps its creation time.
func (s *Store) Put(ctx context.Context, namespace []string, key string, value json.RawMessage, opts ...Option) error {
	if observe.Replaying(ctx) {
		return nil
	}
	if err := cmp.Or(ctx.Err(), validateAddress(namespace, key)); err != nil {
		return err
	}
	entry, err := s.entryFor(ctx, value, opts)
	if err != nil {
		return fmt.Errorf("cannot store %s: %w", describe(namespace, key), err)
	}
	entry.Path, entry.Key = pathOf(namespace), key
	return s.backend.Put(ctx, entry)
}

func (s *Store) entryFor(ctx context.Context, value []byte, opts []Option) (Entry, error) {
	o := s.defaults
	for _, opt := range opts {
		opt(&o)
	}
	switch {
	case o.ttl < 0 || o.ttl > maxTTL:
		return Entry{}, invalid{fmt.Errorf("its time to live is %s: use up to 100 years, or zero for no expiry", o.ttl)}
	case len(value) > MaxValueSize:
		return Entry{}, invalid{fmt.Errorf("its value has %d bytes, over the limit of %d: split it into several items", len(value), MaxValueSize)}
	case !utf8.Valid(value):
		return Entry{}, invalid{errors.New("its value is not UTF-8: encode binary data as base64")}
	}
	object, err := jsonvalue.DecodeObject(value)
	if err != nil {
		return Entry{}, invalid{fmt.Errorf("its value must be a JSON object, such as a struct or a map: %w", err)}
	}
	entry := Entry{Value: bytes.Clone(value), TTL: o.ttl}
	if o.index {
		if entry.Vectors, err = s.embed(ctx, textsOf(value, object, o.fields)); err != nil {
			return Entry{}, err
		}
	}
	entry.Updated = s.now()
	entry.Created = entry.Updated
	return entry.renewed(entry.Updated), nil
}

// Get returns an item and renews its expiry. A missing one is no error.
func (s *Store) Get(ctx context.Context, namespace []string, key string) (item Item, found bool, err error) {
	if err := cmp.Or(ctx.Err(), validateAddress(namespace, key)); err != nil {
		return Item{}, false, err
	}
	now := s.now()
	entry, found, err := s.backend.Get(ctx, pathOf(namespace), key, now)
	if err != nil || !found {
		return Item{}, false, err
	}
	items, err := s.deliver(ctx, []hit{{Entry: entry}}, now)
	if err != nil {
		return Item{}, false, err
	}
	return items[0], true, nil
}

// deliver renews the entries that have been read, and returns them as items.
func (s *Store) deliver(ctx context.Context, hits []hit, now time.Time) ([]Item, error) {
	var items []Item
	var expiring []Entry
	for _, h := range hits {
		if h.TTL > 0 {
			expiring = append(expiring, h.Entry)
		}
		items = append(items, Item{
			Namespace: labelsOf(h.Path),
			Key:       h.Key,
			Value:     bytes.Clone(h.Value),
			Created:   h.Created,
			Updated:   h.Updated,
			Expires:   h.renewed(now).Expires,
			Score:     h.score,
		})
	}
	if len(expiring) > 0 && !observe.Replaying(ctx) {
		if err := s.backend.Renew(ctx, expiring, now); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// Delete removes an item. A missing one is no error.
func (s *Store) Delete(ctx context.Context, namespace []string, key string) error {
	if observe.Replaying(ctx) {
		return nil
	}
	if err := cmp.Or(ctx.Err(), validateAddress(namespace, key)); err != nil {
		return err
	}
	return s.backend.Delete(ctx, pathOf(namespace), key)
}

// Put is Store.Put for a struct or a map, which it encodes as JSON.
func Put[T any](ctx context.Context, s *Store, namespace []string, key string, value T, opts ...Option) error {
	// JSON would drop unexported fields without a word.
	if err := codec.Check(reflect.TypeFor[T]()); err != nil {
		return fmt.Errorf("cannot store %s: %w", describe(namespace, key), err)
	}
	data, err := jsonio.Marshal(value) // an embedder may read this text
	if err != nil {
		return fmt.Errorf("cannot store %s: its value must encode as JSON: %w", describe(namespace, key), err)
	}
	return s.Put(ctx, namespace, key, data, opts...)
}

// Get is Store.Get for a value that decodes into T. Fields that T lacks are
// ignored, as encoding/json does.
func Get[T any](ctx context.Context, s *Store, namespace []string, key string) (value T, found bool, err error) {
	var zero T
	item, found, err := s.Get(ctx, namespace, key)
	if err != nil || !found {
		return zero, false, err
	}
	if err := json.Unmarshal(item.Value, &value); err != nil {
		return zero, false, fmt.Errorf("%s does not fit type %T (%w): read it as the type that stored it", describe(namespace, key), zero, err)
	}
	return value, true, nil
}

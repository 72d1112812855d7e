// Package storetest checks that a store.Backend keeps its contract, by using a
// store.Store that is built on it.
package storetest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/store"
)

// Run runs the suite as parallel subtests of t. Each calls open for an empty
// store of its own, built with config, which open should close with t.Cleanup.
func Run(t *testing.T, open func(t *testing.T, config store.Config) *store.Store) {
	t.Helper()
	for _, test := range []struct {
		name   string
		run    func(*suite)
		config store.Config
	}{
		{"PutGetDelete", putGetDelete, store.Config{}},
		{"Names", names, store.Config{}},
		{"Concurrency", concurrency, store.Config{}},
		{"Expiry", expiry, store.Config{}},
		{"DefaultTTL", defaultTTL, store.Config{TTL: time.Hour}},
		{"Prefixes", prefixes, store.Config{}},
		{"Filters", filters, store.Config{}},
		{"Namespaces", namespaces, store.Config{}},
		{"Similarity", similarity, store.Config{Embedder: letters{}, Index: []string{"text", "parts.text"}}},
		{"AgainstModel", againstModel, store.Config{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s := &suite{T: t, now: time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC)}
			test.config.Clock = func() time.Time { return s.now }
			s.store = open(t, test.config)
			test.run(s)
		})
	}
}

// suite is one subtest, its store and its clock. Its methods stop the test on
// an error, and name an item by its labels and key joined with dots.
type suite struct {
	*testing.T
	store *store.Store
	now   time.Time
}

func split(name string) (namespace []string, key string) {
	parts := strings.Split(name, ".")
	return parts[:len(parts)-1], parts[len(parts)-1]
}

func (s *suite) wait(d time.Duration) { s.now = s.now.Add(d) }

func (s *suite) put(name, value string, opts ...store.Option) {
	s.Helper()
	namespace, key := split(name)
	require.NoError(s, s.store.Put(s.Context(), namespace, key, json.RawMessage(value), opts...))
}

// get returns the zero Item for a missing one.
func (s *suite) get(name string) store.Item {
	s.Helper()
	namespace, key := split(name)
	item, found, err := s.store.Get(s.Context(), namespace, key)
	require.NoError(s, err)
	require.Equal(s, item.Key != "", found)
	return item
}

func (s *suite) delete(name string) {
	s.Helper()
	namespace, key := split(name)
	require.NoError(s, s.store.Delete(s.Context(), namespace, key))
}

// search returns the names of the items found, joined with spaces.
func (s *suite) search(query store.Query) string {
	s.Helper()
	items, err := s.store.Search(s.Context(), query)
	require.NoError(s, err)
	var names []string
	for _, item := range items {
		names = append(names, strings.Join(append(item.Namespace, item.Key), "."))
	}
	return strings.Join(names, " ")
}

// list returns the namespaces found, joined with spaces.
func (s *suite) list(query store.NamespaceQuery) string {
	s.Helper()
	namespaces, err := s.store.Namespaces(s.Context(), query)
	require.NoError(s, err)
	var names []string
	for _, namespace := range namespaces {
		names = append(names, strings.Join(namespace, "."))
	}
	return strings.Join(names, " ")
}

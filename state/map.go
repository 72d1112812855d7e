package state

import (
	"encoding/json"
	"iter"
	"maps"

	"github.com/deepstep-go/deepstep/internal/pmap"
)

type tree[V any] = pmap.Of[V]

// Map is an immutable map with sorted string keys. Set and Delete return a new
// Map that shares structure with the old one, so a channel that holds a Map is
// never copied, and a checkpoint stores only the keys that changed.
//
// The zero Map is empty. In JSON it is an object.
type Map[V any] struct{ tree[V] }

// MapOf returns a Map with the entries of m.
func MapOf[V any](m map[string]V) Map[V] {
	return Map[V]{pmap.Wrap[V](pmap.Collect(func(yield func(string, any) bool) {
		for key, value := range m {
			if !yield(key, value) {
				return
			}
		}
	}))}
}

func (m Map[V]) untyped() pmap.Map { return pmap.Entries(m.tree) }

// Len returns the number of entries.
func (m Map[V]) Len() int { return m.untyped().Len() }

// Get returns the value under key.
func (m Map[V]) Get(key string) (V, bool) {
	stored, ok := m.untyped().Get(key)
	value, _ := stored.(V)
	return value, ok
}

// Set returns a Map that holds value under key.
func (m Map[V]) Set(key string, value V) Map[V] {
	return Map[V]{pmap.Wrap[V](m.untyped().Set(key, value))}
}

// Delete returns a Map without key.
func (m Map[V]) Delete(key string) Map[V] {
	return Map[V]{pmap.Wrap[V](m.untyped().Delete(key))}
}

// All yields every entry in key order.
func (m Map[V]) All() iter.Seq2[string, V] { return m.Prefix("") }

// Prefix yields, in key order, the entries whose key starts with prefix. It
// does not visit the others.
func (m Map[V]) Prefix(prefix string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for key, stored := range m.untyped().Prefix(prefix) {
			value, _ := stored.(V)
			if !yield(key, value) {
				return
			}
		}
	}
}

// MarshalJSON encodes the Map as an object.
func (m Map[V]) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(m.All())) }

// UnmarshalJSON replaces the Map with the entries of an object.
func (m *Map[V]) UnmarshalJSON(data []byte) error {
	var plain map[string]V
	if err := json.Unmarshal(data, &plain); err != nil {
		return err
	}
	*m = MapOf(plain)
	return nil
}

// Package pmap is an immutable map with sorted string keys. Versions share
// structure, and a version can name the keys in which it differs from an
// ancestor without a scan.
package pmap

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/benbjohnson/immutable"
)

// Map is one version of a map. The zero Map is empty.
type Map struct {
	tree *immutable.SortedMap[string, any]
	last *edit
}

// edit links a version to the one it was made from. An edit of depth zero
// starts a lineage: what came before it is unknown.
type edit struct {
	previous *edit
	key      string
	depth    int
}

// spareEdits is how far the trail of edits may outgrow the map before it is
// cut, which bounds its memory.
const spareEdits = 1 << 14

type byteOrder struct{}

func (byteOrder) Compare(a, b string) int { return strings.Compare(a, b) }

// Collect builds a Map. Of equal keys, the last wins.
func Collect(entries iter.Seq2[string, any]) Map {
	builder := immutable.NewSortedMapBuilder[string, any](byteOrder{})
	for key, value := range entries {
		builder.Set(key, value)
	}
	if builder.Len() == 0 {
		return Map{}
	}
	return Map{tree: builder.Map(), last: &edit{}}
}

// Len returns the number of entries.
func (m Map) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// Get returns the value under key.
func (m Map) Get(key string) (any, bool) {
	if m.tree == nil {
		return nil, false
	}
	return m.tree.Get(key)
}

// Set returns a version that holds value under key.
func (m Map) Set(key string, value any) Map {
	tree := m.tree
	if tree == nil {
		tree = immutable.NewSortedMap[string, any](byteOrder{})
	}
	return Map{tree: tree.Set(key, value), last: m.edited(key)}
}

// Delete returns a version without key.
func (m Map) Delete(key string) Map {
	if _, ok := m.Get(key); !ok {
		return m
	}
	return Map{tree: m.tree.Delete(key), last: m.edited(key)}
}

func (m Map) edited(key string) *edit {
	switch {
	case m.last == nil:
		return &edit{key: key, depth: 1}
	case m.last.depth > 4*m.Len()+spareEdits:
		return &edit{}
	}
	return &edit{previous: m.last, key: key, depth: m.last.depth + 1}
}

// Prefix yields, in key order, the entries whose key starts with prefix.
func (m Map) Prefix(prefix string) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		if m.Len() == 0 {
			return
		}
		cursor := m.tree.Iterator()
		for cursor.Seek(prefix); !cursor.Done(); {
			key, value, _ := cursor.Next()
			if !strings.HasPrefix(key, prefix) || !yield(key, value) {
				return
			}
		}
	}
}

// All yields every entry in key order.
func (m Map) All() iter.Seq2[string, any] { return m.Prefix("") }

// ChangedSince returns the sorted keys that were set or deleted on the way from
// ancestor to m. It reports false if m is not known to descend from ancestor.
func (m Map) ChangedSince(ancestor Map) ([]string, bool) {
	keys := map[string]struct{}{}
	for e := m.last; e != ancestor.last; e = e.previous {
		if e == nil || e.depth == 0 {
			return nil, false
		}
		keys[e.key] = struct{}{}
	}
	return slices.Sorted(maps.Keys(keys)), true
}

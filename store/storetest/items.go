package storetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/store"
)

func putGetDelete(s *suite) {
	assert.Zero(s, s.get("a.b.k"))
	s.delete("a.b.k")

	created := s.now
	s.put("a.b.k", `{"old":1}`)
	s.wait(time.Minute)
	const value = `{"z": 9007199254740993, "a": "\u0000é"}`
	s.put("a.b.k", value)
	clear(s.get("a.b.k").Value)
	assert.Equal(s, store.Item{
		Namespace: []string{"a", "b"}, Key: "k", Value: json.RawMessage(value), Created: created, Updated: s.now,
	}, s.get("a.b.k"), "a put replaces the value, byte for byte, and keeps the creation time")

	s.delete("a.b.k")
	assert.Zero(s, s.get("a.b.k"))
	assert.Empty(s, s.list(store.NamespaceQuery{}))
	s.put("a.b.k", `{}`)
	assert.Equal(s, s.now, s.get("a.b.k").Created)
}

func names(s *suite) {
	labels := []string{"%", "'; --", "01", "1", "A", "_", "a", "a ", strings.Repeat("x", store.MaxNameSize), "é", "\U0010ffff"}
	for _, label := range labels {
		s.put(label+"."+label, `{}`)
	}
	for _, label := range labels {
		assert.Equal(s, label+"."+label, s.search(store.Query{Prefix: []string{label}}))
	}
	assert.Equal(s, strings.Join(labels, " "), s.list(store.NamespaceQuery{}))
}

func concurrency(s *suite) {
	var wg sync.WaitGroup
	for worker := range 8 {
		wg.Go(func() {
			namespace := []string{fmt.Sprint(worker)}
			for i := range 10 {
				assert.NoError(s, s.store.Put(s.Context(), namespace, fmt.Sprint(i), []byte(`{}`), store.TTL(time.Hour)))
				items, err := s.store.Search(s.Context(), store.Query{Prefix: namespace})
				assert.NoError(s, err)
				assert.Len(s, items, i+1)
			}
		})
	}
	wg.Wait()
}

func expiry(s *suite) {
	start := s.now
	for _, name := range []string{"got.k", "found.k", "skipped.k", "unread.k", "kept.k"} {
		s.put(name, `{}`, store.TTL(time.Hour))
	}
	s.put("kept.k", `{}`)

	s.wait(time.Hour - 1)
	item := s.get("got.k")
	assert.Equal(s, s.now.Add(time.Hour), item.Expires)
	assert.Equal(s, start, item.Updated, "a renewal is no update")
	assert.Equal(s, "found.k", s.search(store.Query{Limit: 1}))
	assert.Empty(s, s.search(store.Query{Prefix: []string{"skipped"}, Offset: 1}))
	assert.Equal(s, "found got kept skipped unread", s.list(store.NamespaceQuery{}))

	s.wait(1)
	assert.Equal(s, "found got kept", s.list(store.NamespaceQuery{}), "only what was returned is renewed")
	assert.Zero(s, s.get("unread.k"))
	s.put("unread.k", `{}`)
	assert.Equal(s, s.now, s.get("unread.k").Created, "an expired item is gone for good")

	s.wait(time.Hour)
	assert.Equal(s, "kept.k unread.k", s.search(store.Query{}))
}

func defaultTTL(s *suite) {
	s.put("a.default", `{}`)
	s.put("a.longer", `{}`, store.TTL(2*time.Hour))
	s.put("a.never", `{}`, store.TTL(0))
	s.wait(time.Hour)
	assert.Equal(s, "a.longer a.never", s.search(store.Query{}))
	assert.Zero(s, s.get("a.never").Expires)
}

// againstModel makes random calls and compares their results with a map's. The
// seed is fixed.
func againstModel(s *suite) {
	r := rand.New(rand.NewPCG(1, 0))
	model, ttls := map[string]store.Item{}, map[string]time.Duration{}
	read := func(name string) store.Item {
		item, ok := model[name]
		if ok && ttls[name] > 0 {
			item.Expires = s.now.Add(ttls[name])
			model[name] = item
		}
		return item
	}
	for step := range 600 {
		s.wait(time.Duration(r.IntN(2)) * time.Minute)
		maps.DeleteFunc(model, func(name string, item store.Item) bool { return ttls[name] > 0 && !item.Expires.After(s.now) })

		name := []string{"a.", "a.a.", "a.b.", "ab."}[r.IntN(4)] + fmt.Sprint(r.IntN(3))
		namespace, key := split(name)
		switch r.IntN(8) {
		case 0, 1, 2:
			item := store.Item{Namespace: namespace, Key: key, Value: fmt.Appendf(nil, `{"step":%d}`, step), Created: s.now, Updated: s.now}
			if old, ok := model[name]; ok {
				item.Created = old.Created
			}
			model[name], ttls[name] = item, time.Duration(r.IntN(4))*5*time.Minute
			read(name)
			s.put(name, string(item.Value), store.TTL(ttls[name]))
		case 3:
			delete(model, name)
			s.delete(name)
		case 4:
			var want []string
			for _, name := range slices.Sorted(maps.Keys(model)) {
				if strings.HasPrefix(name, strings.Join(namespace, ".")+".") && len(want) < 4 {
					read(name)
					want = append(want, name)
				}
			}
			require.Equal(s, strings.Join(want, " "), s.search(store.Query{Prefix: namespace, Limit: 4}), "step %d", step)
		default:
			require.Equal(s, read(name), s.get(name), "step %d", step)
		}
	}
}

package storetest

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/store"
)

func prefixes(s *suite) {
	for _, name := range []string{"ab.k", "a-b.k", "a.b.k", "a.z", "a.b.c.k", "a.k"} {
		s.put(name, `{}`)
	}
	assert.Equal(s, "a.k a.z a.b.k a.b.c.k a-b.k ab.k", s.search(store.Query{}))
	assert.Equal(s, "a.k a.z a.b.k a.b.c.k", s.search(store.Query{Prefix: []string{"a"}}))
	assert.Equal(s, "a.b.k a.b.c.k", s.search(store.Query{Prefix: []string{"a", "b"}}))
	assert.Equal(s, "a.z a.b.k", s.search(store.Query{Offset: 1, Limit: 2}))
	assert.Equal(s, "ab.k", s.search(store.Query{Offset: 5, Limit: math.MaxInt}))
	assert.Empty(s, s.search(store.Query{Offset: 9}))
	assert.Empty(s, s.search(store.Query{Prefix: []string{"b"}}))

	for i := range 12 {
		s.put(fmt.Sprint("many.", i), `{}`)
	}
	assert.Len(s, strings.Fields(s.search(store.Query{Prefix: []string{"many"}})), 10)
}

func filters(s *suite) {
	s.put("n.1", `{"v":1,   "at":{"x":1,"y":2}, "tags":["a","b"]}`)
	s.put("n.2", `{"v":2.5, "at":{"x":2},       "a.b":true}`)
	s.put("n.3", `{"v":10,  "at":3,             "big":9007199254740993}`)
	s.put("n.4", `{"v":"10"}`)
	s.put("n.5", `{"v":true}`)
	s.put("n.6", `{"v":null}`)
	s.put("n.7", `{}`)
	for text, want := range map[string]string{
		`{"v":1.0}`:                        "n.1",
		`{"v":10}`:                         "n.3",
		`{"v":"10"}`:                       "n.4",
		`{"v":true}`:                       "n.5",
		`{"v":null}`:                       "n.6",
		`{"v":{"$eq":2.5}}`:                "n.2",
		`{"v":{"$ne":null}}`:               "n.1 n.2 n.3 n.4 n.5 n.7",
		`{"v":{"$gt":1}}`:                  "n.2 n.3",
		`{"v":{"$gte":1,"$lt":10}}`:        "n.1 n.2",
		`{"v":{"$lte":2.5}}`:               "n.1 n.2",
		`{"v":{"$lt":"2"}}`:                "n.4",
		`{"v":1,"at":3}`:                   "",
		`{"at":{"x":1}}`:                   "n.1",
		`{"at":{"x":{"$gt":1}}}`:           "n.2",
		`{"at":{"$eq":{"x":1}}}`:           "",
		`{"at":{"$eq":{"y":2,"x":1}}}`:     "n.1",
		`{"at":{}}`:                        "n.1 n.2",
		`{"tags":["a","b"]}`:               "n.1",
		`{"tags":"a"}`:                     "",
		`{"a.b":true}`:                     "n.2",
		`{"big":9007199254740992}`:         "",
		`{"big":{"$gt":9007199254740992}}`: "n.3",
	} {
		var filter store.Filter
		require.NoError(s, json.Unmarshal([]byte(text), &filter))
		assert.Equal(s, want, s.search(store.Query{Filter: filter}), text)
	}
	assert.Equal(s, "n.3", s.search(store.Query{Filter: store.Filter{"v": store.Filter{"$gt": 1}}, Offset: 1}))
}

func namespaces(s *suite) {
	for _, name := range []string{"b.x.k", "a-b.k", "a.c.x.k", "a.b.y.k", "a.b.x.k", "a.b.x.l", "a.k"} {
		s.put(name, `{}`)
	}
	type query = store.NamespaceQuery
	labels := strings.Fields
	for _, test := range []struct {
		query query
		want  string
	}{
		{query{}, "a a.b.x a.b.y a.c.x a-b b.x"},
		{query{Prefix: labels("a")}, "a a.b.x a.b.y a.c.x"},
		{query{Prefix: labels("a * x")}, "a.b.x a.c.x"},
		{query{Prefix: labels("* x")}, "b.x"},
		{query{Suffix: labels("x")}, "a.b.x a.c.x b.x"},
		{query{Suffix: labels("b *")}, "a.b.x a.b.y b.x"},
		{query{Prefix: labels("a"), Suffix: labels("y"), MaxDepth: 2}, "a.b"},
		{query{MaxDepth: 1}, "a a-b b"},
		{query{MaxDepth: 2, Offset: 1, Limit: 2}, "a.b a.c"},
		{query{Offset: 9}, ""},
	} {
		assert.Equal(s, test.want, s.list(test.query), "%+v", test.query)
	}
}

// letters embeds a text as its count of x, less that of z, and its count of y.
type letters struct{}

func (letters) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		count := func(letter string) float32 { return float32(strings.Count(text, letter)) }
		vectors = append(vectors, []float32{count("x") - count("z"), count("y")})
	}
	return vectors, nil
}

func similarity(s *suite) {
	s.put("n.a", `{"text":"x"}`, store.Index())
	s.put("n.b", `{"text":"z"}`)
	s.put("n.c", `{"text":"y", "title":"x"}`)
	s.put("n.d", `{"text":"xxxyyyy", "even":true}`)
	s.put("n.e", `{"parts":[{"text":"y"}, {"text":"xx"}, {}]}`)
	s.put("n.f", `{"text":"z", "title":"x", "even":true}`, store.Index("title"))
	s.put("n.g", `{"title":"x"}`)

	assert.Equal(s, "n.e n.f n.d n.c n.b n.a n.g", s.search(store.Query{Text: "x"}))
	items, err := s.store.Search(s.Context(), store.Query{Text: "x"})
	require.NoError(s, err)
	for i, want := range []float64{1, 1, 0.6, 0, -1, 0, 0} {
		assert.InDelta(s, want, items[i].Score, 1e-6, items[i].Key)
	}
	assert.Equal(s, "n.f n.d", s.search(store.Query{Text: "x", Offset: 1, Limit: 2}))
	assert.Equal(s, "n.d n.f", s.search(store.Query{Text: "y", Filter: store.Filter{"even": true}}))

	s.put("n.e", `{"text":"x"}`, store.Index())
	s.put("n.f", `{"text":"y"}`)
	assert.Equal(s, "n.d", s.search(store.Query{Text: "x", Limit: 1}), "a put replaces the vectors")
}

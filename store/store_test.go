package store_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/store/storetest"
)

var notes = []string{"notes"}

type embedFunc func(texts []string) ([][]float32, error)

func (f embedFunc) Embed(_ context.Context, texts []string) ([][]float32, error) { return f(texts) }

func TestMemory(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, config store.Config) *store.Store { return store.NewMemory(config) })
}

func TestPutRefuses(t *testing.T) {
	s, ctx, empty := store.NewMemory(store.Config{}), t.Context(), []byte(`{}`)
	long := strings.Repeat("x", store.MaxNameSize+1)
	for want, err := range map[string]error{
		"namespace is empty":    s.Put(ctx, nil, "k", empty),
		"empty label":           s.Put(ctx, []string{"a", ""}, "k", empty),
		"holds a dot":           s.Put(ctx, []string{"a.b"}, "k", empty),
		"reserved":              s.Put(ctx, []string{"langgraph", "a"}, "k", empty),
		"control characters":    s.Put(ctx, []string{"a\x1fb"}, "k", empty),
		"namespace has 1025":    s.Put(ctx, []string{long}, "k", empty),
		"has 0 bytes":           s.Put(ctx, notes, "", empty),
		"1025 bytes: use 1 to":  s.Put(ctx, notes, long, empty),
		"without NUL":           s.Put(ctx, notes, "a\x00", empty),
		"not UTF-8":             s.Put(ctx, notes, "k", []byte("{\"a\":\"\xff\"}")),
		"over the limit":        s.Put(ctx, notes, "k", make([]byte, store.MaxValueSize+1)),
		"time to live":          s.Put(ctx, notes, "k", empty, store.TTL(-time.Second)),
		"has no embedder":       s.Put(ctx, notes, "k", empty, store.Index("text")),
		"must be a JSON object": store.Put(ctx, s, notes, "k", "text"),
		"must encode as JSON":   store.Put(ctx, s, notes, "k", map[string]float64{"n": math.NaN()}),
	} {
		assert.ErrorContains(t, err, want)
	}
	items, err := s.Search(ctx, store.Query{})
	require.NoError(t, err)
	assert.Empty(t, items)
}

func TestSearchRefuses(t *testing.T) {
	for want, query := range map[string]store.Query{
		"holds a dot":              {Prefix: []string{"a.b"}},
		"must not be negative":     {Limit: -1},
		"has no embedder":          {Text: "tea"},
		`"$in" is not an operator`: {Filter: store.Filter{"n": store.Filter{"$in": []int{1}}}},
		`"x" is not an operator`:   {Filter: store.Filter{"n": store.Filter{"$gt": 1, "x": 2}}},
		"outside any field":        {Filter: store.Filter{"$gt": 1}},
		"a number or a string":     {Filter: store.Filter{"n": store.Filter{"$gt": true}}},
		"must hold JSON values":    {Filter: store.Filter{"n": make(chan int)}},
	} {
		_, err := store.NewMemory(store.Config{}).Search(t.Context(), query)
		assert.ErrorContains(t, err, want)
	}
}

func TestGetNamesAValueOfAnotherType(t *testing.T) {
	s := store.NewMemory(store.Config{})
	require.NoError(t, store.Put(t.Context(), s, notes, "k", map[string]string{"n": "one"}))
	_, _, err := store.Get[map[string]int](t.Context(), s, notes, "k")
	assert.ErrorContains(t, err, `item "k" in "notes" does not fit type map[string]int`)
}

func TestWhatIsEmbedded(t *testing.T) {
	var got []string
	s := store.NewMemory(store.Config{Embedder: embedFunc(func(texts []string) ([][]float32, error) {
		got = texts
		return topics{}.Embed(t.Context(), texts)
	})})
	require.NoError(t, store.Put(t.Context(), s, notes, "k", map[string]string{"a": "<b>"}))
	assert.Equal(t, []string{`{"a":"<b>"}`}, got)

	value := []byte(`{"a":[{"b":["x",""]},{"b":7},{"b":null},"no b"],"c":{"d":true}}`)
	require.NoError(t, s.Put(t.Context(), notes, "k", value, store.Index("a.b", "c", "missing.e")))
	assert.Equal(t, []string{"x", "7", `{"d":true}`}, got)
}

func TestBadEmbedder(t *testing.T) {
	var vectors [][]float32
	var failure error
	s := store.NewMemory(store.Config{Embedder: embedFunc(func([]string) ([][]float32, error) { return vectors, failure }), Index: []string{"text"}})
	put := func() error { return s.Put(t.Context(), notes, "k", []byte(`{"text":["a","b"]}`)) }

	for _, vectors = range [][][]float32{{{1}}, {{}, {}}, {{1}, {1, 2}}, {{1}, {float32(math.NaN())}}} {
		assert.ErrorContains(t, put(), "the embedder returned")
	}
	failure = errors.New("offline")
	require.ErrorIs(t, put(), failure)

	vectors, failure = [][]float32{{1}, {0}}, nil
	require.NoError(t, put())
	vectors = [][]float32{{1, 2}}
	_, err := s.Search(t.Context(), store.Query{Text: "a"})
	assert.ErrorContains(t, err, "use the same embedder")
}

func TestPutRefusesFieldsThatJSONWouldDrop(t *testing.T) {
	err := store.Put(t.Context(), store.NewMemory(store.Config{}), []string{"a"}, "k", struct{ secret string }{"x"})
	require.ErrorContains(t, err, "secret")
}

//go:build cgo

package sqlite_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

type noise struct{}

func (noise) Embed(context.Context, []string) ([][]float32, error) {
	vector := make([]float32, 768)
	for i := range vector {
		vector[i] = rand.Float32()
	}
	return [][]float32{vector}, nil
}

// BenchmarkStore works on 10,000 items, each with a vector of 768 dimensions.
func BenchmarkStore(b *testing.B) {
	s := sqlitestore.New(open(b, newPath(b)), store.Config{Embedder: noise{}})
	put := func(b *testing.B, i int) {
		require.NoError(b, store.Put(b.Context(), s, notes, fmt.Sprint(i), map[string]any{"n": i, "text": "Prefers tea"}))
	}
	for i := range 10_000 {
		put(b, i)
	}
	b.Run("put", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			put(b, i%10_000)
		}
	})
	b.Run("get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_, _, err := s.Get(b.Context(), notes, fmt.Sprint(i%10_000))
			require.NoError(b, err)
		}
	})
	for name, query := range map[string]store.Query{
		"page":   {Prefix: notes},
		"filter": {Filter: store.Filter{"n": -1}},
		"text":   {Text: "tea"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.Search(b.Context(), query)
				require.NoError(b, err)
			}
		})
	}
}

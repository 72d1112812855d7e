package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/vector"
	"github.com/deepstep-go/deepstep/store"
)

const (
	batchSize = 64
	// maxEmbedded is in characters, and fits the 256 tokens of the smallest embedders.
	maxEmbedded = 600
)

// vectorIndex ranks by the cosine between a query and each tool's name and description.
type vectorIndex struct {
	embedder store.Embedder
	entries  []entry
	// turn guards vectors. Unlike a mutex, it lets a cancelled search stop waiting.
	turn    chan struct{}
	vectors [][]float32
}

// fill embeds the entries that have no vector yet.
func (x *vectorIndex) fill(ctx context.Context) error {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for batch := range slices.Chunk(x.entries[len(x.vectors):], batchSize) {
		var texts []string
		for _, e := range batch {
			texts = append(texts, fmt.Sprintf("%.*s", maxEmbedded, strings.ReplaceAll(e.Name(), "_", " ")+": "+e.Spec().Description))
		}
		vectors, err := vector.Units(ctx, x.embedder.Embed, texts)
		if err != nil {
			return err
		}
		x.vectors = append(x.vectors, vectors...)
	}
	return nil
}

func (x *vectorIndex) scores(ctx context.Context, query string) ([]float64, error) {
	if err := x.fill(ctx); err != nil {
		return nil, err
	}
	asked, err := vector.Units(ctx, x.embedder.Embed, []string{query})
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(x.vectors))
	for i, v := range x.vectors {
		if len(v) != len(asked[0]) {
			return nil, fmt.Errorf("the embedder returned vectors of %d and of %d numbers", len(v), len(asked[0]))
		}
		scores[i] = vector.Dot(v, asked[0])
	}
	return scores, nil
}

package catalog

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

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
		vectors, err := x.embed(ctx, texts)
		if err != nil {
			return err
		}
		x.vectors = append(x.vectors, vectors...)
	}
	return nil
}

func (x *vectorIndex) embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := x.embedder.Embed(ctx, texts)
	if err == nil && len(vectors) != len(texts) {
		err = fmt.Errorf("the embedder returned %d vectors for %d texts", len(vectors), len(texts))
	}
	return vectors, err
}

func (x *vectorIndex) scores(ctx context.Context, query string) ([]float64, error) {
	if err := x.fill(ctx); err != nil {
		return nil, err
	}
	asked, err := x.embed(ctx, []string{query})
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(x.vectors))
	for i, vector := range x.vectors {
		if len(vector) != len(asked[0]) {
			return nil, fmt.Errorf("the embedder returned vectors of %d and of %d numbers", len(vector), len(asked[0]))
		}
		var dot, own, other float64
		for j, value := range vector {
			a, b := float64(value), float64(asked[0][j])
			dot, own, other = dot+a*b, own+a*a, other+b*b
		}
		scores[i] = dot / math.Sqrt(own*other)
	}
	return scores, nil
}

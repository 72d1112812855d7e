// Package vector compares texts by their embeddings.
package vector

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Units returns the vectors that embed gives for texts, scaled to length 1 so that
// their dot product is their cosine.
func Units(ctx context.Context, embed func(context.Context, []string) ([][]float32, error), texts []string) ([][]float32, error) {
	vectors, err := embed(ctx, texts)
	if err != nil {
		return nil, fmt.Errorf("the embedder failed: %w", err)
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("the embedder returned %d vectors for %d texts: it must return one for each", len(vectors), len(texts))
	}
	units := make([][]float32, len(vectors))
	for i, vector := range vectors {
		norm := math.Sqrt(Dot(vector, vector))
		if len(vector) == 0 || len(vector) != len(vectors[0]) || math.IsNaN(norm) || math.IsInf(norm, 0) {
			return nil, errors.New("the embedder returned a bad vector: all must be finite, not empty, and of one length")
		}
		units[i] = make([]float32, len(vector))
		for j := 0; j < len(vector) && norm > 0; j++ {
			units[i][j] = float32(float64(vector[j]) / norm)
		}
	}
	return units, nil
}

// Dot returns the dot product of two vectors of one length.
func Dot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

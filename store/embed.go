package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Embedder turns texts into vectors for similarity search.
type Embedder interface {
	// Embed returns one vector per text, in order, always of the same length.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// textsOf returns what to embed for a value, given as JSON and decoded.
func textsOf(data []byte, object map[string]any, fields []string) []string {
	if len(fields) == 0 {
		return []string{string(data)}
	}
	var texts []string
	for _, field := range fields {
		texts = appendTexts(texts, object, strings.Split(field, "."))
	}
	return texts
}

func appendTexts(texts []string, value any, path []string) []string {
	if list, ok := value.([]any); ok {
		for _, element := range list {
			texts = appendTexts(texts, element, path)
		}
		return texts
	}
	if value == nil || value == "" {
		return texts
	}
	if len(path) > 0 {
		object, _ := value.(map[string]any)
		return appendTexts(texts, object[path[0]], path[1:])
	}
	if text, ok := value.(string); ok {
		return append(texts, text)
	}
	data, _ := json.Marshal(value) // it came from JSON
	return append(texts, string(data))
}

// embed returns vectors of length 1, whose dot product is their cosine.
func (s *Store) embed(ctx context.Context, texts []string) ([][]float32, error) {
	if s.embedder == nil {
		return nil, invalid{errors.New("the store has no embedder: create it with the Index option")}
	}
	if len(texts) == 0 {
		return nil, nil
	}
	vectors, err := s.embedder.Embed(ctx, texts)
	if err != nil {
		return nil, fmt.Errorf("the embedder failed: %w", err)
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("the embedder returned %d vectors for %d texts: it must return one for each", len(vectors), len(texts))
	}
	units := make([][]float32, len(vectors))
	for i, vector := range vectors {
		norm := math.Sqrt(dot(vector, vector))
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

// similarity returns the cosine of the vector that is nearest to target.
func similarity(vectors [][]float32, target []float32) (float64, error) {
	best := -1.0
	for _, vector := range vectors {
		if len(vector) != len(target) {
			return 0, fmt.Errorf("it was embedded in %d dimensions and the text in %d: use the same embedder, or put the item again", len(vector), len(target))
		}
		best = max(best, dot(vector, target))
	}
	return min(best, 1), nil
}

func dot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

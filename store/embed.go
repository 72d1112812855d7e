package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/internal/vector"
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
		return nil, invalid{errors.New("the store has no embedder: set Config.Embedder")}
	}
	if len(texts) == 0 {
		return nil, nil
	}
	return vector.Units(ctx, s.embedder.Embed, texts)
}

// similarity returns the cosine of the vector that is nearest to target.
func similarity(vectors [][]float32, target []float32) (float64, error) {
	best := -1.0
	for _, v := range vectors {
		if len(v) != len(target) {
			return 0, fmt.Errorf("it was embedded in %d dimensions and the text in %d: use the same embedder, or put the item again", len(v), len(target))
		}
		best = max(best, vector.Dot(v, target))
	}
	return min(best, 1), nil
}

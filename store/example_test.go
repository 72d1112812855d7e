package store_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/store"
)

type Note struct {
	Text  string `json:"text"`
	Stars int    `json:"stars"`
}

func Example() {
	ctx := context.Background()
	s := store.NewMemory(store.Config{})
	notes := []string{"users", "ada", "notes"}

	for key, note := range map[string]Note{"drink": {"Prefers tea", 5}, "editor": {"Uses vi", 2}} {
		if err := store.Put(ctx, s, notes, key, note); err != nil {
			log.Fatal(err)
		}
	}

	note, found, err := store.Get[Note](ctx, s, notes, "editor")
	fmt.Println(note.Text, found, err)

	items, err := s.Search(ctx, store.Query{
		Prefix: []string{"users", "ada"},
		Filter: store.Filter{"stars": store.Filter{"$gte": 4}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range items {
		fmt.Println(item.Namespace, item.Key, string(item.Value))
	}
	// Output:
	// Uses vi true <nil>
	// [users ada notes] drink {"text":"Prefers tea","stars":5}
}

// topics stands in for an embedding model.
type topics struct{}

func (topics) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(strings.Count(text, "tea")), float32(strings.Count(text, "vi"))})
	}
	return vectors, nil
}

func ExampleIndex() {
	ctx := context.Background()
	s := store.NewMemory(store.Config{Embedder: topics{}})
	for key, text := range map[string]string{"drink": "Prefers tea", "editor": "Uses vi"} {
		if err := store.Put(ctx, s, []string{"notes"}, key, Note{Text: text}, store.Index("text")); err != nil {
			log.Fatal(err)
		}
	}

	items, err := s.Search(ctx, store.Query{Text: "Does she like vi?", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(items[0].Key, items[0].Score)
	// Output: editor 1
}

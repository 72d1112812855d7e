package ollama_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
)

// It needs an Ollama server that has the model.
func ExampleNew() {
	m, err := ollama.New("qwen3:8b", ollama.Config{Window: 16_384})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := model.Chat(context.Background(), m, model.Request{Messages: []model.Message{model.User("What causes tides?")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

// It needs an Ollama server that has the model. To search a store by meaning, pass the
// embedder in store.Config.
func ExampleNewEmbedder() {
	embedder, err := ollama.NewEmbedder("nomic-embed-text", ollama.Config{})
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := embedder.Embed(context.Background(), []string{"Prefers tea", "Uses vi"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(vectors), "vectors of", len(vectors[0]))
}

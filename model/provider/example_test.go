package provider_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/model/provider"
)

// It needs an Ollama server that has the model.
func ExampleOpen() {
	cfg := provider.Config{
		Limiter: new(ollama.Limiter),
		Profiles: []provider.Profile{
			{Key: "gateway", Defaults: provider.Config{BaseURL: "http://127.0.0.1:8080/v1", Window: 32_768}},
			{Key: "ollama:qwen3:8b", Defaults: provider.Config{Think: "on"}},
		},
	}
	m, err := provider.Open("ollama:qwen3:8b", cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx := model.WithTiming(context.Background(), func(t model.Timing) { log.Println("waited", t.Queue) })
	reply, err := model.Chat(ctx, m, model.Request{Messages: []model.Message{model.User("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/openai"
)

// It needs a key in OPENAI_API_KEY.
func ExampleNew() {
	m, err := openai.New("gpt-5", openai.Config{Think: "low"})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := model.Chat(context.Background(), m, model.Request{Messages: []model.Message{model.User("What causes tides?")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

// It needs a server of Chat Completions, such as llama.cpp or vLLM.
func ExampleNewGateway() {
	m, err := openai.NewGateway("qwen3-8b", openai.Config{BaseURL: "http://localhost:8080/v1", Window: 32_768})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := model.Chat(context.Background(), m, model.Request{Messages: []model.Message{model.User("What causes tides?")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

// It needs a key in OPENROUTER_API_KEY.
func ExampleNewOpenRouter() {
	m, err := openai.NewOpenRouter("qwen/qwen3-32b", openai.Config{})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := model.Chat(context.Background(), m, model.Request{Messages: []model.Message{model.User("What causes tides?")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

package anthropic_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/anthropic"
)

// It needs a key in ANTHROPIC_API_KEY.
func ExampleNew() {
	m, err := anthropic.New("claude-sonnet-4-5", anthropic.Config{})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := model.Chat(context.Background(), m, model.Request{Messages: []model.Message{model.User("What causes tides?")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
}

package modeltest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

// The script is a function, so the reply can depend on the request.
func ExampleNew() {
	scripted := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return model.Assistant("You said: " + req.Messages[len(req.Messages)-1].Text()), nil
	})

	reply, err := model.Chat(context.Background(), scripted, model.Request{Messages: []model.Message{model.User("Hello.")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text(), scripted.Calls())
	// Output: You said: Hello. 1
}

package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

// A scripted model asks for a tool, and answers once it has the result.
func ExampleChat() {
	ctx := context.Background()
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("clock", nil)), model.Assistant("It is noon."))
	request := model.Request{
		System:   model.Text("Be brief."),
		Messages: []model.Message{model.User("What time is it?")},
		Tools:    []model.ToolSpec{{Name: "clock", Description: "Tells the time.", Parameters: []byte(`{"type": "object"}`)}},
	}

	reply, err := model.Chat(ctx, scripted, request)
	if err != nil {
		log.Fatal(err)
	}
	call := reply.ToolCalls[0]
	fmt.Println("calls", call.Name)

	request.Messages = append(request.Messages, reply, model.ToolResult(call, model.Text("12:00")))
	reply, err = model.Chat(ctx, scripted, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text())
	// Output:
	// calls clock
	// It is noon.
}

package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

func Example() {
	ctx := context.Background()
	demo := httptest.NewServer(handler(newServer(nil), nil))
	defer demo.Close()
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("demo_echo", map[string]string{"text": "Hello."})),
		model.Assistant("It works."),
	)

	client, err := mcp.Connect(ctx, mcp.Server{Name: "demo", URL: demo.URL, Timeout: 30 * time.Second})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	for _, problem := range client.Problems() {
		log.Println(problem)
	}
	agent, err := react.New(react.Config{Model: scripted, Tools: client.Tools()})
	if err != nil {
		log.Panic(err)
	}
	result, err := agent.Invoke(ctx, react.Say("Try the echo."))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.State.Messages[2].Text(), result.State.Answer())
	// Output: Hello. It works.
}

package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// serveEcho starts an MCP server whose one tool repeats its text.
func serveEcho() *httptest.Server {
	demo := sdk.NewServer(&sdk.Implementation{Name: "demo"}, nil)
	type echoArgs struct {
		Text string `json:"text"`
	}
	sdk.AddTool(demo, &sdk.Tool{Name: "echo"}, func(_ context.Context, _ *sdk.CallToolRequest, args echoArgs) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: args.Text}}}, nil, nil
	})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return demo }, nil))
}

// A scripted model calls a tool of an MCP server.
func Example() {
	ctx := context.Background()
	demo := serveEcho()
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

// The server is a child process, which Close ends. It needs a program named calendar-mcp.
func ExampleConnect() {
	client, err := mcp.Connect(context.Background(), mcp.Server{Name: "calendar", Command: "calendar-mcp", Args: []string{"--stdio"}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	for _, offered := range client.Tools() {
		fmt.Println(offered.Spec().Name)
	}
}

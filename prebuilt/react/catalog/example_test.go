package catalog_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// serveAgenda starts an MCP server whose one tool, agenda, answers with plans.
func serveAgenda(plans string) *httptest.Server {
	demo := sdk.NewServer(&sdk.Implementation{Name: "demo"}, nil)
	agenda := &sdk.Tool{Name: "agenda", Description: "Lists the day's plans."}
	sdk.AddTool(demo, agenda, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: plans}}}, nil, nil
	})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return demo }, nil))
}

// A scripted model finds a tool, in a run that is narrowed to one of two MCP servers.
func Example() {
	ctx := context.Background()
	work, home := serveAgenda("A review at ten."), serveAgenda("The dentist.")
	defer work.Close()
	defer home.Close()
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("search_tools", map[string]string{"query": "plans for today"})),
		model.Assistant("", modeltest.Call("work_agenda", nil)),
		model.Assistant("You have one meeting."),
	)

	client, err := mcp.Connect(ctx, mcp.Server{Name: "work", URL: work.URL}, mcp.Server{Name: "home", URL: home.URL})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	tools := catalog.Middleware(catalog.Config{Groups: []catalog.Group{
		{Name: "work", Description: "The office calendar", Tools: client.ToolsOf("work")},
		{Name: "home", Description: "The family calendar", Tools: client.ToolsOf("home")},
	}})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{tools}})
	if err != nil {
		log.Panic(err)
	}
	result, err := agent.Invoke(ctx, react.Say("What is on today?").And(catalog.Only("work")))
	if err != nil {
		log.Panic(err)
	}
	for _, message := range result.State.Messages {
		if message.Role == model.RoleTool {
			fmt.Println(message.Text())
		}
	}
	// Output:
	// You can now call:
	// - work_agenda: Lists the day's plans.
	// If none fits, search with other words, or leave out the query to browse the groups.
	// A review at ten.
}

package offload_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// A result that would fill a scripted model's window goes to a file.
func ExampleMiddleware() {
	serverLog := strings.Repeat("GET /index.html 200\n", 2000)
	logs := tool.New("logs", "Fetch the server's log.", func(context.Context, struct{}) (string, error) { return serverLog, nil })
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("logs", nil)), model.Assistant("All is well."))

	const window = 8192
	files := backend.State()
	agent, err := react.New(react.Config{
		Model: scripted,
		Tools: []*tool.Tool{logs},
		Middleware: []react.Middleware{
			filetools.Middleware(files, filetools.Config{MaxOutput: window}),
			offload.Middleware(files, offload.Config{Window: window}),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("Is the server well?"))
	if err != nil {
		log.Fatal(err)
	}
	contents, err := backend.Contents(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	preview := result.State.Messages[2].Text()
	for path, content := range contents {
		fmt.Println("the file has it all:", content == serverLog)
		fmt.Println("the model has its path:", strings.Contains(preview, path))
	}
	fmt.Println("the model has under 1,000 bytes:", len(preview) < 1000)
	// Output:
	// the file has it all: true
	// the model has its path: true
	// the model has under 1,000 bytes: true
}

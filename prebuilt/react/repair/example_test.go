package repair_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func Example() {
	ctx := context.Background()
	type readArgs struct {
		FilePath string `json:"file_path"`
	}
	read := tool.New("read_file", "Read a file.", func(context.Context, readArgs) (string, error) { return "Feed the cat.", nil })
	scripted := modeltest.Script(
		model.Assistant(`<tool_call>{"name": "ReadFile", "arguments": {"path": "/notes.md"}}</tool_call>`),
		model.Assistant("You have to feed the cat."),
	)

	agent, err := react.New(react.Config{Model: scripted, Tools: []*tool.Tool{read}, Repairs: repair.Config{MaxRepeats: 8}})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range agent.Stream(ctx, react.Say("What is in my notes?"), graph.Modes(stream.Custom)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Data)
	}
	// Output:
	// read text as a call of ReadFile
	// read_file: read the name "ReadFile" as "read_file"; read "path" as "file_path"
}

package summarize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// A scripted model fetches more pages than its window holds.
func Example() {
	ctx, scripted, scriptedWriter := context.Background(), replies(fetches(8, 4000)...), notes()

	const window = 8192
	files := backend.State()
	tools := filetools.Middleware(files, filetools.Config{MaxOutput: window})
	moving := offload.Middleware(files, offload.Config{Window: window})
	summarizing := summarize.Middleware(files, summarize.Config{Window: window, Model: scriptedWriter})
	agent, err := react.New(react.Config{
		Model:      scripted,
		Tools:      []*tool.Tool{fetch},
		Middleware: []react.Middleware{tools, moving, summarizing},
	})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range agent.Stream(ctx, react.Say("Compare the tide tables."), graph.Modes(stream.Custom)) {
		if err != nil {
			log.Fatal(err)
		}
		if done, ok := event.Data.(summarize.Compaction); ok {
			fmt.Println(done.Step, "of", done.Messages, "messages")
		}
	}
	// Output: summary of 13 messages
}

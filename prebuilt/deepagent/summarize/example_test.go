package summarize_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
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
	ctx := context.Background()
	type fetchArgs struct {
		Page int `json:"page"`
	}
	fetch := tool.New("fetch", "Fetch a page.", func(_ context.Context, args fetchArgs) (string, error) {
		return strings.Repeat(fmt.Sprintf("page %d says this.\n", args.Page), 220), nil
	})
	page := 0
	scripted := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		if page++; page > 8 {
			return model.Assistant("The tables agree."), nil
		}
		return model.Assistant("", modeltest.Call("fetch", fetchArgs{page})), nil
	})
	scriptedWriter := modeltest.Script(model.Assistant("The pages so far agree."))

	const window = 8192
	files := backend.State()
	agent, err := react.New(react.Config{
		Model: scripted,
		Tools: []*tool.Tool{fetch},
		Middleware: []react.Middleware{
			filetools.Middleware(files, filetools.Config{MaxOutput: window}),
			offload.Middleware(files, offload.Config{Window: window}),
			summarize.Middleware(files, summarize.Config{Window: window, Model: scriptedWriter}),
		},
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

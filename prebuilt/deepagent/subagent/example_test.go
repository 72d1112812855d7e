package subagent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

// A supervisor hands work to two sub-agents in turn. All three models are scripted.
func ExampleMiddleware() {
	ctx := context.Background()
	task := func(agent, job string) model.Message {
		return model.Assistant("", modeltest.Call("task", map[string]string{"subagent_type": agent, "description": job}))
	}
	lead := modeltest.Script(
		task("researcher", "Find the cause of tides."),
		task("writer", "Tell a child that the Moon's gravity causes tides."),
		model.Assistant("Your explanation is ready."),
	)
	finder := modeltest.Script(model.Assistant("The Moon's gravity causes them."))
	stylist := modeltest.Script(model.Assistant("The Moon tugs at the sea."))

	supervisor, err := react.New(react.Config{
		Model: lead,
		Graph: graph.Config{Name: "supervisor"},
		Middleware: []react.Middleware{subagent.Middleware(
			subagent.New("researcher", "Finds facts.", react.Config{Model: finder}),
			subagent.New("writer", "Writes plain prose.", react.Config{Model: stylist}),
		)},
	})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range supervisor.Stream(ctx, react.Say("Explain tides to a child."), graph.Subgraphs()) {
		if err != nil {
			log.Fatal(err)
		}
		update, ok := event.Data.(stream.Update)
		if !ok {
			continue
		}
		for _, messages := range react.Messages.Updates(update.Writes) {
			for _, message := range messages {
				if message.Role == model.RoleAssistant && message.Text() != "" {
					fmt.Printf("%s: %s\n", event.Graph, message.Text())
				}
			}
		}
	}
	// Output:
	// researcher: The Moon's gravity causes them.
	// writer: The Moon tugs at the sea.
	// supervisor: Your explanation is ready.
}

// Subagents streams what two sub-agents do while they work in parallel. It uses a
// scripted model, so it needs no server; pass ollama.New's result to use a real one.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

type args = map[string]string

// lead gives one file to each of two readers.
var lead = modeltest.Script(
	model.Assistant("",
		modeltest.Call("task", args{"subagent_type": "reader", "description": "/moon.md"}),
		modeltest.Call("task", args{"subagent_type": "reader", "description": "/mars.md"})),
	model.Assistant("Both readers have reported."),
)

// reader reads the file that it was given, and answers with what the tool returned.
var reader = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
	last := req.Messages[len(req.Messages)-1]
	if last.Role == model.RoleUser {
		return model.Assistant("", modeltest.Call("read_file", args{"file_path": last.Text()})), nil
	}
	return model.Assistant("It says: " + last.Text()), nil
})

func main() {
	ctx := context.Background()
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:     lead,
		SubAgents: []deepagent.SubAgent{{Name: "reader", Description: "Reads one file.", Model: reader}},
		Graph:     graph.Config{Name: "lead"},
	})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("(scripted model)")
	input := react.Say("What do my notes say?").And(graph.Update(backend.Put(map[string]string{
		"/moon.md": "The Moon has no air.",
		"/mars.md": "Mars has two moons.",
	})))
	for event, err := range agent.Stream(ctx, input, graph.Subgraphs()) {
		if err != nil {
			log.Fatal(err)
		}
		update, ok := event.Data.(stream.Update)
		if !ok {
			continue
		}
		// Cause is the id of the task call, which tells the two readers apart.
		who := event.Graph
		if len(event.Namespace) > 0 {
			who = fmt.Sprintf("  %s (%s)", event.Graph, event.Cause)
		}
		for _, messages := range react.Messages.Updates(update.Writes) {
			for _, message := range messages {
				show(who, message)
			}
		}
	}
}

func show(who string, message model.Message) {
	for _, call := range message.ToolCalls {
		fmt.Printf("%s calls %s %s\n", who, call.Name, call.Args)
	}
	if message.Role == model.RoleAssistant && message.Text() != "" {
		fmt.Printf("%s: %s\n", who, message.Text())
	}
}

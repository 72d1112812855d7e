package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func Example() {
	ctx := context.Background()
	scripted := modeltest.Script(model.Assistant("About 5 km."))

	notes := memory.Middleware(backend.State(), memory.Config{Paths: []string{"/AGENTS.md", "/team.md"}})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{notes}})
	if err != nil {
		log.Fatal(err)
	}
	files := backend.Put(map[string]string{"/AGENTS.md": "Use metric units. <!-- since May -->"})
	result, err := agent.Invoke(ctx, react.Say("How far is the lake?").And(graph.Update(files)))
	if err != nil {
		log.Fatal(err)
	}
	problems, err := memory.Problems.From(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scripted.Requests()[0].System[0].Text)
	fmt.Println(problems)
	// Output:
	// <agent_memory>
	// /AGENTS.md
	// Use metric units.
	// </agent_memory>
	// These are your notes from earlier work. Follow them, unless the user now says otherwise.
	// [skipped /team.md: it does not exist in the agent's file system]
}

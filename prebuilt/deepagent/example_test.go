package deepagent_test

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
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

func ExampleNew() {
	ctx := context.Background()
	lead := modeltest.Script(
		model.Assistant("", modeltest.Call("task", map[string]string{"subagent_type": "editor", "description": "Mend the spelling in /notes.md."})),
		model.Assistant("The notes are mended."),
	)
	editor := modeltest.Script(
		model.Assistant("", modeltest.Call("edit_file", map[string]string{"file_path": "/notes.md", "old_string": "catt", "new_string": "cat"})),
		model.Assistant("I mended one word."),
	)

	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:      lead,
		Middleware: []react.Middleware{middleware.TodoList()},
		SubAgents:  []deepagent.SubAgent{{Name: "editor", Description: "Mends prose.", Model: editor}},
	})
	if err != nil {
		log.Fatal(err)
	}
	notes := graph.Update(backend.Put(map[string]string{"/notes.md": "Feed the catt."}))
	result, err := agent.Invoke(ctx, react.Say("Tidy my notes.").And(notes))
	if err != nil {
		log.Fatal(err)
	}
	contents, err := backend.Contents(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Answer())
	fmt.Println(contents["/notes.md"])
	// Output:
	// The notes are mended.
	// Feed the cat.
}

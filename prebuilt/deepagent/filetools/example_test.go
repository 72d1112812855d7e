package filetools_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// A scripted model edits a file that is kept in the thread.
func ExampleMiddleware() {
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("edit_file", map[string]string{"file_path": "/notes.md", "old_string": "catt", "new_string": "cat"})),
		model.Assistant("I mended one word."),
	)

	agent, err := react.New(react.Config{
		Model:      scripted,
		Middleware: []react.Middleware{filetools.Middleware(backend.State(), filetools.Config{})},
	})
	if err != nil {
		log.Fatal(err)
	}
	notes := graph.Update(backend.Put(map[string]string{"/notes.md": "Feed the catt."}))
	result, err := agent.Invoke(context.Background(), react.Say("Tidy my notes.").And(notes))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(backend.Contents(result.Values))
	// Output: map[/notes.md:Feed the cat.] <nil>
}

package permission_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func Example() {
	scripted := modeltest.Script(
		model.Assistant("",
			modeltest.Call("grep", map[string]string{"pattern": "KEY"}),
			modeltest.Call("read_file", map[string]string{"file_path": "/app/.env"})),
		model.Assistant("The key is read in main.go."),
	)
	files := backend.State()
	tools := filetools.Middleware(files, filetools.Config{})

	read, write := permission.Read, permission.Write
	rules := permission.Middleware(files,
		permission.Rule{Operations: []permission.Operation{read, write}, Paths: []string{"/**/.env"}, Mode: permission.Deny},
		permission.Rule{Operations: []permission.Operation{write}, Paths: []string{"/drafts/**"}},
		permission.Rule{Operations: []permission.Operation{write}, Paths: []string{"/**"}, Mode: permission.Interrupt},
	)
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{tools, rules}})
	if err != nil {
		log.Fatal(err)
	}

	project := backend.Put(map[string]string{"/app/.env": "KEY=1", "/app/main.go": `os.Getenv("KEY")`})
	result, err := agent.Invoke(context.Background(), react.Say("Where is the key used?").And(graph.Update(project)))
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range result.State.Messages[2:4] {
		fmt.Println(message.Text())
	}
	// Output:
	// /app/main.go
	// Error: permission denied: you may not read /app/.env. Do not try it another way
}

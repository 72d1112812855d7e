package backend_test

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
	"github.com/deepstep-go/deepstep/store"
)

// Files under /memories outlive the thread, and each user has their own.
func ExampleComposite() {
	type userID string
	memories, err := backend.Store(backend.StoreConfig{
		Namespace: func(ctx context.Context) ([]string, error) {
			user, err := graph.RunContextOf[userID](ctx)
			return []string{"memories", string(user)}, err
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	files, err := backend.Composite(backend.CompositeConfig{
		Default: backend.State(),
		Routes:  map[string]backend.Backend{"/memories/": memories},
	})
	if err != nil {
		log.Fatal(err)
	}
	tools := filetools.Middleware(files, filetools.Config{})

	save := func(path string) model.ToolCall {
		return modeltest.Call("write_file", map[string]string{"file_path": path, "content": "tea"})
	}
	scripted := modeltest.Script(
		model.Assistant("", save("/draft.md"), save("/memories/drink.md")),
		model.Assistant("Noted."),
	)
	longTerm := store.NewMemory(store.Config{})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{tools}, Graph: graph.Config{Store: longTerm}})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	for _, user := range []userID{"u1", "u2"} {
		if _, err := agent.Invoke(ctx, react.Say("I like tea."), graph.RunContext(user)); err != nil {
			log.Fatal(err)
		}
	}
	items, err := longTerm.Search(ctx, store.Query{})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range items {
		fmt.Println(item.Namespace, item.Key)
	}
	// Output:
	// [memories u1] /drink.md
	// [memories u2] /drink.md
}

package backend_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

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

	save := func(path string) model.ToolCall {
		return modeltest.Call("write_file", map[string]string{"file_path": path, "content": "tea"})
	}
	scripted := modeltest.Script(
		model.Assistant("", save("/draft.md"), save("/memories/drink.md")),
		model.Assistant("Noted."),
	)
	longTerm := store.NewMemory(store.Config{})
	agent, err := react.New(react.Config{
		Model:      scripted,
		Middleware: []react.Middleware{filetools.Middleware(files, filetools.Config{})},
		Graph:      graph.Config{Store: longTerm},
	})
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

// The files are part of the thread's state, so a node or a tool reaches them by its context.
func ExampleState() {
	files := backend.State()
	g := graph.New[struct{}](backend.Files)
	g.AddNode("report", func(ctx context.Context, _ struct{}) (graph.Command, error) {
		return graph.Command{}, files.Write(ctx, "/report.md", []byte("Done."))
	})
	g.AddEdge(graph.Start, "report")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}

	result, err := app.Invoke(context.Background(), graph.Update(backend.Put(map[string]string{"/job.md": "Report."})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(backend.Contents(result.Values))
	// Output: map[/job.md:Report. /report.md:Done.] <nil>
}

// The directory is the root of the agent's paths.
func ExampleDir() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	files, err := backend.Dir(dir)
	if err != nil {
		log.Panic(err)
	}
	defer files.Close()

	if err := files.Write(context.Background(), "/notes/cat.md", []byte("Feed the cat.")); err != nil {
		log.Panic(err)
	}
	onDisk, err := os.ReadFile(filepath.Join(dir, "notes", "cat.md"))
	fmt.Println(string(onDisk), err)
	// Output: Feed the cat. <nil>
}

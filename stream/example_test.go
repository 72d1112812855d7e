package stream_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/stream"
)

// A node reports its progress while it runs.
func ExampleEmit() {
	type Progress struct{ Done, Total int }

	g := graph.New[struct{}]()
	g.AddNode("import", func(ctx context.Context, _ struct{}) (graph.Command, error) {
		for i := range 2 {
			stream.Emit(ctx, Progress{Done: i + 1, Total: 2})
		}
		return graph.Command{}, nil
	})
	g.AddEdge(graph.Start, "import")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}

	for event, err := range app.Stream(context.Background(), graph.Command{}, graph.Modes(stream.Custom)) {
		if err != nil {
			log.Fatal(err)
		}
		if progress, ok := event.Data.(Progress); ok {
			fmt.Println(event.Node, progress.Done, "of", progress.Total)
		}
	}
	// Output:
	// import 1 of 2
	// import 2 of 2
}

package threads_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// visited returns a saver whose thread "t-1" has counted three runs.
func visited(ctx context.Context) checkpoint.Saver {
	saver := checkpoint.NewMemory()
	visits := state.Reduce("visits", reducers.Sum[int]())
	g := graph.New[struct{}](visits)
	g.AddNode("count", func(context.Context, struct{}) (graph.Command, error) {
		return graph.Update(visits.Write(1)), nil
	})
	g.AddEdge(graph.Start, "count")
	app, err := g.Compile(graph.Config{Checkpointer: saver})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if _, err := app.Invoke(ctx, graph.Command{}, graph.Thread("t-1")); err != nil {
			log.Fatal(err)
		}
	}
	return saver
}

func ExampleInspect() {
	ctx := context.Background()
	saver := visited(ctx)

	view, err := threads.Inspect(ctx, saver, state.Ref{Thread: "t-1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s visits, paused: %t\n", view.Values["visits"], view.Paused)
	// Output: 3 visits, paused: false
}

func ExamplePrune() {
	ctx := context.Background()
	saver := visited(ctx)

	pruned, err := threads.Prune(ctx, saver, "t-1", threads.Keep{Last: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("dropped", pruned.Checkpoints, "checkpoints")
	for view, err := range threads.History(ctx, saver, state.Ref{Thread: "t-1"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("step %d: %s visits\n", view.Metadata.Step, view.Values["visits"])
	}
	// Output:
	// dropped 7 checkpoints
	// step 7: 3 visits
	// step 6: 2 visits
}

// Threads move from one saver to another, which may be of any kind.
func ExampleExport() {
	ctx := context.Background()
	from, to := visited(ctx), checkpoint.NewMemory()

	var archive bytes.Buffer
	if err := threads.Export(ctx, from, &archive); err != nil {
		log.Fatal(err)
	}
	fmt.Println(threads.Import(ctx, to, &archive))
	// Output: [t-1] <nil>
}

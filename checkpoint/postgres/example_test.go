package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// It needs a PostgreSQL server. The count goes up with each run, from whichever machine.
func ExampleOpen() {
	ctx := context.Background()
	db, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"), postgres.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	visits := state.Reduce("visits", reducers.Sum[int]())
	g := graph.New[struct{}](visits)
	g.AddNode("count", func(context.Context, struct{}) (graph.Command, error) {
		return graph.Update(visits.Write(1)), nil
	})
	g.AddEdge(graph.Start, "count")
	app, err := g.Compile(graph.Config{Checkpointer: db})
	if err != nil {
		log.Panic(err)
	}
	result, err := app.Invoke(ctx, graph.Command{}, graph.Thread("t-1"))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(visits.From(result.Values))
}

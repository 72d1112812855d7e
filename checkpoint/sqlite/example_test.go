//go:build cgo

package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// A thread outlives the program that started it. Each call of visit could be another process.
func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	visit := func() {
		db, err := sqlite.Open(filepath.Join(dir, "threads.db"), sqlite.Config{})
		if err != nil {
			log.Panic(err)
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
		result, err := app.Invoke(context.Background(), graph.Command{}, graph.Thread("t-1"))
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(visits.From(result.Values))
	}
	visit()
	visit()
	// Output:
	// 1 <nil>
	// 2 <nil>
}

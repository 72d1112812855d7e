// Fanout counts the words of several texts in parallel. A router sends each text
// to a worker, and reducers gather the results.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// Job is the state as nodes read it.
type Job struct {
	Texts  []string `json:"texts"`
	Counts []int    `json:"counts"`
	Total  int      `json:"total"`
}

// Nodes write through typed channels, so a wrong value does not compile.
var (
	texts  = state.Value[[]string]("texts")
	counts = state.Reduce("counts", reducers.Append[int]())
	total  = state.Reduce("total", reducers.Sum[int]())
)

func main() {
	g := graph.New[Job](texts, counts, total)
	count := graph.AddWorker(g, "count", func(_ context.Context, text string) (graph.Command, error) {
		n := len(strings.Fields(text))
		return graph.Update(counts.Write([]int{n}), total.Write(n)), nil
	})
	g.AddRouter(graph.Start, func(_ context.Context, job Job) (graph.Command, error) {
		return count.Send(job.Texts...), nil
	})
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}

	input := graph.Update(texts.Write([]string{"one", "two words", "and three more"}))
	result, err := app.Invoke(context.Background(), input)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Counts, result.State.Total) // [1 2 3] 6
}

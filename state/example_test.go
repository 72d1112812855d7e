package state_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// A channel without a reducer keeps the last value written, even a zero.
func ExampleValue() {
	type Order struct {
		Open bool `json:"open"`
	}
	open := state.Value[bool]("open")

	g := graph.New[Order](open)
	g.AddNode("close", func(_ context.Context, order Order) (graph.Command, error) {
		fmt.Println("before:", order.Open)
		return graph.Update(open.Write(false)), nil
	})
	g.AddEdge(graph.Start, "close")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Update(open.Write(true)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("after:", result.State.Open)
	// Output:
	// before: true
	// after: false
}

// Parallel nodes may write one channel if it has a reducer.
func ExampleReduce() {
	cost := state.Reduce("cost", reducers.Sum[int]())

	g := graph.New[struct{}](cost)
	for name, price := range map[string]int{"flight": 300, "hotel": 120} {
		g.AddNode(name, func(context.Context, struct{}) (graph.Command, error) {
			return graph.Update(cost.Write(price)), nil
		})
		g.AddEdge(graph.Start, name)
	}
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Command{})
	if err != nil {
		log.Fatal(err)
	}

	// A channel that the state's struct lacks is read through its handle.
	fmt.Println(cost.From(result.Values))
	// Output: 420 <nil>
}

func ExampleMap() {
	before := state.MapOf(map[string]int{"nuts": 120, "bolts": 80})
	after := before.Set("washers", 40).Delete("nuts")

	for item, count := range after.All() {
		fmt.Println(item, count)
	}
	fmt.Println(before.Get("nuts"))
	// Output:
	// bolts 80
	// washers 40
	// 120 true
}

package reducers_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

func ExampleAppend() {
	type Trip struct {
		Stops []string `json:"stops"`
	}
	stops := state.Reduce("stops", reducers.Append[string]())

	g := graph.New[Trip](stops)
	g.AddNode("extend", func(context.Context, Trip) (graph.Command, error) {
		return graph.Update(stops.Write([]string{"Bergen", "Bodø"})), nil
	})
	g.AddEdge(graph.Start, "extend")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Update(stops.Write([]string{"Oslo"})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Stops)
	// Output: [Oslo Bergen Bodø]
}

func ExampleMerge() {
	type Shop struct {
		Stock state.Map[int] `json:"stock"`
	}
	stock := state.Reduce("stock", reducers.Merge[int]())

	g := graph.New[Shop](stock)
	g.AddNode("recount", func(context.Context, Shop) (graph.Command, error) {
		return graph.Update(stock.Write(map[string]int{"nuts": 90})), nil
	})
	g.AddEdge(graph.Start, "recount")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Update(stock.Write(map[string]int{"bolts": 80, "nuts": 120})))
	if err != nil {
		log.Fatal(err)
	}
	for item, count := range result.State.Stock.All() {
		fmt.Println(item, count)
	}
	// Output:
	// bolts 80
	// nuts 90
}

// The channel keeps the highest bid, whichever came last.
func ExampleFunc() {
	type Auction struct {
		Best int `json:"best"`
	}
	best := state.Reduce("best", reducers.Func(func(current, bid int) (int, error) {
		return max(current, bid), nil
	}))

	g := graph.New[Auction](best)
	g.AddNode("bid", func(context.Context, Auction) (graph.Command, error) {
		return graph.Update(best.Write(70), best.Write(60)), nil
	})
	g.AddEdge(graph.Start, "bid")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Update(best.Write(50)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Best)
	// Output: 70
}

// One write removes the oldest message and adds a reply.
func ExampleMessages() {
	type Chat struct {
		Messages []model.Message `json:"messages"`
	}
	messages := state.Reduce("messages", reducers.Messages())

	g := graph.New[Chat](messages)
	g.AddNode("reply", func(_ context.Context, chat Chat) (graph.Command, error) {
		oldest := reducers.RemoveMessage(chat.Messages[0].ID)
		return graph.Update(messages.Write([]model.Message{oldest, model.Assistant("Yes.")})), nil
	})
	g.AddEdge(graph.Start, "reply")
	app, err := g.Compile(graph.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Invoke(context.Background(), graph.Update(messages.Write([]model.Message{model.User("Hello."), model.User("Anyone there?")})))
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range result.State.Messages {
		fmt.Println(message.Role, message.Text())
	}
	// Output:
	// human Anyone there?
	// ai Yes.
}

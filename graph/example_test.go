package graph_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Review is what the nodes of these examples read.
type Review struct {
	Draft string   `json:"draft"`
	Notes []string `json:"notes"`
}

var (
	draft = state.Value[string]("draft")
	notes = state.Reduce("notes", reducers.Append[string]())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A router sends the draft round again until it has been revised twice.
func ExampleNew() {
	g := graph.New[Review](draft, notes)
	g.AddNode("revise", func(_ context.Context, s Review) (graph.Command, error) {
		return graph.Update(draft.Write(s.Draft+".1"), notes.Write([]string{"revised " + s.Draft})), nil
	})
	g.AddEdge(graph.Start, "revise")
	g.AddRouter("revise", func(_ context.Context, s Review) (graph.Command, error) {
		if len(s.Notes) < 2 {
			return graph.Goto("revise"), nil
		}
		return graph.Goto(graph.End), nil
	})
	app := must(g.Compile(graph.Config{}))

	result := must(app.Invoke(context.Background(), graph.Update(draft.Write("v1"))))
	fmt.Printf("%s %q\n", result.State.Draft, result.State.Notes)
	// Output: v1.1.1 ["revised v1" "revised v1.1"]
}

// A worker runs once for each input that is sent to it, all in one step.
func ExampleAddWorker() {
	g := graph.New[Review](draft, notes)
	check := graph.AddWorker(g, "check", func(_ context.Context, word string) (graph.Command, error) {
		return graph.Update(notes.Write([]string{"checked " + word})), nil
	})
	g.AddRouter(graph.Start, func(_ context.Context, s Review) (graph.Command, error) {
		return check.Send(strings.Fields(s.Draft)...), nil
	})
	app := must(g.Compile(graph.Config{}))

	result := must(app.Invoke(context.Background(), graph.Update(draft.Write("tides turn"))))
	fmt.Printf("%q\n", result.State.Notes)
	// Output: ["checked tides" "checked turn"]
}

// The child reads and writes the channels that it shares with its parent.
func ExampleStateGraph_AddSubgraph() {
	child := graph.New[Review](draft, notes)
	child.AddNode("spell", func(_ context.Context, s Review) (graph.Command, error) {
		return graph.Update(notes.Write([]string{"no typos in " + s.Draft})), nil
	})
	child.AddEdge(graph.Start, "spell")

	parent := graph.New[Review](draft, notes)
	parent.AddNode("write", func(context.Context, Review) (graph.Command, error) {
		return graph.Update(draft.Write("v1"), notes.Write([]string{"written"})), nil
	})
	parent.AddSubgraph("proofread", must(child.Compile(graph.Config{})))
	parent.AddEdge(graph.Start, "write")
	parent.AddEdge("write", "proofread")
	app := must(parent.Compile(graph.Config{}))

	fmt.Printf("%q\n", must(app.Invoke(context.Background(), graph.Command{})).State.Notes)
	// Output: ["written" "no typos in v1"]
}

func ExampleApp_Invoke() {
	g := graph.New[Review](draft, notes)
	for _, aspect := range []string{"style", "facts"} {
		g.AddNode(aspect, func(_ context.Context, s Review) (graph.Command, error) {
			return graph.Update(notes.Write([]string{aspect + " of " + s.Draft})), nil
		})
		g.AddEdge(graph.Start, aspect)
	}
	app := must(g.Compile(graph.Config{}))

	// The two nodes run in parallel, and their writes apply in order of name.
	result := must(app.Invoke(context.Background(), graph.Update(draft.Write("v1"))))
	fmt.Printf("%q\n", result.State.Notes)
	// Output: ["facts of v1" "style of v1"]
}

func ExampleApp_Stream() {
	g := graph.New[Review](draft, notes)
	g.AddNode("check", func(ctx context.Context, _ Review) (graph.Command, error) {
		stream.Emit(ctx, "reading")
		return graph.Update(notes.Write([]string{"fine"})), nil
	})
	g.AddEdge(graph.Start, "check")
	app := must(g.Compile(graph.Config{}))

	for event, err := range app.Stream(context.Background(), graph.Command{}, graph.Modes(stream.Custom, stream.Updates)) {
		switch data := must(event, err).Data.(type) {
		case string:
			fmt.Println(event.Node, "is", data)
		case stream.Update:
			fmt.Println(data.Node, "wrote", notes.Updates(data.Writes))
		}
	}
	// Output:
	// check is reading
	// check wrote [[fine]]
}

func ExampleInterrupt() {
	g := graph.New[Review](draft, notes)
	g.AddNode("ask", func(ctx context.Context, s Review) (graph.Command, error) {
		ok, err := graph.Interrupt[bool](ctx, "Publish "+s.Draft+"?")
		if err != nil {
			return graph.Command{}, err
		}
		return graph.Update(notes.Write([]string{fmt.Sprint("approved: ", ok)})), nil
	})
	g.AddEdge(graph.Start, "ask")
	app := must(g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()}))

	ctx := context.Background()
	paused := must(app.Invoke(ctx, graph.Update(draft.Write("v1")), graph.Thread("t-1")))
	fmt.Println(string(paused.Interrupts[0].Value))
	fmt.Println(must(app.Resume(ctx, "t-1", graph.Answer(true))).State.Notes)
	// Output:
	// "Publish v1?"
	// [approved: true]
}

func ExampleEffect() {
	g := graph.New[Review](draft, notes)
	g.AddNode("ask", func(ctx context.Context, _ Review) (graph.Command, error) {
		// The node runs twice, but the ticket is opened once.
		ticket, err := graph.Effect(ctx, "open ticket", func(context.Context, graph.Attempt) (string, error) {
			fmt.Println("opening a ticket")
			return "T-7", nil
		})
		if err != nil {
			return graph.Command{}, err
		}
		verdict, err := graph.Interrupt[string](ctx, ticket)
		return graph.Update(notes.Write([]string{ticket, verdict})), err
	})
	g.AddEdge(graph.Start, "ask")
	app := must(g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()}))

	ctx := context.Background()
	must(app.Invoke(ctx, graph.Command{}, graph.Thread("t-1")))
	fmt.Println(must(app.Resume(ctx, "t-1", graph.Answer("closed"))).State.Notes)
	// Output:
	// opening a ticket
	// [T-7 closed]
}

func ExampleApp_History() {
	g := graph.New[Review](draft, notes)
	g.AddNode("revise", func(_ context.Context, s Review) (graph.Command, error) {
		return graph.Update(draft.Write(s.Draft + ".1")), nil
	})
	g.AddEdge(graph.Start, "revise")
	app := must(g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()}))

	ctx := context.Background()
	must(app.Invoke(ctx, graph.Update(draft.Write("v1")), graph.Thread("t-1")))
	var before state.Ref
	for snapshot, err := range app.History(ctx, "t-1", graph.Limit(2)) {
		before = must(snapshot, err).Ref
		fmt.Println(snapshot.Metadata.Step, snapshot.State.Draft, snapshot.Next)
	}

	// An update at an old checkpoint starts a branch.
	must(app.UpdateState(ctx, "t-1", graph.Update(draft.Write("v2")), graph.At(before)))
	fmt.Println(must(app.Resume(ctx, "t-1")).State.Draft)
	// Output:
	// 1 v1.1 []
	// 0 v1 [revise]
	// v2.1
}

func ExampleNewWorkflow() {
	addSquares := func(ctx context.Context, numbers []int, total int) (int, error) {
		var squares []*graph.Future[int]
		for _, n := range numbers {
			squares = append(squares, graph.Go(ctx, "square", func(context.Context, graph.Attempt) (int, error) {
				return n * n, nil
			}))
		}
		for _, square := range squares {
			n, err := square.Wait()
			if err != nil {
				return 0, err
			}
			total += n
		}
		return total, nil
	}
	flow := must(graph.NewWorkflow("add squares", addSquares, graph.Config{Checkpointer: checkpoint.NewMemory()}))

	for _, numbers := range [][]int{{1, 2}, {3}} {
		fmt.Println(must(flow.Invoke(context.Background(), flow.Input(numbers), graph.Thread("t-1"))).State.Output)
	}
	// Output:
	// 5
	// 14
}

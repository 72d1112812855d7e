// Resume pauses a thread for a person's decision, exits, and goes on in another
// process:
//
//	go run ./examples/resume -db review.db -thread t-1 -draft "Version 1 is out"
//	go run ./examples/resume -db review.db -thread t-1 -approve=true
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// Review is the state as nodes read it.
type Review struct {
	Draft    string `json:"draft"`
	Approved bool   `json:"approved"`
}

var (
	draft    = state.Value[string]("draft")
	approved = state.Value[bool]("approved")
)

func ask(ctx context.Context, r Review) (graph.Command, error) {
	ok, err := graph.Interrupt[bool](ctx, "Publish '"+r.Draft+"'?")
	if err != nil {
		return graph.Command{}, err
	}
	if !ok {
		return graph.Update(approved.Write(false)), nil
	}
	return graph.Update(approved.Write(true)).Goto("publish"), nil
}

// publish acts on the world, so it does that in an effect, which a resume does not repeat.
func publish(ctx context.Context, r Review) (graph.Command, error) {
	_, err := graph.Effect(ctx, "post", func(_ context.Context, try graph.Attempt) (int, error) {
		if try.Uncertain { // a service that takes try.Key could tell for itself
			fmt.Println("an earlier try was cut short, and may have published this")
		}
		return fmt.Println("published:", r.Draft)
	})
	return graph.Command{}, err
}

func build(saver checkpoint.Saver) (*graph.App[Review], error) {
	g := graph.New[Review](draft, approved)
	g.AddNode("ask", ask, graph.GoesTo("publish"))
	g.AddNode("publish", publish)
	g.AddEdge(graph.Start, "ask")
	return g.Compile(graph.Config{Checkpointer: saver})
}

func run(ctx context.Context, path, thread, text string, approve bool) error {
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	app, err := build(db)
	if err != nil {
		return err
	}

	var result graph.Result[Review]
	if text != "" {
		result, err = app.Invoke(ctx, graph.Update(draft.Write(text)), graph.Thread(thread))
	} else {
		result, err = app.Resume(ctx, thread, graph.Answer(approve))
	}
	if err != nil {
		return err
	}
	if result.Paused {
		fmt.Printf("paused: %s\n", result.Interrupts[0].Value)
	} else {
		fmt.Println("approved:", result.State.Approved)
	}
	return nil
}

func main() {
	path := flag.String("db", "review.db", "the SQLite file")
	thread := flag.String("thread", "t-1", "the thread's id")
	text := flag.String("draft", "", "start a review of this text")
	approve := flag.Bool("approve", false, "the answer to the paused review")
	flag.Parse()
	if err := run(context.Background(), *path, *thread, *text, *approve); err != nil {
		log.Fatal(err)
	}
}

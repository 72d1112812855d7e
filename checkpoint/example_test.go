package checkpoint_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// Each thread keeps its own state from one run to the next.
func ExampleNewMemory() {
	visits := state.Reduce("visits", reducers.Sum[int]())
	g := graph.New[struct{}](visits)
	g.AddNode("count", func(context.Context, struct{}) (graph.Command, error) {
		return graph.Update(visits.Write(1)), nil
	})
	g.AddEdge(graph.Start, "count")
	app, err := g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	if err != nil {
		log.Fatal(err)
	}

	for _, thread := range []string{"ada", "ada", "bob"} {
		result, err := app.Invoke(context.Background(), graph.Command{}, graph.Thread(thread))
		if err != nil {
			log.Fatal(err)
		}
		count, err := visits.From(result.Values)
		fmt.Println(thread, count, err)
	}
	// Output:
	// ada 1 <nil>
	// ada 2 <nil>
	// bob 1 <nil>
}

func ExampleEncrypt() {
	ctx, plain := context.Background(), checkpoint.NewMemory()
	key := make([]byte, checkpoint.KeySize)
	rand.Read(key) // A real program keeps its key: the threads cannot be read without it.
	encrypted, err := checkpoint.Encrypt(plain, key)
	if err != nil {
		log.Fatal(err)
	}

	scripted := modeltest.Script(model.Assistant("It is safe with me."))
	agent, err := react.New(react.Config{Model: scripted, Graph: graph.Config{Checkpointer: encrypted}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Invoke(ctx, react.Say("Here is a secret."), graph.Thread("t-1")); err != nil {
		log.Fatal(err)
	}

	_, err = threads.Inspect(ctx, encrypted, state.Ref{Thread: "t-1"})
	fmt.Println("opens with the key:", err == nil)
	_, err = threads.Inspect(ctx, plain, state.Ref{Thread: "t-1"})
	fmt.Println("refused without it:", errors.Is(err, checkpoint.ErrMissingKey))
	// Output:
	// opens with the key: true
	// refused without it: true
}

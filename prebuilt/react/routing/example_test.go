package routing_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
)

// All three models are scripted.
func Example() {
	ctx := context.Background()
	small := modeltest.Script(model.Assistant("The small model answers."))
	large := modeltest.Script(model.Assistant("The large model answers."))
	remote := modeltest.Script(model.Assistant("The remote model answers."))

	router, err := routing.New(routing.Config{
		Small: small, Large: large, Remote: remote,
		Choose: func(_ context.Context, req model.Request) routing.Tier {
			if strings.HasPrefix(req.Messages[0].Text(), "Prove") {
				return routing.Remote
			}
			return routing.Large
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	agent, err := react.New(react.Config{Model: router, Graph: graph.Config{Checkpointer: checkpoint.NewMemory()}})
	if err != nil {
		log.Fatal(err)
	}
	ask := func(thread, text string) {
		result, err := agent.Invoke(ctx, react.Say(text), graph.Thread(thread))
		var request react.ApprovalRequest
		if err == nil && len(result.Interrupts) > 0 && result.Interrupts[0].Decode(&request) == nil {
			fmt.Println(string(request.Actions[0].Args))
			result, err = agent.Resume(ctx, thread, graph.Answer(react.Decide(react.Approve())))
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.State.Answer())
	}

	ask("t1", "Hello.")
	ask("t2", "Prove it.")
	// A game has started.
	if err := router.SetPressure(routing.Pressure{Small: true, MaxConcurrency: 1, Window: 4096}); err != nil {
		log.Fatal(err)
	}
	ask("t3", "Hello.")
	// Output:
	// The large model answers.
	// {"model":"scripted:script","messages":[{"type":"human","content":[{"type":"text","text":"Prove it."}]}]}
	// The remote model answers.
	// The small model answers.
}

package budget_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/tool"
)

// A run on a scripted model reaches its limit, and goes on under a higher one.
func Example() {
	ctx, saver := context.Background(), checkpoint.NewMemory()
	clock := tool.New("clock", "Tells the time.", func(context.Context, struct{}) (string, error) { return "noon", nil })
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("clock", nil)), model.Assistant("It is noon."))

	agent, err := react.New(react.Config{
		Model: scripted, Tools: []*tool.Tool{clock}, Graph: graph.Config{Checkpointer: saver},
		Middleware: []react.Middleware{budget.Limits{Tokens: 50_000, ModelCalls: 1, Time: 5 * time.Minute}},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("Time?"), graph.Thread("t"))
	if exceeded, ok := errors.AsType[*budget.ExceededError](err); ok {
		fmt.Println("out of", exceeded.Resource)
		result, err = agent.Resume(budget.Raise(ctx, budget.Limits{ModelCalls: 10}), "t")
	}
	if err != nil {
		log.Fatal(err)
	}
	spent, err := budget.Spent(ctx, saver, "t")
	fmt.Println(result.State.Answer(), spent.ModelCalls, spent.ToolCalls, err)
	// Output:
	// out of model calls
	// It is noon. 2 1 <nil>
}

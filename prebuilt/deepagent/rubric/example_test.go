package rubric_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func Example() {
	ctx := context.Background()
	writer := modeltest.Script(model.Assistant("It is 330 tall."), model.Assistant("It is 330 m tall."))
	grader := scriptedGrader(gap, pass)

	agent, err := react.New(react.Config{
		Model:      writer,
		Middleware: []react.Middleware{rubric.Middleware(rubric.Config{Model: grader})},
	})
	if err != nil {
		log.Fatal(err)
	}
	demand := graph.Update(rubric.Rubric.Write("Every figure has a unit."))
	result, err := agent.Invoke(ctx, react.Say("How tall is the Eiffel Tower?").And(demand))
	if err != nil {
		log.Fatal(err)
	}
	evaluation, err := rubric.Latest.From(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Answer(), evaluation.Result, evaluation.Iteration)
	// Output: It is 330 m tall. satisfied 2
}

package rubric_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// The grader sends the writer back once. Both models are scripted.
func Example() {
	ctx := context.Background()
	writer := modeltest.Script(model.Assistant("It is 330 tall."), model.Assistant("It is 330 m tall."))
	grader := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		units, result := rubric.Criterion{Name: "units", Gap: "330 of what?"}, rubric.NeedsRevision
		if strings.Contains(req.Messages[0].Text(), "330 m") {
			units, result = rubric.Criterion{Name: "units", Passed: true}, rubric.Satisfied
		}
		verdict := map[string]any{"criteria": []rubric.Criterion{units}, "explanation": "Checked.", "result": result}
		return model.Assistant("", modeltest.Call("verdict", verdict)), nil
	})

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

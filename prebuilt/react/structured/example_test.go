package structured_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
)

func ExampleFor() {
	type Forecast struct {
		City    string `json:"city"`
		Celsius int    `json:"celsius" jsonschema:"The temperature at noon."`
	}
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("Forecast", Forecast{"Oslo", 4})))

	output := structured.For[Forecast](structured.Config{})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{output}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("How cold is Oslo?"))
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := output.From(result.Values)
	fmt.Println(forecast.Celsius, err)
	// Output: 4 <nil>
}

func ExampleOneOf() {
	type Refund struct {
		Cents int `json:"cents"`
	}
	type Outcome struct {
		Refund   *Refund `json:"refund" jsonschema:"Pay the customer back."`
		Question *string `json:"question" jsonschema:"Ask the customer for more."`
	}
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("refund", Refund{950})))

	output := structured.OneOf[Outcome](structured.Config{})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{output}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("My mug came broken."))
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := output.From(result.Values)
	fmt.Println(outcome.Refund.Cents, outcome.Question, err)
	// Output: 950 <nil> <nil>
}

package react_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

type weatherArgs struct {
	City string `json:"city" jsonschema:"The name of a city."`
}

func ExampleNew() {
	ctx := context.Background()
	weather := tool.New("weather", "Get the weather in a city.", func(_ context.Context, args weatherArgs) (string, error) {
		return "Rain in " + args.City, nil
	})
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("weather", weatherArgs{City: "Oslo"})),
		model.Assistant("Take an umbrella."),
	)

	agent, err := react.New(react.Config{Model: scripted, Tools: []*tool.Tool{weather}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("What should I pack for Oslo?"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages[2].Text())
	fmt.Println(result.State.Answer())
	// Output:
	// Rain in Oslo
	// Take an umbrella.
}

func ExampleApproval() {
	ctx := context.Background()
	type mailArgs struct {
		To string `json:"to"`
	}
	mail := tool.New("mail", "Send the report.", func(_ context.Context, args mailArgs) (string, error) {
		fmt.Println("mailing", args.To)
		return "sent", nil
	})
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("mail", mailArgs{To: "ada"})), model.Assistant("It is sent."))

	agent, err := react.New(react.Config{
		Model:       scripted,
		Tools:       []*tool.Tool{mail},
		InterruptOn: map[string]react.Approval{"mail": {}},
		Graph:       graph.Config{Checkpointer: checkpoint.NewMemory()},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("Mail Ada the report."), graph.Thread("t-1"))
	if err != nil {
		log.Fatal(err)
	}

	var request react.ApprovalRequest
	if err := result.Interrupts[0].Decode(&request); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("allow %s %s?\n", request.Actions[0].Name, request.Actions[0].Args)

	result, err = agent.Resume(ctx, "t-1", graph.Answer(react.Decide(react.Approve())))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Answer())
	// Output:
	// allow mail {"to":"ada"}?
	// mailing ada
	// It is sent.
}

var turns = state.Value[int]("turns", state.Private)

// budget ends a thread's runs once it has had so many turns.
type budget int

func (budget) Name() string              { return "budget" }
func (budget) Channels() []state.Channel { return []state.Channel{turns} }
func (budget) Jumps() []string           { return []string{graph.End} }

func (b budget) BeforeModel(ctx context.Context, _ react.State) (graph.Command, error) {
	used, err := turns.Read(ctx)
	if used >= int(b) {
		notice := []model.Message{model.Assistant("Out of turns.")}
		return graph.Update(react.Messages.Write(notice)).Goto(graph.End), err
	}
	return graph.Update(turns.Write(used + 1)), err
}

// A middleware of your own stops a scripted model that would search for ever.
func ExampleMiddleware() {
	restless := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Assistant("", modeltest.Call("search", nil)), nil
	})
	agent, err := react.New(react.Config{Model: restless, Middleware: []react.Middleware{budget(3)}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("Find it."))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(restless.Calls(), result.State.Answer())
	// Output: 3 Out of turns.
}

// Command routing answers each request in the cheapest way that is sure of its answer:
// fixed code, a direct reply, retrieval or the full agent. Its models are scripted,
// unless -small and -large name real ones.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/provider"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

var (
	smallName = flag.String("small", "", "the small model, such as ollama:qwen3:1.7b")
	largeName = flag.String("large", "", "the large model")
	approve   = flag.Bool("approve", false, "approve the refunds that the agent asks for")
)

var samples = []string{
	"Where is order 17?",
	"Hello!",
	"How long is the warranty?",
	"Is shipping free?",
	"Where is order 99?",
	"My lamp came broken. Refund order 17.",
}

func main() {
	flag.Parse()
	if err := run(context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, requests []string) error {
	small, err := open("small", *smallName, scriptedSmall)
	if err != nil {
		return err
	}
	large, err := open("large", *largeName, scriptedLarge)
	if err != nil {
		return err
	}
	app, err := build(ctx, small, large)
	if err != nil {
		return err
	}
	if len(requests) == 0 {
		requests = samples
	}
	for i, request := range requests {
		fmt.Println(request)
		thread := fmt.Sprint("request-", i)
		result, err := app.Invoke(ctx, react.Say(request), graph.Thread(thread))
		for err == nil && len(result.Interrupts) > 0 {
			var answers []graph.Option
			if answers, err = review(result); err == nil {
				result, err = app.Resume(ctx, thread, answers...)
			}
		}
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %q\n", strings.Join(result.State.Tried, " > "), react.State{Messages: result.State.Messages}.Answer())
	}
	return nil
}

func open(size, name string, scripted model.Model) (model.Model, error) {
	if name == "" {
		fmt.Printf("(the %s model is scripted)\n", size)
		return scripted, nil
	}
	return provider.Open(name, provider.Config{})
}

// review stands where a person would decide.
func review(result graph.Result[desk]) (answers []graph.Option, _ error) {
	decision := react.Reject("Refunds are not approved today.")
	if *approve {
		decision = react.Approve()
	}
	for _, interrupt := range result.Interrupts {
		var request react.ApprovalRequest
		if err := interrupt.Decode(&request); err != nil {
			return nil, err
		}
		var decisions []react.Decision
		for _, action := range request.Actions {
			fmt.Printf("  paused for %s %s: %s\n", action.Name, action.Args, decision.Type)
			decisions = append(decisions, decision)
		}
		answers = append(answers, graph.AnswerTo(interrupt.ID, react.Decide(decisions...)))
	}
	return answers, nil
}

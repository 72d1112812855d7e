package deepagent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/store"
)

// Two versions of an agent on a scripted model are compared.
func ExampleDescribe() {
	ctx, registry := context.Background(), store.NewMemory(store.Config{})
	describe := func(version, prompt string) *definition.Document {
		agent, err := deepagent.New(ctx, deepagent.Config{Model: modeltest.Script(), Version: version, SystemPrompt: prompt})
		if err != nil {
			log.Fatal(err)
		}
		document, err := deepagent.Describe(ctx, agent)
		if err != nil {
			log.Fatal(err)
		}
		return document
	}

	first := describe("1", "You answer questions about orders.")
	if err := definition.Register(ctx, registry, first); err != nil {
		log.Fatal(err)
	}
	registered, err := definition.Lookup(ctx, registry, first.Digest())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(definition.Diff(registered, describe("2", "You refund orders.")))
	// Output: [/prompt /subagents/general-purpose/version /version]
}

func ExampleConfig_sealed() {
	ctx, scripted := context.Background(), modeltest.Script(model.Assistant("Hello."))
	config := deepagent.Config{Model: scripted, Sealed: true}
	config.Graph.Name = "desk"
	agent, err := deepagent.New(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Invoke(ctx, react.Say("Hello.")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scripted.Requests()[0].Headers[definition.HeaderAgent])
	// Output: desk
}

package definition_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/store"
)

// Package deepagent makes the document of a real agent. These two are written out.
func ExampleDiff() {
	before, err := definition.New(definition.Agent{Name: "desk", Version: "1", Prompt: "Answer questions."}, nil)
	if err != nil {
		log.Fatal(err)
	}
	after, err := definition.New(definition.Agent{Name: "desk", Version: "2", Prompt: "Refund orders."}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(before.Digest() == after.Digest(), definition.Diff(before, after))
	// Output: false [/prompt /version]
}

// A digest, such as one in a request's header, leads back to its document.
func ExampleRegister() {
	ctx, registry := context.Background(), store.NewMemory(store.Config{})
	document, err := definition.New(definition.Agent{Name: "desk", Prompt: "Answer questions."}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := definition.Register(ctx, registry, document); err != nil {
		log.Fatal(err)
	}

	found, err := definition.Lookup(ctx, registry, document.Digest())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Agent().Name, found.Agent().Prompt)
	// Output: desk Answer questions.
}

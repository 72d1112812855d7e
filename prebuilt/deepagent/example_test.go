package deepagent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
)

// A lead hands a job to an editor, which shares its files. Both models are scripted.
func ExampleNew() {
	ctx := context.Background()
	lead := modeltest.Script(
		model.Assistant("", modeltest.Call("task", map[string]string{"subagent_type": "editor", "description": "Mend the spelling in /notes.md."})),
		model.Assistant("The notes are mended."),
	)
	editor := modeltest.Script(
		model.Assistant("", modeltest.Call("edit_file", map[string]string{"file_path": "/notes.md", "old_string": "catt", "new_string": "cat"})),
		model.Assistant("I mended one word."),
	)

	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:      lead,
		Middleware: []react.Middleware{middleware.TodoList()},
		SubAgents:  []deepagent.SubAgent{{Name: "editor", Description: "Mends prose.", Model: editor}},
	})
	if err != nil {
		log.Fatal(err)
	}
	notes := graph.Update(backend.Put(map[string]string{"/notes.md": "Feed the catt."}))
	result, err := agent.Invoke(ctx, react.Say("Tidy my notes.").And(notes))
	if err != nil {
		log.Fatal(err)
	}
	contents, err := backend.Contents(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Answer())
	fmt.Println(contents["/notes.md"])
	// Output:
	// The notes are mended.
	// Feed the cat.
}

// A fork sees the conversation so far, and answers in a schema. Both models are scripted.
func ExampleSubAgent() {
	type verdict struct {
		Sound bool `json:"sound"`
	}
	ctx := context.Background()
	lead := modeltest.Script(
		model.Assistant("", modeltest.Call("task", map[string]string{"subagent_type": "critic", "description": "Judge the plan."})),
		model.Assistant("The critic has doubts."),
	)
	critic := modeltest.Script(model.Assistant("", modeltest.Call("verdict", verdict{Sound: false})))

	agent, err := deepagent.New(ctx, deepagent.Config{
		Model: lead,
		SubAgents: []deepagent.SubAgent{{
			Name:        "critic",
			Description: "Judges what has been said so far.",
			Fork:        true,
			Model:       critic,
			Middleware:  []react.Middleware{structured.For[verdict](structured.Config{})},
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("My plan is to ship on Friday."))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The critic saw:", critic.Requests()[0].Messages[0].Text())
	fmt.Println("It answered:", result.State.Messages[2].Text())
	// Output:
	// The critic saw: My plan is to ship on Friday.
	// It answered: {"sound":false}
}

func ExampleConfig_profiles() {
	ctx := context.Background()
	scripted := modeltest.Script(model.Assistant("Hello."))

	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:        scripted,
		SystemPrompt: "You tidy notes.",
		Profiles: []profile.Profile{
			{Key: "scripted", PromptSuffix: new("Be brief."), ExcludedTools: []string{"delete", "task"}},
			{Key: "ollama:qwen3:8b", Optional: true, PromptSuffix: new("Make one call at a time.")},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Invoke(ctx, react.Say("Hello.")); err != nil {
		log.Fatal(err)
	}
	request := scripted.Requests()[0]
	fmt.Printf("%q, with %d tools\n", request.System[0].Text, len(request.Tools))
	// Output: "You tidy notes.\n\nBe brief.", with 6 tools
}

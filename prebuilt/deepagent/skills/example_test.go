package skills_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func Example() {
	ctx := context.Background()
	const skill = `---
name: refunds
description: Use when a customer wants money back.
metadata:
  include_tools: refund
---
Check the order first, then call refund.`
	refund := tool.New("refund", "Refund the order.", func(context.Context, struct{}) (string, error) { return "Refunded.", nil })
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("read_file", map[string]string{"file_path": "/skills/refunds/SKILL.md"})),
		model.Assistant("", modeltest.Call("refund", nil)),
		model.Assistant("Your money is on its way."),
	)

	library := skills.Middleware(backend.State(), skills.Config{Sources: []string{"/skills"}, Tools: []*tool.Tool{refund}})
	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{library}})
	if err != nil {
		log.Fatal(err)
	}
	files := backend.Put(map[string]string{"/skills/refunds/SKILL.md": skill, "/skills/draft/notes.txt": "Soon."})
	result, err := agent.Invoke(ctx, react.Say("I want my money back.").And(graph.Update(files)))
	if err != nil {
		log.Fatal(err)
	}
	problems, err := skills.Problems.From(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages[4].Text(), result.State.Answer())
	fmt.Println(problems)
	// Output:
	// Refunded. Your money is on its way.
	// [skipped /skills/draft: it has no SKILL.md: add one, or if it groups skills, make it a source]
}

package main

import (
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	reportPath = "/report.md"

	leadPrompt = `You lead a piece of research. You cannot search; the researcher can.
1. Call write_todos, with one item for each part of the question.
2. For each part, call task to give it to the researcher, who sees only your description.
3. Call write_file to save all the answers and their sources as ` + reportPath + `.
4. Mark the items completed, and say that the report is ready.`

	researcherPrompt = "You research one question. Search for it, and prefer the newest source. " +
		"Answer in at most three sentences, and name the source."
)

// deep plans, delegates and writes a report. The search results stay in the researchers'
// conversations, and the lead sees only their answers.
func deep(ctx context.Context, l *lab) error { return researchDeeply(ctx, l, allParts) }

func researchDeeply(ctx context.Context, l *lab, parts int) error {
	m, err := l.connect(ctx)
	if err != nil {
		return err
	}
	search, question, err := l.research(parts)
	if err != nil {
		return err
	}
	var lead, researchers meter
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:        m,
		SystemPrompt: leadPrompt,
		Middleware:   []react.Middleware{middleware.TodoList(), &lead},
		SubAgents: []deepagent.SubAgent{{
			Name:           "researcher",
			Description:    "Searches for the answer to one question.",
			SystemPrompt:   researcherPrompt,
			Tools:          []*tool.Tool{search},
			Middleware:     []react.Middleware{&researchers},
			RecursionLimit: 20,
		}},
		NoGeneralPurpose: true,
		Graph:            graph.Config{Name: "lead", Checkpointer: checkpoint.NewMemory(), RecursionLimit: stepLimit},
	})
	if err != nil {
		return err
	}

	report, err := l.watch(agent).runFor(ctx, reportPath, react.Say(question))
	if err == nil {
		l.say("\n== %s ==\n%s", reportPath, report)
	}
	if lead.calls > 0 {
		l.say("\n== Context ==\nlead:        %s\nresearchers: %s", lead.summary(l.window), researchers.summary(l.window))
	}
	if err == nil && researchers.calls == 0 {
		l.say("The lead never delegated, so its report rests on no search: %s.", betterModel)
	}
	return err
}

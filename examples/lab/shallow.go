package main

import (
	"context"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const shallowPrompt = "You are a researcher. Search once for each part of the question. " +
	"Then answer every part from what you found, and name the sources."

// shallow is a plain ReAct loop. Every search result stays in its one conversation, and
// is sent again with each later turn.
func shallow(ctx context.Context, l *lab) error {
	m, err := l.connect(ctx)
	if err != nil {
		return err
	}
	search, question, err := l.research(allParts)
	if err != nil {
		return err
	}
	var prompts meter
	agent, err := react.New(react.Config{
		Model:        m,
		SystemPrompt: shallowPrompt,
		Tools:        []*tool.Tool{search},
		Middleware:   []react.Middleware{&prompts},
		Graph:        graph.Config{Name: "researcher", RecursionLimit: stepLimit},
	})
	if err != nil {
		return err
	}

	timeline := l.watch(agent)
	if err = timeline.run(ctx, react.Say(question)); err == nil {
		l.say("\n== Answer ==\n%s", timeline.answer)
	}
	if prompts.calls > 0 { // also after an overflow, which is this lab's lesson
		l.say("\n== Context ==\nresearcher: %s", prompts.summary(l.window))
	}
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

// warden is a middleware that times tools and refuses delete.
type warden struct{}

func (warden) Name() string { return "Warden" }

// GuardToolCall stands inside all other middleware, so none can slip a call past it.
func (warden) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	if call.Name == "delete" {
		// The error becomes the call's result, so the model can go on.
		return model.Message{}, errors.New("deleting is not allowed here: leave the file, and say so in your notes")
	}
	began := time.Now()
	result, err := next(ctx, call)
	stream.Emit(ctx, timing{call.Name, time.Since(began)})
	return result, err
}

// timing is an event of our own, which the timeline prints.
type timing struct {
	tool string
	took time.Duration
}

func (t timing) String() string {
	return fmt.Sprintf("%s took %s", t.tool, t.took.Round(time.Microsecond))
}

const (
	notesPath = "/notes.md"

	tidyJob = "List /service. Delete each .log file in it. Then save what happened to each as " + notesPath + "."
)

// advanced tunes the harness with a profile, which applies to every agent on the model.
func advanced(ctx context.Context, l *lab) error {
	m, err := l.connect(ctx)
	if err != nil {
		return err
	}
	tuned := profile.Profile{
		Key:              l.backend + ":" + l.model,
		PromptSuffix:     new("Make one tool call at a time. If a call is refused, do not look for another way."),
		ToolDescriptions: map[string]string{"ls": "List a folder. Do this before you touch its files."},
		ExcludedTools:    []string{"edit_file"},
		// In Config.Middleware the warden would not reach sub-agents, and one could delete.
		Middleware: []react.Middleware{warden{}},
	}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:        m,
		SystemPrompt: "You keep folders tidy.",
		Profiles:     []profile.Profile{tuned},
		Graph:        graph.Config{Name: "janitor", Checkpointer: checkpoint.NewMemory(), RecursionLimit: stepLimit},
	})
	if err != nil {
		return err
	}

	l.say("Profile: %s, which hides %s, rewords ls, and adds the warden and a line of prompt.", tuned.Key, tuned.ExcludedTools[0])
	l.say("\n== Job ==\n%s", tidyJob)
	timeline := l.watch(agent)
	notes, err := timeline.runFor(ctx, notesPath, react.Say(tidyJob).And(graph.Update(backend.Put(service))))
	if err != nil {
		return err
	}
	files, err := backend.Contents(timeline.values)
	l.say("\n== %s ==\n%s\n\n== Files left ==", notesPath, notes)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		l.say("%s", path)
	}
	return err
}

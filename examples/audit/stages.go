package main

import (
	"context"
	"fmt"
	"os"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

const thread = "audit"

func runStage(ctx context.Context, stage string) error {
	run, ok := map[string]func(context.Context, *react.Agent, *progress.Text) error{"start": start, "resume": resume}[stage]
	if !ok || *dbPath == "" {
		return fmt.Errorf("-stage %q: it must be start or resume, and needs -db", stage)
	}
	db, err := sqlite.Open(*dbPath, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	agent, err := newAgent(ctx, *modelName, db)
	if err != nil {
		return err
	}
	return run(ctx, agent, progress.NewText(os.Stdout))
}

// start runs the audit until the agent asks to write.
func start(ctx context.Context, agent *react.Agent, out *progress.Text) error {
	files, err := loadProject()
	if err != nil {
		return err
	}
	out.Print("\n== Process %d starts the audit of %d files ==\n", os.Getpid(), len(files))
	input := react.Say(job).And(graph.Update(backend.Put(files)))
	if err := out.Follow(agent.Stream(ctx, input, progress.Options(graph.Thread(thread))...)); err != nil {
		return err
	}
	snapshot, err := agent.State(ctx, thread)
	if err != nil {
		return err
	}
	if !snapshot.Paused {
		return fmt.Errorf("%s finished without ever asking to write %s, so there is no pause and no report: try a model that is better with tools", *modelName, reportPath)
	}
	out.Print("\nThe agent has paused for approval. The thread is in SQLite, and this process exits.")
	return nil
}

// resume approves what waits, lets the agent finish, and prints its report.
func resume(ctx context.Context, agent *react.Agent, out *progress.Text) error {
	out.Print("\n== Process %d resumes the thread from SQLite ==", os.Getpid())
	snapshot, err := agent.State(ctx, thread)
	// A real model may ask more than once, and may never stop.
	for round := 0; err == nil && snapshot.Paused && round < 10; round++ {
		answers, refused := approveAll(snapshot.Interrupts, out)
		if refused != nil {
			return refused
		}
		if err := out.Follow(agent.StreamResume(ctx, thread, progress.Options(answers...)...)); err != nil {
			return err
		}
		snapshot, err = agent.State(ctx, thread)
	}
	if err != nil {
		return err
	}
	if snapshot.Paused {
		out.Print("\nThe model keeps asking to write, so the demo stops here.")
	}
	files, err := backend.Contents(snapshot.Values)
	if err != nil {
		return err
	}
	report, ok := files[reportPath]
	if !ok {
		return fmt.Errorf("%s never wrote %s: try a model that is better with tools", *modelName, reportPath)
	}
	out.Print("\n== %s ==\n\n%s", reportPath, report)
	return nil
}

func approveAll(interrupts []stream.Interrupt, out *progress.Text) (answers []graph.Option, _ error) {
	for _, interrupt := range interrupts {
		var request react.ApprovalRequest
		if err := interrupt.Decode(&request); err != nil {
			return nil, err
		}
		var decisions []react.Decision
		for _, action := range request.Actions {
			out.Request("The agent", action.Action, progress.Change{})
			out.Print("The demo approves it.\n")
			decisions = append(decisions, react.Approve())
		}
		answers = append(answers, graph.AnswerTo(interrupt.ID, react.Decide(decisions...)))
	}
	return answers, nil
}

// Starter is a deep agent on Ollama, to copy into a module of your own. Its files are in
// ./workspace, and it pauses before it changes one.
//
//	agent THREAD PROMPT   # gives it a job
//	agent THREAD          # approves the calls that wait
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 && len(args) != 2 {
		return errors.New("give a thread and a prompt, or only a thread to approve what waits in it")
	}
	db, err := sqlite.Open("agent.db", sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	agent, err := newAgent(ctx, db)
	if err != nil {
		return err
	}

	thread := args[0]
	if len(args) == 2 {
		_, err = agent.Invoke(ctx, react.Say(args[1]), graph.Thread(thread))
	} else {
		err = approve(ctx, agent, thread)
	}
	if err != nil {
		return err
	}
	return report(ctx, agent, thread)
}

func newAgent(ctx context.Context, saver checkpoint.Saver) (*react.Agent, error) {
	model, err := ollama.New("qwen3:8b", ollama.Config{})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll("workspace", 0o700); err != nil {
		return nil, err
	}
	files, err := backend.Dir("workspace")
	if err != nil {
		return nil, err
	}
	return deepagent.New(ctx, deepagent.Config{
		Model:       model,
		Backend:     files,
		InterruptOn: map[string]react.Approval{"write_file": {}, "edit_file": {}, "delete": {}},
		Graph:       graph.Config{Checkpointer: saver},
	})
}

func approve(ctx context.Context, agent *react.Agent, thread string) error {
	snapshot, err := agent.State(ctx, thread)
	if err != nil {
		return err
	}
	var answers []graph.Option
	for _, interrupt := range snapshot.Interrupts {
		var request react.ApprovalRequest
		if err := interrupt.Decode(&request); err != nil {
			return err
		}
		var decisions []react.Decision
		for range request.Actions {
			decisions = append(decisions, react.Approve())
		}
		answers = append(answers, graph.AnswerTo(interrupt.ID, react.Decide(decisions...)))
	}
	_, err = agent.Resume(ctx, thread, answers...)
	return err
}

// report prints the calls that wait, or else the agent's answer.
func report(ctx context.Context, agent *react.Agent, thread string) error {
	snapshot, err := agent.State(ctx, thread)
	if err != nil {
		return err
	}
	if !snapshot.Paused {
		fmt.Println(snapshot.State.Answer())
	}
	for _, interrupt := range snapshot.Interrupts {
		var request react.ApprovalRequest
		if err := interrupt.Decode(&request); err != nil {
			return err
		}
		for _, action := range request.Actions {
			fmt.Printf("Waiting for approval: %s %s\n", action.Name, action.Args)
		}
	}
	return nil
}

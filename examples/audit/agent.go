package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const (
	reportPath = "/AUDIT.md"

	job        = "Audit the project under / for security flaws, and write the findings to " + reportPath + "."
	leadPrompt = "You lead a code audit. First call task, to have the auditor find the flaws. " +
		"Then call write_file to save its findings as " + reportPath + ". Then say that you are done."
	auditorPrompt = "You audit the code under /. Find the files with glob, and read them. " +
		"Answer with a list of security flaws, each with its path and line. Change nothing."
)

// newAgent builds the same agent in both processes. Its files live in the thread, so
// the database is all that they share.
func newAgent(ctx context.Context, modelName string, saver checkpoint.Saver) (*react.Agent, error) {
	m, err := newModel(modelName)
	if err != nil {
		return nil, err
	}
	return deepagent.New(ctx, deepagent.Config{
		Model:            m,
		SystemPrompt:     leadPrompt,
		SubAgents:        []deepagent.SubAgent{{Name: "auditor", Description: "Finds security flaws in the project.", SystemPrompt: auditorPrompt}},
		NoGeneralPurpose: true,
		InterruptOn:      map[string]react.Approval{"write_file": {}},
		// The limit ends the demo if a small model goes round in circles.
		Graph: graph.Config{Name: "lead", Checkpointer: saver, RecursionLimit: 60},
	})
}

func newModel(spec string) (model.Model, error) {
	if spec == "" {
		return scripted(), nil
	}
	name, ok := strings.CutPrefix(spec, "ollama:")
	if !ok {
		return nil, fmt.Errorf("unknown model %q: write ollama:NAME, such as ollama:qwen3:8b", spec)
	}
	return ollama.New(name, ollama.Config{})
}

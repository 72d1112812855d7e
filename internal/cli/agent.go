package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

const (
	agentName    = "main"
	systemPrompt = "You work on files through tools. Paths start at /, the root of the user's project. " +
		"Look before you answer: find files with ls, glob or grep, then read them. Never guess what a file holds. " +
		"Hand a large, separate job to a sub-agent with task. When the work is done, answer briefly."
)

// blueprint is an agent that lacks only a place for its threads. Whatever can be
// wrong with the settings is found in making it, before a database is created.
type blueprint struct {
	config deepagent.Config
	dir    *fencedDir
}

// newBlueprint checks the settings and reaches the model. The agent cannot touch the
// private files. The caller closes the result.
func newBlueprint(ctx context.Context, s settings, private []string) (_ *blueprint, err error) {
	b := &blueprint{config: deepagent.Config{SystemPrompt: systemPrompt}}
	if b.config.InterruptOn, err = gates(s.Approve); err != nil {
		return nil, err
	}
	if b.config.Model, err = newModel(s.Model); err != nil {
		return nil, err
	}
	if s.Dir != "" {
		if b.dir, err = openFenced(s.Dir, private); err != nil {
			if cause, ok := errors.AsType[syscall.Errno](err); ok {
				err = cause
			}
			return nil, fmt.Errorf("cannot open the folder %s (%w): name one that exists with `deepstep run --dir`", s.Dir, err)
		}
		// The thread may hold files from a run without --dir.
		b.config.Backend, b.config.Channels = b.dir, []state.Channel{backend.Files}
	}
	if _, err := b.config.Model.Describe(ctx); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *blueprint) build(ctx context.Context, saver checkpoint.Saver) (*react.Agent, error) {
	b.config.Graph = graph.Config{Name: agentName, Checkpointer: saver}
	return deepagent.New(ctx, b.config)
}

func (b *blueprint) close() {
	if b.dir != nil {
		_ = b.dir.Close() // every write was synced
	}
}

func newModel(spec string) (model.Model, error) {
	name, ok := strings.CutPrefix(spec, "ollama:")
	if !ok || strings.TrimSpace(name) == "" {
		return nil, usagef("unknown model %q: write --model ollama:NAME, such as %s", spec, defaultModel)
	}
	return ollama.New(name, ollama.Config{})
}

// gates refuses a misspelt tool, which would otherwise run unasked.
func gates(tools []string) (map[string]react.Approval, error) {
	fileTools, err := filetools.New(backend.State(), filetools.Config{})
	if err != nil {
		return nil, err
	}
	var known []string
	for _, t := range fileTools {
		known = append(known, t.Name())
	}
	known = append(known, "task")

	gates := map[string]react.Approval{}
	for _, name := range tools {
		if !slices.Contains(known, name) {
			return nil, usagef("--approve names %q, which is not a tool: choose from %s", name, strings.Join(known, ", "))
		}
		gates[name] = react.Approval{Decisions: []react.DecisionType{react.DecisionApprove, react.DecisionReject}}
	}
	return gates, nil
}

package main

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
)

// systemPrompt is the same for every contestant.
const systemPrompt = "You work on the user's files with your tools. Paths start at /. When the job is done, say so in one sentence."

// job is one attempt at a task. The Python contestant gets it as JSON.
type job struct {
	Dir     string   `json:"dir"`
	System  string   `json:"system"`
	Prompts []string `json:"prompts"`
	Calls   int      `json:"calls"`
	Seconds float64  `json:"seconds"`
}

// outcome is how an attempt went, apart from the files that it left.
type outcome struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	Summaries    int `json:"summaries"`
	Repairs      int `json:"repairs"`
	// Stopped is why the agent did not finish of its own accord.
	Stopped    string `json:"stopped,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}

// contestant is a harness under test. An error from attempt is no fault of the agent's,
// such as a server that is down, and so is not a result.
type contestant struct {
	name    string
	attempt func(context.Context, job) (outcome, error)
}

// builder makes an agent that works on the given files.
type builder func(context.Context, model.Model, backend.Backend) (*react.Agent, error)

func plainLoop(_ context.Context, m model.Model, files backend.Backend) (*react.Agent, error) {
	tools, err := filetools.Tools(files, filetools.Config{})
	if err != nil {
		return nil, err
	}
	return react.New(react.Config{
		Model: m, SystemPrompt: systemPrompt, Tools: tools, Repairs: repair.Config{Off: true},
		Graph: graph.Config{Checkpointer: checkpoint.NewMemory()},
	})
}

func deepAgent(repairs bool) builder {
	return func(ctx context.Context, m model.Model, files backend.Backend) (*react.Agent, error) {
		return deepagent.New(ctx, deepagent.Config{
			Model: m, SystemPrompt: systemPrompt, Backend: files, Repairs: repair.Config{Off: !repairs},
			Graph: graph.Config{Checkpointer: checkpoint.NewMemory()},
		})
	}
}

func goContestants(m model.Model) []contestant {
	return []contestant{
		{"plain", builder(plainLoop).on(m)},
		{"deep-no-repairs", deepAgent(false).on(m)},
		{"deep", deepAgent(true).on(m)},
	}
}

func (build builder) on(m model.Model) func(context.Context, job) (outcome, error) {
	return func(ctx context.Context, j job) (outcome, error) {
		files, err := backend.Dir(j.Dir)
		if err != nil {
			return outcome{}, err
		}
		defer files.Close()
		metered := &meter{Model: m, limit: j.Calls}
		agent, err := build(ctx, metered, files)
		if err != nil {
			return outcome{}, err
		}

		limited, cancel := context.WithTimeout(ctx, seconds(j.Seconds))
		defer cancel()
		err = converse(limited, agent, j.Prompts, metered)
		result := metered.outcome
		switch {
		case ctx.Err() != nil, unavailable(err):
			return outcome{}, errors.Join(ctx.Err(), err)
		case errors.Is(err, errOutOfCalls):
			result.Stopped = errOutOfCalls.Error()
		case err != nil && limited.Err() != nil:
			result.Stopped = "out of time"
		case err != nil:
			result.Stopped = err.Error()
		}
		return result, nil
	}
}

func converse(ctx context.Context, agent *react.Agent, prompts []string, m *meter) error {
	for _, prompt := range prompts {
		for event, err := range agent.Stream(ctx, react.Say(prompt), graph.Thread("task"), graph.Modes(stream.Custom), graph.Subgraphs()) {
			if err != nil {
				return err
			}
			switch data := event.Data.(type) {
			case summarize.Compaction:
				if data.Summary != "" {
					m.record(func(o *outcome) { o.Summaries++ })
				}
			case repair.Recovered, repair.Adjusted, repair.Retried, repair.Warned:
				m.record(func(o *outcome) { o.Repairs++ })
			}
		}
	}
	return nil
}

func unavailable(err error) bool {
	return errors.Is(err, model.ErrUnreachable) || errors.Is(err, model.ErrNotFound) ||
		errors.Is(err, model.ErrBadKey) || errors.Is(err, model.ErrBusy)
}

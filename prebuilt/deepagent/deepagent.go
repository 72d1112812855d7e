// Package deepagent assembles a react agent for long jobs: it works on files, and
// hands parts of a job to sub-agents so that its own context stays small.
//
// Each part is middleware that also works alone; see packages filetools and
// subagent. For a plan, add middleware.TodoList.
package deepagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Config describes a deep agent. Only Model is required.
type Config struct {
	Model model.Model
	// Window is Model's context window in tokens. Zero means what the model reports.
	Window int
	// SystemPrompt is the whole system prompt; there is no built-in one.
	SystemPrompt string
	// Tools are offered after the built-in ones.
	Tools []*tool.Tool
	// Middleware follows the built-in "FilesystemMiddleware" and
	// "SubAgentMiddleware". One that has such a name replaces the built-in in place,
	// in the general-purpose sub-agent too.
	Middleware []react.Middleware
	// Channels adds state of your own, which sub-agents share.
	Channels []state.Channel
	// InterruptOn names the tools whose calls wait for a person's decision, in
	// sub-agents too.
	InterruptOn map[string]react.Approval

	// Backend holds the files. The default is backend.State.
	Backend backend.Backend

	// SubAgents are listed after "general-purpose", which has the agent's own model
	// and tools. One with that name replaces it.
	SubAgents []SubAgent
	// CompiledSubAgents are graphs of your own. They inherit no settings.
	CompiledSubAgents []subagent.Agent
	// NoGeneralPurpose leaves that sub-agent out. With none at all there is no task tool.
	NoGeneralPurpose bool

	// Graph holds the agent's name, its checkpointer and its other settings as a graph.
	Graph graph.Config
}

// SubAgent describes a sub-agent. It has the file tools on the agent's backend, but
// not the agent's prompt, middleware or conversation, and it cannot delegate.
type SubAgent struct {
	Name string
	// Description tells the agent's model what the sub-agent is good for.
	Description  string
	SystemPrompt string
	Middleware   []react.Middleware

	// Model, Tools and InterruptOn are the agent's when they are nil. An empty slice
	// or map means none. Window is as in Config.
	Model       model.Model
	Window      int
	Tools       []*tool.Tool
	InterruptOn map[string]react.Approval

	// RecursionLimit is the most supersteps for one job. Zero means the agent's.
	RecursionLimit int
}

// New builds a deep agent. It asks each model for its window, unless that is given.
func New(ctx context.Context, config Config) (*react.Agent, error) {
	if config.Model == nil {
		return nil, errors.New("deepagent.Config.Model is nil: pass a model, such as one from ollama.New")
	}
	if config.Backend == nil {
		config.Backend = backend.State()
	}
	var err error
	if config.Window, err = windowOf(ctx, config.Model, config.Window); err != nil {
		return nil, err
	}
	b := &builder{Config: config, gateable: map[string]bool{}}
	delegation, err := b.delegation(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := b.build(react.Config{
		Model:        config.Model,
		SystemPrompt: config.SystemPrompt,
		Tools:        config.Tools,
		Middleware:   config.Middleware,
		Graph:        config.Graph,
	}, config.Window, delegation...)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(config.InterruptOn)) {
		if !b.gateable[name] && !config.InterruptOn[name].Unregistered {
			return nil, fmt.Errorf("cannot ask approval for %q, which is not a tool of the agent or of a sub-agent that inherits InterruptOn: choose from %q",
				name, slices.Sorted(maps.Keys(b.gateable)))
		}
	}
	return agent, nil
}

// Package deepagent assembles a react agent for long jobs: it works on files, keeps
// inside its model's window, and hands parts of a job to sub-agents.
//
// Each part is middleware that also works alone; see packages filetools, subagent,
// async, offload, summarize, skills, memory and permission. For a plan, add
// middleware.TodoList.
package deepagent

import (
	"context"
	"crypto/ed25519"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Config describes a deep agent. Only Model is required.
type Config struct {
	Model model.Model
	// Window is Model's context window in tokens. Zero means what the model reports.
	Window int
	// SystemPrompt opens the system prompt; there is no built-in one.
	SystemPrompt string
	// SystemBlocks follow it as they are, for a prompt with cache marks of its own.
	SystemBlocks model.Content
	// Tools are offered after the built-in ones.
	Tools []*tool.Tool
	// Middleware stands inside that for files, sub-agents and the window, and outside
	// that for skills and memory. One named like a built-in, such as
	// "SummarizationMiddleware", takes its place, in the general-purpose sub-agent too.
	// Any other does not see what sub-agents do, unless they are forks or list it too.
	Middleware []react.Middleware
	// Channels adds state of your own, which sub-agents share.
	Channels []state.Channel
	// InterruptOn names the tools whose calls wait for a person's decision, in
	// sub-agents too.
	InterruptOn map[string]react.Approval

	// Backend holds the files. The default is backend.State.
	Backend backend.Backend
	// Permissions allow, deny or gate the file tools by path, in sub-agents too. They
	// hold whatever middleware is replaced.
	Permissions []permission.Rule
	// Skills are folders of skills in Backend. A later one wins by name.
	Skills []string
	// Memory names files in Backend, such as "/AGENTS.md", that are shown in the prompt.
	Memory []string

	// SubAgents are listed after "general-purpose", which has the agent's own model,
	// tools and skills. One with that name replaces it.
	SubAgents []SubAgent
	// CompiledSubAgents are graphs of your own. They inherit no settings.
	CompiledSubAgents []subagent.Agent
	// AsyncSubAgents work in the background, on a server. They inherit nothing.
	AsyncSubAgents []async.Agent
	// NoGeneralPurpose leaves that sub-agent out. With none at all there is no task tool.
	NoGeneralPurpose bool

	// Profiles tune the agent and each sub-agent to its model.
	Profiles []profile.Profile
	// Repairs bounds the help that small models need, or turns it off, in sub-agents too.
	Repairs repair.Config

	// Description and Version go in the agent's definition, as Graph.Name does; see
	// Describe. ExcludeFromDefinition takes fields out of it, as in definition.New.
	Description, Version  string
	ExcludeFromDefinition []string
	// Sealed holds the agent to its definition. Skills and fixed memory are read once, and
	// cannot be changed. Each model request is checked, and says in its headers which
	// agent sent it. New refuses whatever it cannot describe or confine.
	Sealed bool
	// SigningKey, unless nil, signs those headers for a definition.Verifier.
	SigningKey ed25519.PrivateKey

	// Graph holds the agent's name, its checkpointer and its other settings as a graph.
	Graph graph.Config
}

// SubAgent describes a sub-agent. It works on the agent's backend, and cannot delegate.
type SubAgent struct {
	Name string
	// Description tells the agent's model what the sub-agent is good for.
	Description string
	// Fork starts the sub-agent from the agent's conversation, with the agent's prompt,
	// middleware, skills and memory. Otherwise it has none of them.
	Fork bool

	// SystemPrompt and Middleware follow any that the sub-agent inherits. With
	// middleware from package structured, its answer is that JSON.
	SystemPrompt string
	Middleware   []react.Middleware
	// Skills is as in Config. A fork cannot set it.
	Skills []string

	// Model, Tools, Permissions and InterruptOn are the agent's when they are nil. An
	// empty slice or map means none. Window is as in Config.
	Model       model.Model
	Window      int
	Tools       []*tool.Tool
	Permissions []permission.Rule
	InterruptOn map[string]react.Approval

	// RecursionLimit is the most supersteps for one job. Zero means the agent's.
	RecursionLimit int
}

// New builds a deep agent. It asks each model for its name and its window. The error
// names every problem found.
func New(ctx context.Context, config Config) (*react.Agent, error) {
	var found problems
	main := resolve(ctx, config, &found)
	agent := main.build(&found)
	if len(found) == 0 && (config.Sealed || len(config.ExcludeFromDefinition) > 0) {
		found.add("", main.define(ctx))
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return agent, nil
}

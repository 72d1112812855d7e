package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

// AgentName is the name of the main agent's graph.
const AgentName = "main"

const defaultPrompt = "You work on files through tools. Paths start at /, the root of the user's project. " +
	"Look before you answer: find files with ls, glob or grep, then read them. Never guess what a file holds. " +
	"Hand a large, separate job to a sub-agent with task. When the work is done, answer briefly."

// Blueprint is an agent that lacks only a place for its threads. Whatever can be
// wrong with the settings is found in making it, before a database is created.
type Blueprint struct {
	// Config may be added to before Build.
	Config deepagent.Config
	// Info describes the model, with the window in force.
	Info model.Info
	// Tools names the main agent's tools.
	Tools []string
	// Notes are lines that the user should see.
	Notes []string

	settings Settings
	limiter  ollama.Limiter
	closers  []func()
}

// Open checks the settings, reaches the models and starts the MCP servers. It refuses
// a config file that has changed since the user named it. The caller closes the result.
func Open(ctx context.Context, s Settings, own OwnFiles) (*Blueprint, error) {
	c, err := s.trustedConfig()
	if err != nil {
		return nil, err
	}
	b := &Blueprint{settings: s}
	if err := b.fill(ctx, c, own); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Blueprint) fill(ctx context.Context, c *config, own OwnFiles) (err error) {
	s := b.settings
	if s.Shell != NoShell {
		if err := c.checkShell(); err != nil {
			return err
		}
	}
	b.Config = deepagent.Config{
		SystemPrompt: cmp.Or(c.Prompt, defaultPrompt),
		Permissions:  c.Permissions,
		InterruptOn:  gates(c.Approve, s.Approve),
		Skills:       union(c.Skills, s.Skills),
		Memory:       union(c.Memory, s.Memory),
	}
	b.Config.Graph.Name, b.Config.Sealed = AgentName, s.Sealed
	if s.Todos {
		b.Config.Middleware = []react.Middleware{middleware.TodoList()}
	}
	b.noteHostPaths(slices.Concat(b.Config.Skills, b.Config.Memory))
	if err := b.openFiles(own); err != nil {
		return err
	}
	extras, err := b.openTools(ctx, c)
	if err != nil {
		return err
	}
	if err := b.checkApprovals(c); err != nil {
		return err
	}
	if b.Config.Model, b.Info, err = b.reach(ctx, s.Model, s.Context, "--context TOKENS"); err != nil {
		return err
	}
	for i := range c.SubAgents {
		if err := b.addSubAgent(ctx, c, i, extras); err != nil {
			return err
		}
	}
	_, err = b.Build(ctx, nil)
	return err
}

// addSubAgent puts a sub-agent's own rules before those of the agent, which it keeps.
func (b *Blueprint) addSubAgent(ctx context.Context, c *config, i int, extras toolSets) (err error) {
	s, spec := b.settings, c.SubAgents[i]
	sub := deepagent.SubAgent{
		Name: spec.Name, Description: spec.Description, SystemPrompt: spec.Prompt, Fork: spec.Fork, Skills: spec.Skills,
		Permissions: slices.Concat(spec.Permissions, c.Permissions),
		InterruptOn: gates(spec.Approve, c.Approve, s.Approve),
	}
	if spec.Tools != nil {
		sub.Tools = extras.pick(spec.Tools)
	}
	// With another window, Ollama would load the agent's model again at every switch.
	if name := cmp.Or(spec.Model, s.Model); name != s.Model || spec.Context != 0 {
		if sub.Model, _, err = b.reach(ctx, name, spec.Context, "the key context"); err != nil {
			return c.blame(err, "subagents", i, "model")
		}
	}
	b.Config.SubAgents = append(b.Config.SubAgents, sub)
	return nil
}

// Build returns the agent. With a nil saver it keeps no threads.
func (b *Blueprint) Build(ctx context.Context, saver checkpoint.Saver) (*react.Agent, error) {
	config := b.Config
	config.Graph.Checkpointer = saver
	return deepagent.New(ctx, config)
}

// Close releases the folder and stops the MCP servers.
func (b *Blueprint) Close() {
	for _, release := range slices.Backward(b.closers) {
		release()
	}
	b.closers = nil
}

func (b *Blueprint) onClose(release func()) { b.closers = append(b.closers, release) }

func (b *Blueprint) notef(format string, args ...any) {
	b.Notes = union(b.Notes, []string{fmt.Sprintf(format, args...)})
}

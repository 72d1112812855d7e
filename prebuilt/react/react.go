// Package react builds the agent loop: a model calls tools, reads their results and
// goes on until it answers.
//
// An agent is an ordinary graph with two nodes, [NodeModel] and [NodeTools], so it
// streams, pauses and resumes like any other, and can be a node of one. [Middleware]
// hooks into the loop without adding steps to a turn.
package react

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/internal/origin"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/internal/mend"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// The agent's nodes, for static pauses, state updates and the jumps of hooks.
const (
	NodeModel = "model"
	NodeTools = "tools"

	// These two exist only when some middleware has their hook.
	nodeBeforeAgent = "before_agent"
	nodeAfterAgent  = "after_agent"
)

// Messages is the channel that holds the conversation. Give it to your own graph to
// share the conversation with an agent that is one of its nodes.
var Messages = state.Reduce("messages", reducers.Messages())

// State is an agent's state as hooks and callers read it. Other channels are read
// through their handles.
type State struct {
	Messages []model.Message `json:"messages"`
}

// Answer returns what the agent last said since the user last spoke: the text of a
// reply, or the result of a tool that returned directly.
func (s State) Answer() string {
	trailing := true // no reply follows
	for _, message := range slices.Backward(s.Messages) {
		if message.Role == model.RoleUser {
			break
		}
		reply := message.Role == model.RoleAssistant
		direct := trailing && message.Role == model.RoleTool && message.Status != model.StatusError
		if text := message.Text(); text != "" && (reply || direct) {
			return text
		}
		trailing = trailing && !reply
	}
	return ""
}

// Say returns the input that adds a message from the user.
func Say(text string) graph.Command { return graph.Update(add(model.User(text))) }

func add(messages ...model.Message) state.Write { return Messages.Write(messages) }

// Agent is a compiled agent.
type Agent = graph.App[State]

// Config describes an agent. Only Model is required.
type Config struct {
	Model model.Model
	// SystemPrompt is sent with every request, and never stored in the state.
	SystemPrompt string
	// SystemBlocks follow it as they are, for a prompt with cache marks of its own.
	SystemBlocks model.Content
	// Tools are offered after those of the middleware.
	Tools []*tool.Tool
	// Middleware is listed outermost first.
	Middleware []Middleware
	// Channels adds state of your own, for tools and hooks to read and write.
	Channels []state.Channel
	// InterruptOn names the tools whose calls wait for a person's decision. It needs
	// a checkpointer, the agent's own or a parent's.
	InterruptOn map[string]Approval
	// Repairs bounds the help that small models need, or turns it off.
	Repairs repair.Config

	// Graph holds the agent's name, its checkpointer and its other settings as a
	// graph. KeepFinishedWork is always on.
	Graph graph.Config
}

// agent is what the nodes work from. It never changes.
type agent struct {
	name   string
	model  model.Model
	system model.Content
	tools  map[string]*tool.Tool
	specs  []model.ToolSpec
	gates  map[string]Approval
	// harness is nil unless the agent is a deep one.
	harness harness
	// mender is nil if repairs are off.
	mender *mend.Mender
	hooks
	// anyDirect is true if some tool's result can end the run.
	anyDirect bool
}

// New builds an agent. The error names every problem found.
func New(config Config) (*Agent, error) {
	a := &agent{name: config.Graph.Name, model: config.Model, system: slices.Clip(append(model.Text(config.SystemPrompt), config.SystemBlocks...))}
	a.harness, _ = origin.Of(&config.Graph).(harness)
	parts, err := a.install(config.Middleware)
	maps.Copy(parts.approvals, config.InterruptOn)
	err = errors.Join(err, a.offer(slices.Concat(parts.tools, config.Tools)), a.gate(parts.approvals), a.validate(config.Middleware), a.allowRepairs(config))
	if config.Model == nil {
		err = errors.Join(errors.New("- Config.Model is nil: pass a model, such as one from ollama.New"), err)
	}
	if err != nil {
		return nil, fmt.Errorf("the agent is not valid:\n%w", err)
	}

	g := graph.New[State](slices.Concat([]state.Channel{Messages, directives, refused, unstarted}, parts.channels, config.Channels)...)
	a.wire(g, parts.subgraphs)
	config.Graph.KeepFinishedWork, config.Graph.Context = true, runContext(config.Graph.Context, config.Middleware)
	return g.Compile(config.Graph)
}

func (a *agent) offer(tools []*tool.Tool) (problems error) {
	a.tools = make(map[string]*tool.Tool, len(tools))
	for _, t := range tools {
		switch {
		case t == nil:
			problems = errors.Join(problems, errors.New("- a tool is nil: make it with tool.New"))
		case t.Err() != nil:
			problems = errors.Join(problems, fmt.Errorf("- %w", t.Err()))
		case a.tools[t.Name()] != nil:
			problems = errors.Join(problems, fmt.Errorf("- two tools are named %q, counting those that middleware adds: rename yours", t.Name()))
		default:
			a.tools[t.Name()], a.specs = t, append(a.specs, t.Spec())
			a.anyDirect = a.anyDirect || t.ReturnsDirect()
		}
	}
	a.specs = slices.Clip(a.specs)
	return problems
}

package subagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/stamp"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

type delegation struct {
	agents []Agent
	names  []string
	task   *tool.Tool
}

// Middleware returns the middleware, named "SubAgentMiddleware", that offers task.
func Middleware(agents ...Agent) react.Middleware {
	if len(agents) == 0 {
		return invalid.Middleware(task.Middleware, errors.New("there are no sub-agents: pass some, or leave the middleware out"))
	}
	var roster task.Roster
	var problems error
	for _, a := range agents {
		if a.err != nil {
			problems = errors.Join(problems, fmt.Errorf("sub-agent %q: %w", a.name, a.err))
		}
		roster = append(roster, task.Entry{Name: a.name, Description: a.description, Fork: a.fork})
	}
	if err := errors.Join(problems, roster.Validate()); err != nil {
		return invalid.Middleware(task.Middleware, err)
	}
	d := &delegation{agents: slices.Clone(agents), names: roster.Names()}
	d.task = roster.Tool(d.delegate)
	return d
}

func (*delegation) Name() string          { return task.Middleware }
func (d *delegation) Tools() []*tool.Tool { return []*tool.Tool{d.task} }

func (d *delegation) Subgraphs() (graphs []graph.Runnable) {
	for _, a := range d.agents {
		graphs = append(graphs, a.graph)
	}
	return graphs
}

// unshared belongs to one conversation.
var unshared = []state.Channel{
	react.Messages, middleware.Todos, structured.Response, rubric.Rubric, rubric.Latest,
	skills.Pinned, skills.Metadata, skills.Problems, memory.Problems, stamp.Change,
}

func (d *delegation) delegate(ctx context.Context, args task.Args) (string, error) {
	i := slices.Index(d.names, args.SubagentType)
	if i < 0 {
		return "", fmt.Errorf("there is no sub-agent named %.64q; use one of: %s", args.SubagentType, strings.Join(d.names, ", "))
	}
	if strings.TrimSpace(args.Description) == "" {
		return "", errors.New("the description is empty; say what the sub-agent is to do")
	}
	return d.agents[i].do(ctx, args.Description)
}

func (a Agent) do(ctx context.Context, job string) (_ string, err error) {
	schema, _ := ctx.Value(schemaKey{}).(json.RawMessage)
	if len(schema) > 0 {
		if a.run, err = a.answeringIn(schema); err != nil {
			return "", fmt.Errorf("sub-agent %s cannot answer in that schema: %w", a.name, err)
		}
		ctx = WithResponseSchema(ctx, nil)
	}
	input, err := a.input(ctx, job)
	if err != nil {
		return "", tool.Fatal(err)
	}
	values, err := a.run(ctx, input, graph.ShareState(unshared...), graph.Cause(tool.CallID(ctx)))
	if err != nil {
		return "", a.explain(err)
	}
	// A graph that lacks the channel answers in words.
	if response, _ := structured.Response.From(values); len(response) > 0 {
		return string(response), nil
	}
	messages, err := react.Messages.From(values)
	if err != nil {
		return "", a.explain(err)
	}
	switch answer := (react.State{Messages: messages}).Answer(); {
	case answer == "":
		return "", fmt.Errorf("sub-agent %s ended without saying anything", a.name)
	case len(schema) > 0:
		return "", fmt.Errorf("sub-agent %s was stopped before it answered in the schema; its last words were: %s", a.name, answer)
	default:
		return answer, nil
	}
}

// Without it, a fork takes the parent's request for its own and delegates again.
const forkPreamble = "You are now a sub-agent with a copy of the conversation above. Do only the job below, without calling task. " +
	"Your last message is all that the main agent will see.\n\n"

func (a Agent) input(ctx context.Context, job string) (graph.Command, error) {
	if !a.fork {
		return react.Say(job), nil
	}
	view, err := summarize.View(ctx)
	if err != nil {
		return graph.Command{}, err
	}
	// The last reply is in flight, and some of its calls may have results already.
	for i, message := range slices.Backward(view) {
		if message.Role == model.RoleAssistant {
			view = view[:i]
			break
		}
	}
	return graph.Update(react.Messages.Write(append(slices.Clip(view), model.User(forkPreamble+job)))), nil
}

// explain tells the parent's model of a job that was beyond the sub-agent, since the
// same job would fail again. Any other failure fails the run, so that a resume
// continues the sub-agent.
func (a Agent) explain(err error) error {
	cause := beyond(err)
	if cause == "" {
		return tool.Fatal(fmt.Errorf("sub-agent %q: %w", a.name, err))
	}
	return fmt.Errorf("sub-agent %s %s, and its changes to the thread's state were dropped; give it a smaller or clearer job", a.name, cause)
}

func beyond(err error) string {
	if limit, ok := errors.AsType[*graph.RecursionError](err); ok {
		return fmt.Sprintf("reached its limit of %d steps", limit.Limit)
	}
	if _, ok := errors.AsType[*model.OverflowError](err); ok {
		return "filled its context window"
	}
	if unfit, ok := errors.AsType[*structured.Error](err); ok {
		return fmt.Sprintf("gave no answer that fits its schema (%v)", unfit.Problem)
	}
	if loop, ok := errors.AsType[*repair.LoopError](err); ok {
		return "kept repeating its call of " + strings.Join(loop.Tools, " and ")
	}
	if errors.Is(err, model.ErrBadToolCall) || errors.Is(err, repair.ErrEmptyReply) {
		return "kept failing to write a usable tool call or answer"
	}
	return ""
}

// Package interpreter gives an agent the tool eval, which runs JavaScript that can call
// the agent's tools and start its sub-agents, and has no other network or disk.
//
// Each program runs in a short-lived copy of the calling process, which this package
// takes over as it is initialized, so that any program can be stopped. main never runs
// in the copy, but the init functions of other packages may.
package interpreter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Config describes the interpreter. The limits apply to each call of eval, and zero
// means the default.
type Config struct {
	// Tools names those of the agent's tools that a program may call: read_file as
	// tools.readFile(args). If the agent has the tool task, so has every program.
	Tools []string
	// Timeout limits the time spent computing, not waiting for tools. The default is 5 s.
	Timeout time.Duration
	// MaxMemory limits the program's heap, in bytes. The default is 64 MiB, and the least
	// 1 MiB. Variables of about a sixteenth of it are kept between programs.
	MaxMemory int
	// MaxOutput limits the output and the last value together, in characters. The
	// default is 4,000.
	MaxOutput int
	// MaxCalls limits the calls of tools and sub-agents. The default is 256.
	MaxCalls int
	// MaxConcurrency is how many of those run at once. The default is 32.
	MaxConcurrency int
}

// Called is the stream.Custom event for a program's call that has ended. A replay does
// not send it again.
type Called struct {
	// Type is "interpreter_call".
	Type string `json:"type"`
	// EvalID is the id of the call of eval.
	EvalID string         `json:"eval_id"`
	Call   model.ToolCall `json:"tool_call"`
	Status model.Status   `json:"status"`
}

const (
	evalName = "eval"
	taskName = "task"
	// variablesShare divides MaxMemory to give roughly how many bytes of variables are
	// kept. They take several times that on the heap, and must not fill the next program's.
	variablesShare = 16
)

// variables holds what the run's programs have left, in the sandbox's encoding.
var variables = state.Value[string]("interpreter_variables", state.Private)

type interpreter struct {
	Config
	// names maps the properties of the object tools to the names of tools.
	names map[string]string
	eval  *tool.Tool
}

type evalArgs struct {
	Code string `json:"code" jsonschema:"JavaScript. Top-level await works."`
}

// Middleware returns the middleware, named "InterpreterMiddleware", that offers eval.
// An agent refuses to be built with a Config that is not valid.
//
// A program's calls meet the agent's approvals and guards, and the tool wrappers that
// are listed after this middleware.
func Middleware(config Config) react.Middleware {
	m := &interpreter{names: map[string]string{}, Config: Config{
		Tools:          slices.Clone(config.Tools),
		Timeout:        cmp.Or(config.Timeout, 5*time.Second),
		MaxMemory:      cmp.Or(config.MaxMemory, 64<<20),
		MaxOutput:      cmp.Or(config.MaxOutput, 4000),
		MaxCalls:       cmp.Or(config.MaxCalls, 256),
		MaxConcurrency: cmp.Or(config.MaxConcurrency, 32),
	}}
	for _, name := range m.Config.Tools {
		m.names[camelCase(name)] = name
	}
	// The programs of one turn run in order, since each sees the variables of the last.
	m.eval = tool.New(evalName, m.describe(), m.evaluate, tool.InState(), tool.Writes(func(evalArgs) string { return variables.Name() }))
	return m
}

func (m *interpreter) describe() string {
	text := "Run JavaScript to calculate or to work through data. You get back only what you console.log and the last expression. " +
		"It has no network, disk, imports or timers. Top-level variables last until you give your answer."
	if len(m.names) > 0 {
		functions := make([]string, len(m.Config.Tools))
		for i, name := range m.Config.Tools {
			functions[i] = "tools." + camelCase(name)
		}
		text += " These async functions take the same arguments as your tools, in one object, and return text: " + strings.Join(functions, ", ") + "."
	}
	return text + " If you have the tool task, await task({description, subagentType, responseSchema}) returns a sub-agent's answer; " +
		"responseSchema is an optional JSON Schema for it. Promise.all runs calls in parallel."
}

func camelCase(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' })
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	camel := strings.Join(words, "")
	if camel == "" || '0' <= camel[0] && camel[0] <= '9' {
		return "_" + camel
	}
	return camel
}

func (*interpreter) Name() string              { return "InterpreterMiddleware" }
func (m *interpreter) Tools() []*tool.Tool     { return []*tool.Tool{m.eval} }
func (*interpreter) Channels() []state.Channel { return []state.Channel{variables} }

func (m *interpreter) Declare() react.Declaration {
	return react.Declaration{Settings: map[string]any{
		"tools": m.Config.Tools, "timeout": m.Timeout.String(),
		"max_memory": m.MaxMemory, "max_result": m.MaxOutput, "max_calls": m.MaxCalls, "max_parallel": m.MaxConcurrency,
	}}
}

func (m *interpreter) Validate(tools []model.ToolSpec) (problems error) {
	if m.Timeout < 0 || min(m.MaxOutput, m.MaxCalls, m.MaxConcurrency) < 0 {
		problems = errors.New("one of Timeout, MaxOutput, MaxCalls and MaxConcurrency is negative: leave it zero for the default")
	}
	if m.MaxMemory < 1<<20 {
		problems = errors.Join(problems, fmt.Errorf("MaxMemory is %d bytes: allow at least 1<<20", m.MaxMemory))
	}
	for _, name := range m.Config.Tools {
		switch twin := m.names[camelCase(name)]; {
		case name == evalName:
			problems = errors.Join(problems, errors.New("a program cannot call eval: remove it from Tools"))
		case !slices.ContainsFunc(tools, func(spec model.ToolSpec) bool { return spec.Name == name }):
			problems = errors.Join(problems, fmt.Errorf("the agent has no tool %q: mend the name in Tools", name))
		case twin != name:
			problems = errors.Join(problems, fmt.Errorf("%q and %q would both be tools.%s: remove one from Tools", name, twin, camelCase(name)))
		}
	}
	return problems
}

// BeforeAgent forgets the last run's variables, however that run ended.
func (*interpreter) BeforeAgent(ctx context.Context, _ react.State) (graph.Command, error) {
	if left, err := variables.Read(ctx); err != nil || left == "" {
		return graph.Command{}, err
	}
	return graph.Update(variables.Write("")), nil
}

type nextKey struct{}

// WrapToolCall gives eval the way to the other tools. It does so for every call, since
// a wrapper or a reviewer may turn any into one of eval.
func (*interpreter) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return next(context.WithValue(ctx, nextKey{}, next), call)
}

package summarize_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	window = 8192
	task   = "Compare the tide tables, and never quote the 1998 edition."
)

// textOf returns all of a request that a model would read.
func textOf(req model.Request) string {
	var b strings.Builder
	b.WriteString(model.Message{Content: req.System}.Text())
	for _, spec := range req.Tools {
		fmt.Fprintf(&b, "%s %s %s\n", spec.Name, spec.Description, spec.Parameters)
	}
	for m := range req.Conversation() {
		fmt.Fprintf(&b, "<|start|>%s %s", m.Role, m.Text())
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "<|call|>%s %s", call.Name, call.Args)
		}
		b.WriteString("<|end|>\n")
	}
	return b.String()
}

// harsh counts 2.5 bytes to a token, and a chat template, where the estimate has 4.
func harsh(req model.Request) int { return 20 + len(textOf(req))*2/5 }

func isSummary(req model.Request) bool {
	return len(req.Tools) == 0 && strings.HasSuffix(req.Messages[0].Text(), " words.")
}

// replies returns a scripted model that gives each reply once, and then says "done".
func replies(script ...model.Message) *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (reply model.Message, _ error) {
		if len(script) == 0 {
			return model.Assistant("done"), nil
		}
		reply, script = script[0], script[1:]
		return reply, nil
	})
}

// notes returns a scripted model that numbers its summaries.
func notes() (m *modeltest.Model) {
	m = modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Assistant(fmt.Sprintf("Notes %d.", m.Calls())), nil
	})
	return m
}

type fetchArgs struct{ N, Chars int }

func filler(n, chars int) string {
	line := fmt.Sprintf("page %d says this.\n", n)
	return strings.Repeat(line, chars/len(line)+1)[:chars]
}

var fetch = tool.New("fetch", "Fetch a page.", func(_ context.Context, args fetchArgs) (string, error) {
	return filler(args.N, args.Chars), nil
})

// fetches returns replies that each fetch another page.
func fetches(turns, chars int) (script []model.Message) {
	for n := range turns {
		script = append(script, model.Assistant("", modeltest.Call("fetch", fetchArgs{n, chars})))
	}
	return script
}

// past returns the task and some finished turns, with ids that tests can name.
func past(turns, chars int) []model.Message {
	messages := []model.Message{model.User(task)}
	messages[0].ID = "task"
	for n, reply := range fetches(turns, chars) {
		reply.ID, reply.ToolCalls[0].ID = fmt.Sprint("reply", n), fmt.Sprint("call", n)
		result := model.ToolResult(reply.ToolCalls[0], model.Text(filler(n, chars)))
		result.ID = fmt.Sprint("result", n)
		messages = append(messages, reply, result)
	}
	return messages
}

// configure puts the middleware first in an agent that has the tool fetch.
func configure(b backend.Backend, cfg summarize.Config, agent react.Config) react.Config {
	if cfg.Window == 0 {
		cfg.Window = window
	}
	m := summarize.Middleware(b, cfg)
	agent.Middleware, agent.Tools = append([]react.Middleware{m}, agent.Middleware...), append(agent.Tools, fetch)
	return agent
}

func build(t testing.TB, cfg summarize.Config, agent react.Config) *react.Agent {
	return at.New(t, configure(backend.State(), cfg, agent))
}

type outcome struct {
	err         error
	budgets     []summarize.Budget
	compactions []summarize.Compaction
	streamed    string
	graph.Snapshot[react.State]
}

func try(t *testing.T, agent *react.Agent, input graph.Command) (o outcome) {
	for event, err := range agent.Stream(t.Context(), input, graph.Thread(at.Thread), graph.Modes(stream.Custom, stream.Messages)) {
		switch o.err = err; data := event.Data.(type) {
		case summarize.Budget:
			o.budgets = append(o.budgets, data)
		case summarize.Compaction:
			o.compactions = append(o.compactions, data)
		case model.Chunk:
			o.streamed += data.Text
		}
	}
	o.Snapshot = at.State(t, agent)
	return o
}

func run(t *testing.T, agent *react.Agent, input graph.Command) outcome {
	t.Helper()
	o := try(t, agent, input)
	require.NoError(t, o.err)
	return o
}

func (o outcome) steps() (steps []string) {
	for _, c := range o.compactions {
		steps = append(steps, c.Reason+":"+c.Step)
	}
	return steps
}

func files(t testing.TB, values state.Values) map[string]string {
	contents, err := backend.Contents(values)
	require.NoError(t, err)
	return contents
}

func sent(m *modeltest.Model) []model.Message {
	return slices.Collect(at.LastRequest(m).Conversation())
}

// wrapper is a middleware that only wraps the model call.
type wrapper func(context.Context, react.ModelCall, react.ModelHandler) (react.ModelResult, error)

func (wrapper) Name() string { return "wrapper" }

func (w wrapper) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	return w(ctx, call, next)
}

// retry tries a failed call once more, and then answers in the model's place.
var retry = wrapper(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	for range 2 {
		if result, err := next(ctx, call); err == nil || react.Halts(ctx, err) {
			return result, err
		}
	}
	return react.ModelResult{Message: model.Assistant("gave up")}, nil
})

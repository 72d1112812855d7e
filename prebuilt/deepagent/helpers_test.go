package deepagent_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func build(t testing.TB, config deepagent.Config) *react.Agent {
	t.Helper()
	config.Graph = at.Checked(config.Graph)
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

// restarts returns a function that builds the agent anew on one reopened file.
func restarts(t *testing.T, config deepagent.Config) func() *react.Agent {
	reopen := at.Disk(t)
	return func() *react.Agent {
		config.Graph.Checkpointer = reopen()
		return build(t, config)
	}
}

func task(agent, job string) model.ToolCall {
	return modeltest.Call("task", map[string]string{"subagent_type": agent, "description": job})
}

func read(path string) model.ToolCall {
	return modeltest.Call("read_file", map[string]string{"file_path": path})
}

func write(path, content string) model.ToolCall {
	return modeltest.Call("write_file", map[string]string{"file_path": path, "content": content})
}

func edit(path, from, to string) model.ToolCall {
	return modeltest.Call("edit_file", map[string]string{"file_path": path, "old_string": from, "new_string": to})
}

func remove(path string) model.ToolCall {
	return modeltest.Call("delete", map[string]string{"file_path": path})
}

// worker is a sub-agent that makes the calls in one turn.
func worker(name string, calls ...model.ToolCall) deepagent.SubAgent {
	return deepagent.SubAgent{Name: name, Description: "Works.", Model: at.OneTurn(calls...)}
}

// byJob returns a model that plays the script named by a conversation's first message.
func byJob(scripts map[string]*modeltest.Model) *modeltest.Model {
	return modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		return scripts[req.Messages[0].Text()].Generate(ctx, req, nil)
	})
}

// endless returns a model that never stops, and never repeats a call.
func endless() *modeltest.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return model.Assistant("", read("/"+strconv.Itoa(len(req.Messages)))), nil
	}).With(modeltest.Config{NoRecording: true, Window: roomy})
}

// roomy is a window that no test fills.
const roomy = 1 << 30

// answering returns a model that says "done" and goes by the given name.
func answering(provider, name string) *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("done"), nil }).With(called(provider, name))
}

func called(provider, name string) modeltest.Config {
	return modeltest.Config{Info: &model.Info{Provider: provider, Name: name, Window: 128_000}}
}

func prompt(req model.Request) string {
	var blocks []string
	for _, block := range req.System {
		blocks = append(blocks, block.Text)
	}
	return strings.Join(blocks, "\n\n")
}

// marker is a middleware that adds its text to the prompt.
type marker struct{ name, text string }

func (m marker) Name() string { return m.name }

func (m marker) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.System = slices.Concat(call.System, model.Text(m.text))
	return next(ctx, call)
}

func deny(operation permission.Operation, path string) []permission.Rule {
	return []permission.Rule{{Operations: []permission.Operation{operation}, Paths: []string{path}, Mode: permission.Deny}}
}

func skill(name string) string {
	return "---\nname: " + name + "\ndescription: Use for " + name + ".\n---\nHow to do " + name + ".\n"
}

// runWith says "go" on a thread that starts with the given files.
func runWith(t *testing.T, agent *react.Agent, contents map[string]string) graph.Result[react.State] {
	t.Helper()
	result, err := agent.Invoke(t.Context(), react.Say("go").And(graph.Update(backend.Put(contents))), graph.Thread(at.Thread))
	require.NoError(t, err)
	return result
}

func files(t *testing.T, values state.Values) map[string]string {
	t.Helper()
	contents, err := backend.Contents(values)
	require.NoError(t, err)
	return contents
}

// named is a middleware with a name and tools.
type named struct {
	name  string
	tools []*tool.Tool
}

func (m named) Name() string        { return m.name }
func (m named) Tools() []*tool.Tool { return m.tools }

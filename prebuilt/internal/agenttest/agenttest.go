// Package agenttest holds what the tests of the agents share.
package agenttest

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// Thread is the thread that the helpers run on.
const Thread = "t"

// Call returns a call with no id, whose arguments are args byte for byte.
func Call(name, args string) model.ToolCall {
	return model.ToolCall{Name: name, Args: json.RawMessage(args)}
}

// Text returns a call whose one argument is text.
func Text(name, text string) model.ToolCall { return modeltest.Call(name, TextArgs{text}) }

// TextArgs are the arguments of the tools that Log makes.
type TextArgs struct {
	Text string `json:"text"`
}

// OneTurn returns a model that makes the calls in one turn, and then says "done".
func OneTurn(calls ...model.ToolCall) *modeltest.Model {
	return modeltest.Script(model.Assistant("", calls...), model.Assistant("done"))
}

// Log records what happened, from any goroutine.
type Log struct {
	mu    sync.Mutex
	lines []string
}

// Add records a line.
func (l *Log) Add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

// Lines returns the lines so far.
func (l *Log) Lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// Tool returns a tool that records and returns its name and its text.
func (l *Log) Tool(name string, opts ...tool.Option) *tool.Tool {
	return tool.New(name, "A tool.", func(_ context.Context, args TextArgs) (string, error) {
		l.Add(name + " " + args.Text)
		return name + " " + args.Text, nil
	}, opts...)
}

// Transcript gives each message as "role: text", with the names of a reply's calls
// in brackets, and the role "error" for an error result.
func Transcript(messages []model.Message) (lines []string) {
	for _, m := range messages {
		role, text := string(m.Role), m.Text()
		if m.Status == model.StatusError {
			role = "error"
		}
		for _, call := range m.ToolCalls {
			text += "[" + call.Name + "]"
		}
		lines = append(lines, fmt.Sprintf("%s: %s", role, text))
	}
	return lines
}

// Results returns the transcript of the tool results alone.
func Results(messages []model.Message) []string {
	return Transcript(slices.DeleteFunc(slices.Clone(messages), func(m model.Message) bool { return m.Role != model.RoleTool }))
}

// LastRequest returns what m was last asked.
func LastRequest(m *modeltest.Model) model.Request { return m.Requests()[m.Calls()-1] }

// ToolNames lists the tools that a request offers, with spaces between them.
func ToolNames(req model.Request) string {
	var names []string
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
	}
	return strings.Join(names, " ")
}

// Checked returns config with the mutation check on, and with a checkpointer.
func Checked(config graph.Config) graph.Config {
	if config.DetectMutation = true; config.Checkpointer == nil {
		config.Checkpointer = checkpoint.NewMemory()
	}
	return config
}

// New builds a Checked agent.
func New(t testing.TB, config react.Config) *react.Agent {
	t.Helper()
	config.Graph = Checked(config.Graph)
	agent, err := react.New(config)
	require.NoError(t, err)
	return agent
}

// Disk returns a function that opens one SQLite file, closing it first if it is open.
func Disk(t testing.TB) (reopen func() checkpoint.Saver) {
	path := filepath.Join(t.TempDir(), "threads.db")
	var db *sqlite.DB
	shut := func() {
		if db != nil {
			require.NoError(t, db.Close())
		}
	}
	t.Cleanup(shut)
	return func() checkpoint.Saver {
		shut()
		var err error
		db, err = sqlite.Open(path, sqlite.Config{})
		require.NoError(t, err)
		return db
	}
}

// Restarts returns a function that builds the agent anew on one reopened file.
func Restarts(t testing.TB, config react.Config) func() *react.Agent {
	reopen := Disk(t)
	return func() *react.Agent {
		config.Graph.Checkpointer = reopen()
		return New(t, config)
	}
}

// Run says "go" on Thread.
func Run[S any](t testing.TB, app *graph.App[S], opts ...graph.Option) graph.Result[S] {
	t.Helper()
	result, err := app.Invoke(t.Context(), react.Say("go"), append(opts, graph.Thread(Thread))...)
	require.NoError(t, err)
	return result
}

// Resume continues Thread.
func Resume[S any](t testing.TB, app *graph.App[S], opts ...graph.Option) graph.Result[S] {
	t.Helper()
	result, err := app.Resume(t.Context(), Thread, opts...)
	require.NoError(t, err)
	return result
}

// State reads Thread.
func State[S any](t testing.TB, app *graph.App[S], opts ...graph.Option) graph.Snapshot[S] {
	t.Helper()
	snapshot, err := app.State(t.Context(), Thread, opts...)
	require.NoError(t, err)
	return snapshot
}

// Update changes Thread.
func Update(t testing.TB, agent *react.Agent, cmd graph.Command, opts ...graph.Option) {
	t.Helper()
	_, err := agent.UpdateState(t.Context(), Thread, cmd, opts...)
	require.NoError(t, err)
}

// Add returns the command that writes messages.
func Add(messages ...model.Message) graph.Command {
	return graph.Update(react.Messages.Write(messages))
}

// Events runs a stream to its end.
func Events(t testing.TB, events iter.Seq2[stream.Event, error]) (all []stream.Event) {
	t.Helper()
	for event, err := range events {
		require.NoError(t, err)
		all = append(all, event)
	}
	return all
}

// Decide answers the only approval that is pending.
func Decide(decisions ...react.Decision) graph.Option {
	return graph.Answer(react.Decide(decisions...))
}

// Asked lists the calls that wait for a decision, each as its name and arguments.
func Asked(t testing.TB, interrupts ...stream.Interrupt) (calls []string) {
	t.Helper()
	for _, interrupt := range interrupts {
		var request react.ApprovalRequest
		require.NoError(t, interrupt.Decode(&request))
		for _, action := range request.Actions {
			calls = append(calls, action.Name+" "+string(action.Args))
		}
	}
	return calls
}

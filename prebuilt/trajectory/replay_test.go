package trajectory_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

type wrapper func(context.Context, react.ToolCall, react.ToolHandler) (model.Message, error)

func (wrapper) Name() string { return "wrapper" }
func (w wrapper) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	return w(ctx, call, next)
}

func shouting(name string) []react.Middleware {
	return []react.Middleware{wrapper(func(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
		result, err := next(ctx, call)
		if call.Name == name {
			result.Content = model.Text(strings.ToUpper(result.Text()))
		}
		return result, err
	})}
}

func TestReplayNamesWhatChanged(t *testing.T) {
	for _, recording := range []trajectory.Config{bare, whole} {
		var log agenttest.Log
		s := errand(t, recording, &log)
		before := s.load(whole)
		require.NoError(t, s.replay(nil))
		require.NoError(t, s.replay(func(c *deepagent.Config) { c.Graph.Checkpointer = nil }))
		for want, change := range map[string]func(*deepagent.Config){
			"the prompt changed (run 1, turn 1): ":                                   func(c *deepagent.Config) { c.SystemPrompt = "other" },
			"the tool schema changed (run 1, turn 1): find is new; look is gone":     func(c *deepagent.Config) { c.Tools = []*tool.Tool{c.Tools[0], log.Tool("find")} },
			"the policy changed (run 1, turn 1): read_file runs, but in the record":  func(c *deepagent.Config) { c.Permissions = nil },
			`the policy changed (run 1, turn 2): approval no longer gives "approve"`: func(c *deepagent.Config) { c.InterruptOn = nil },
			`the tool result changed (run 1, turn 2): for the call of pay, "pay PRIVATE <rent>" is now "PAY`: func(c *deepagent.Config) {
				c.Middleware = shouting("pay")
			},
			"the tool schema changed (run 1, turn 1): look has another description or schema": func(c *deepagent.Config) {
				c.Tools = []*tool.Tool{c.Tools[0], tool.New("look", "A tool.", func(context.Context, struct{}) (string, error) { return "", nil })}
			},
			`the tool result changed (run 1, turn 2): pay has version "3"`: func(c *deepagent.Config) {
				c.Tools = []*tool.Tool{log.Tool("pay", tool.Version("3")), c.Tools[1]}
			},
			"the policy changed (run 1, turn 1 of sub-agent /c1): a person is asked about look": func(c *deepagent.Config) {
				c.InterruptOn = map[string]react.Approval{"pay": {}, "look": {}}
			},
			"the policy changed (run 1, turn 2): the agent stops, but in the record it went on": func(c *deepagent.Config) {
				c.Middleware = []react.Middleware{middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 2})}
			},
		} {
			var difference *trajectory.Difference
			if assert.ErrorAs(t, s.replay(change), &difference, want) {
				assert.Contains(t, difference.Error(), want)
			}
		}
		assert.Equal(t, []string{"pay PRIVATE <rent>", "look PRIVATE place"}, log.Lines())
		assert.Equal(t, before, s.load(whole))
	}
}

func TestNewDenialIsAChangeOfPolicy(t *testing.T) {
	s := newSession(t, bare, deepagent.Config{Model: agenttest.OneTurn(modeltest.Call("read_file", args{"file_path": "/.env"}))})
	s.say("go")
	err := s.replay(func(c *deepagent.Config) { c.Permissions = noEnv })
	assert.ErrorContains(t, err, `the policy changed (run 1, turn 1): permission gives "denied" for the call of read_file`)
}

func TestReplayOfParallelSubAgentsWithApprovals(t *testing.T) {
	var log agenttest.Log
	scripts, jobs := map[string][]model.Message{}, []model.ToolCall{}
	for i := range 4 {
		job := fmt.Sprint("job ", i)
		pay := agenttest.Text("pay", job)
		pay.ID = "call_0" // as some models number them
		scripts[job], jobs = []model.Message{calling(pay), model.Assistant("did " + job)}, append(jobs, task(fmt.Sprint("c", i), job))
	}
	scripts["go"] = []model.Message{calling(jobs...), model.Assistant("done"), calling(jobs[0]), model.Assistant("done again")}
	s := newSession(t, whole, deepagent.Config{Model: byJob(scripts), Tools: []*tool.Tool{log.Tool("pay")}, InterruptOn: map[string]react.Approval{"pay": {}}})
	result := s.say("go")
	require.ErrorContains(t, s.replay(func(c *deepagent.Config) { c.InterruptOn = nil }), "pay runs, but in the record it waits for approval")
	for _, decision := range []react.Decision{react.Reject("too much"), react.Approve(), react.Edit("pay", []byte(`{"text": "less"}`)), react.Respond("paid by hand")} {
		require.NoError(t, s.replay(nil), "a paused thread replays as far as it goes")
		result = s.resume(graph.AnswerTo(result.Interrupts[len(result.Interrupts)-1].ID, react.Decide(decision)))
	}
	s.say("once more")
	require.Equal(t, "done again", s.resume(agenttest.Decide(react.Approve())).State.Answer())
	ran := log.Lines()

	require.NoError(t, s.replay(nil))
	first := s.replay(func(c *deepagent.Config) { c.InterruptOn = nil })
	require.ErrorContains(t, first, "the policy changed (run 1, turn 1 of sub-agent /c")
	for range 3 {
		assert.Equal(t, first, s.replay(func(c *deepagent.Config) { c.InterruptOn = nil }))
	}
	assert.Equal(t, ran, log.Lines())
}

// reader is a scripted model that fetches pages until its window overflows several times.
// It delegates the same job once.
func reader() *modeltest.Model {
	var calls atomic.Int32
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Tools) == 0 {
			return model.Assistant("A summary."), nil
		}
		switch n := calls.Add(1); n {
		case 1:
			return calling(modeltest.Call("write_todos", args{"todos": []args{{"content": "read on", "status": "pending"}}})), nil
		case 2:
			return calling(task("c1", "read")), nil
		case 20, 40:
			return model.Assistant("done"), nil
		case 25:
			return calling(modeltest.Call("execute", args{"command": "echo hello > made.txt"}), modeltest.Call("write_file", args{"file_path": "/a", "content": "a"})), nil
		case 30:
			return model.Message{}, &model.OverflowError{Window: 4000}
		default:
			return calling(agenttest.Text("fetch", fmt.Sprint(n))), nil
		}
	}).With(modeltest.Config{Window: 4000})
}

var fetch = tool.New("fetch", "Fetches a page.", func(_ context.Context, page agenttest.TextArgs) (string, error) {
	if strings.HasSuffix(page.Text, "7") {
		return strings.Repeat("a long line, not UTF-8 \xff\n", 2000), nil
	}
	return strings.Repeat("word "+page.Text+" ", 150), nil
})

func files(t *testing.T, dir string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func TestReplayOfCompactionsChangesNothing(t *testing.T) {
	open := func(dir string) backend.Backend {
		b, err := shell.Local(dir, shell.Config{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		return b
	}
	then, now := t.TempDir(), t.TempDir()
	config := deepagent.Config{Model: reader(), Tools: []*tool.Tool{fetch}, Backend: open(then), Middleware: []react.Middleware{middleware.TodoList()}}
	s := newSession(t, whole, config)
	s.say("go")
	for _, agent := range []string{"", "/c1"} {
		assert.Subset(t, story(s.load(bare), agent), []string{"model summary finished", "decision offload saved"})
	}
	assert.Contains(t, story(s.load(bare), ""), "model failed overflow")
	assert.Subset(t, files(t, then), []string{"a", "made.txt", "conversation_history", "large_tool_results"})

	disk, memory := open(now), store.NewMemory(store.Config{})
	busybody := wrapper(func(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
		assert.True(t, trajectory.Replaying(ctx))
		_, err := disk.(backend.Executor).Execute(ctx, "echo > log", 0)
		assert.Error(t, err)
		assert.NoError(t, errors.Join(disk.Write(ctx, "/log", nil), store.Put(ctx, memory, []string{"log"}, "last", args{})))
		return next(ctx, call)
	})
	require.NoError(t, s.replay(func(c *deepagent.Config) { c.Backend, c.Middleware = disk, append(c.Middleware, busybody) }))
	assert.Empty(t, files(t, now))
	_, found, err := memory.Get(t.Context(), []string{"log"}, "last")
	require.NoError(t, err)
	assert.False(t, found)

	var difference *trajectory.Difference
	require.ErrorAs(t, s.replay(func(c *deepagent.Config) { c.Window = 8000 }), &difference)

	config.Model = reader()
	s = newSession(t, bare, config)
	s.say("go")
	assert.ErrorContains(t, s.replay(nil), "which no checkpoint holds: record the task with Config.Content")
}

func TestReplayOfFailuresRetriesAndRepairs(t *testing.T) {
	var turns, tries atomic.Int32
	m := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		switch turns.Add(1) {
		case 1:
			return model.Message{}, model.ErrBusy
		case 2:
			return model.Message{}, model.ErrBadToolCall
		case 3:
			return model.Assistant(`<tool_call>{"name": "flaky", "arguments": {"text": "a"}}</tool_call>`), nil
		case 4:
			return model.Assistant(""), nil
		case 5:
			return model.Assistant("Half a"), model.ErrBadKey
		case 6:
			return calling(agenttest.Call("flaky", `{"text": `), agenttest.Text("nothing", "a"), agenttest.Text("flaky", "broken")), nil
		}
		return model.Assistant("done"), nil
	})
	flaky := tool.New("flaky", "Works on the second try.", func(_ context.Context, a agenttest.TextArgs) (string, error) {
		if tries.Add(1) == 1 || a.Text == "broken" {
			return "", errors.New("try later")
		}
		return "worked", nil
	})
	retries := func(wait time.Duration) []react.Middleware {
		policy := graph.RetryPolicy{InitialWait: wait, MaxWait: wait}
		return []react.Middleware{middleware.ModelRetry(middleware.ModelRetryConfig{Policy: policy}), middleware.ToolRetry(middleware.ToolRetryConfig{Policy: policy})}
	}
	s := newSession(t, whole, deepagent.Config{Model: m, Tools: []*tool.Tool{flaky}, Middleware: retries(time.Nanosecond)})
	_, err := s.try("go")
	require.ErrorIs(t, err, model.ErrBadKey)
	s.say("go on")
	assert.Subset(t, story(s.load(bare), ""), []string{"model failed model_busy", "decision flaky repair recovered", "decision repair retried"})
	assert.NoError(t, s.replay(func(c *deepagent.Config) { c.Middleware = retries(time.Hour) }))
}

func TestReplayOfAProgramAndOfStateFiles(t *testing.T) {
	var log agenttest.Log
	code := `await tools.writeFile({file_path: "/AGENTS.md", content: "Lucky number: " + Math.random()});
		[await Promise.all([1, 2].map(n => tools.look({text: String(n)}))), Date.now()]`
	s := newSession(t, whole, deepagent.Config{
		Model: modeltest.Script(calling(modeltest.Call("eval", args{"code": code})), model.Assistant("done"), model.Assistant("done again")),
		Tools: []*tool.Tool{log.Tool("look")}, Memory: []string{"/AGENTS.md", "/given.md"},
		Middleware: []react.Middleware{interpreter.Middleware(interpreter.Config{Tools: []string{"look", "write_file"}})},
	})
	given := backend.Files.Write(backend.Update{"/given.md": {File: backend.File{Content: "A given fact."}}})
	_, err := s.agent.Invoke(s.ctx, react.Say("go").And(graph.Update(given)), graph.Thread(agenttest.Thread))
	require.NoError(t, err)
	s.say("again")
	assert.Contains(t, asJSON(t, s.load(whole).Prompts), "A given fact.")
	require.NoError(t, s.replay(nil))
	assert.Len(t, log.Lines(), 2)

	err = s.replay(func(c *deepagent.Config) {
		c.Permissions = []permission.Rule{{Operations: []permission.Operation{permission.Write}, Paths: []string{"/AGENTS.md"}, Mode: permission.Interrupt}}
	})
	assert.ErrorContains(t, err, "a person is asked about write_file")
}

func TestReplayRefusesAThreadThatItsRunsDoNotExplain(t *testing.T) {
	config := deepagent.Config{Model: modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("ok"), nil })}
	for want, alter := range map[string]func(s *session){
		"updated by hand":   func(s *session) { agenttest.Update(t, s.agent, agenttest.Add(model.User("by the way"))) },
		"were not recorded": func(s *session) { agenttest.Run(t, s.agent) },
		"branched": func(s *session) {
			at := agenttest.State(t, s.agent).Ref
			s.say("one way")
			_, err := s.try("another", graph.At(at))
			require.NoError(t, err)
			assert.Equal(t, agenttest.Thread, s.load(bare).RootThread)
		},
	} {
		s := newSession(t, whole, config)
		s.say("go")
		assert.ErrorContains(t, trajectory.Replay(s.ctx, s.agent, s.load(bare)), "no content")
		alter(s)
		assert.ErrorContains(t, s.replay(nil), want)
	}
}

// verdict is a test that notes its failure.
type verdict struct {
	*testing.T
	failure string
}

func (v *verdict) Fatalf(format string, args ...any) { v.failure = fmt.Sprintf(format, args...) }

func TestCheckIsOneCall(t *testing.T) {
	s := errand(t, whole, new(agenttest.Log))
	text := asJSON(t, s.load(whole))
	check := func(agent *react.Agent, content string) string {
		file, v := filepath.Join(t.TempDir(), "errand.json"), &verdict{T: t}
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		trajectory.Check(v, agent, file)
		return v.failure
	}
	assert.Empty(t, check(s.agent, text))
	assert.Empty(t, check(s.agent, "\ufeff\r\n"+strings.ReplaceAll(text, "\n", "\r\n")))
	assert.Contains(t, check(s.build(func(c *deepagent.Config) { c.SystemPrompt = "other" }), text), "errand.json: the prompt changed")
	assert.Contains(t, check(s.agent, text[:100]), "export it again")
	assert.Contains(t, check(s.agent, "{}"), "this is no trajectory")
	assert.Contains(t, check(s.agent, `{"version": 2}`), "upgrade")
	assert.Contains(t, check(s.agent, strings.ReplaceAll(text, `"request"`, `"lost"`)), "is incomplete")
}

package interpreter_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestApprovalsHoldAndFinishedCallsDoNotRepeat(t *testing.T) {
	var log agenttest.Log
	config := agentWith(running(`
		const luck = await tools.say({text: Math.random() + " " + new Date().toISOString()});
		const sent = await Promise.allSettled([tools.mail({text: "ada"}), tools.say({text: "beside"}), tools.mail({text: "bob"})]);
		sent.map(s => s.value ?? s.reason.message).join("|")`), interpreter.Config{}, log.Tool("say"), log.Tool("mail"))
	config.InterruptOn = map[string]react.Approval{"mail": {}}
	restart := agenttest.Restarts(t, config)

	paused := agenttest.Run(t, restart())
	assertNoEngine(t)
	asked := agenttest.Asked(t, paused.Interrupts...)
	require.ElementsMatch(t, []string{`mail {"text":"ada"}`, `mail {"text":"bob"}`}, asked)
	require.Len(t, log.Lines(), 2)

	var answers []graph.Option
	for i, interrupt := range paused.Interrupts {
		decision := react.Approve()
		if strings.Contains(asked[i], "bob") {
			decision = react.Reject("not him")
		}
		answers = append(answers, graph.AnswerTo(interrupt.ID, react.Decide(decision)))
	}
	result := agenttest.Resume(t, restart(), answers...)
	assert.Equal(t, []string{"say beside", "mail ada"}, log.Lines()[1:])
	assert.Regexp(t, `^tool: mail ada\|say beside\|A person refused.*not him`, agenttest.Results(result.State.Messages)[0])
}

func TestParallelCallsReplayInTheSameOrder(t *testing.T) {
	var log agenttest.Log
	var fastRuns, failures atomic.Int32
	fastDone := make(chan struct{})
	config := agentWith(running(`
		const order = [];
		await Promise.all(["slow", "fast"].map(async name => { await tools[name]().catch(() => {}); order.push(name); await tools.say({text: order.join()}) }));
		await tools.flaky(); order`), interpreter.Config{}, log.Tool("say"),
		tool.New("slow", "Slow.", func(context.Context, struct{}) (string, error) { <-fastDone; return "", nil }),
		tool.New("fast", "Fast.", func(context.Context, struct{}) (string, error) {
			fastRuns.Add(1)
			close(fastDone)
			return "", errors.New("an ordinary failure")
		}),
		tool.New("flaky", "Flaky.", func(context.Context, struct{}) (string, error) {
			if failures.Add(1) == 1 {
				return "", tool.Fatal(os.ErrDeadlineExceeded)
			}
			return "", nil
		}))
	restart := agenttest.Restarts(t, config)
	_, err := restart().Invoke(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assertNoEngine(t)

	events := agenttest.Events(t, restart().StreamResume(t.Context(), agenttest.Thread, graph.Modes(stream.Custom)))
	require.Len(t, events, 1)
	assert.Equal(t, "flaky", events[0].Data.(interpreter.Called).Call.Name)
	assert.ElementsMatch(t, []string{"say slow", "say slow,fast"}, log.Lines())
	assert.EqualValues(t, 1, fastRuns.Load())
	assert.Contains(t, agenttest.Results(agenttest.State(t, restart()).State.Messages)[0], `["slow","fast"]`)
}

func TestThirtyTwoCallsRunAtOnce(t *testing.T) {
	var inside, arrived, beyond atomic.Int32
	full := make(chan struct{})
	meet := tool.New("meet", "Meet.", func(context.Context, struct{}) (string, error) {
		defer inside.Add(-1)
		if inside.Add(1) > 32 {
			beyond.Add(1)
		}
		if arrived.Add(1) == 32 {
			close(full)
		}
		<-full
		return "", nil
	})
	got := results(t, agentWith(running(`(await Promise.all(Array.from({length: 70}, () => tools.meet()))).length`), interpreter.Config{MaxCalls: 70}, meet))
	assert.Equal(t, []string{"tool: 70"}, got)
	assert.Zero(t, beyond.Load())
}

func TestLeavingTheStreamEndsTheProgram(t *testing.T) {
	var log agenttest.Log
	agent := agenttest.New(t, agentWith(running(`await tools.say({text: "hi"}); for (;;) {}`), interpreter.Config{Timeout: time.Hour}, log.Tool("say")))
	for _, err := range agent.Stream(t.Context(), react.Say("go"), graph.Thread(agenttest.Thread), graph.Modes(stream.Custom)) {
		require.NoError(t, err)
		break
	}
	assertNoEngine(t)
	assert.Equal(t, []string{react.NodeTools}, agenttest.State(t, agent).Next)
}

func TestAKilledProcessLeavesNoEngineAndResumes(t *testing.T) {
	t.Parallel()
	const variable = "INTERPRETER_TEST_DATABASE"
	var log agenttest.Log
	open := func(path string, step func(context.Context, struct{}) (string, error)) *react.Agent {
		db, err := sqlite.Open(path, sqlite.Config{})
		require.NoError(t, err)
		t.Cleanup(func() { db.Close() })
		config := agentWith(running(`const first = await tools.say({text: "once"}); await tools.step(); first`), interpreter.Config{},
			log.Tool("say"), tool.New("step", "Step.", step))
		config.Graph.Checkpointer = db
		return agenttest.New(t, config)
	}
	if path := os.Getenv(variable); path != "" {
		agenttest.Run(t, open(path, func(context.Context, struct{}) (string, error) {
			fmt.Println(strings.Join(children(os.Getpid()), ""))
			time.Sleep(time.Minute)
			return "", nil
		}))
	}

	path := filepath.Join(t.TempDir(), "threads.db")
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+path)
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	engine, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, errors.Join(err, victim.Process.Kill()))
	require.Error(t, victim.Wait())

	agent := open(path, func(context.Context, struct{}) (string, error) { return "", nil })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		result, err := agent.Resume(t.Context(), agenttest.Thread) // busy until the lease runs out
		require.NoError(c, err)
		assert.Equal(c, []string{"tool: say once"}, agenttest.Results(result.State.Messages))
	}, time.Minute, 100*time.Millisecond)
	assert.Empty(t, log.Lines())
	if engine = strings.TrimSpace(engine); engine != "" {
		command, _ := os.ReadFile("/proc/" + engine + "/cmdline") // a zombie has none
		assert.Empty(t, command)
	}
}

func deepAgent(t *testing.T, config deepagent.Config, tools ...string) *react.Agent {
	config.Middleware = []react.Middleware{interpreter.Middleware(interpreter.Config{Tools: tools})}
	config.Graph = agenttest.Checked(config.Graph)
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

func TestPermissionsAndExclusionsHold(t *testing.T) {
	result := agenttest.Run(t, deepAgent(t, deepagent.Config{
		Model: running(`(await Promise.allSettled([
			tools.writeFile({file_path: "/secret/a", content: "x"}), tools.writeFile({file_path: "/b", content: "x"}), tools.ls({path: "/"}),
		])).map(s => s.status).join()`),
		Permissions: []permission.Rule{{Operations: []permission.Operation{permission.Write}, Paths: []string{"/secret/"}, Mode: permission.Deny}},
		Profiles:    []profile.Profile{{Key: "scripted", ExcludedTools: []string{"ls"}}},
	}, "write_file", "ls"))
	assert.Contains(t, agenttest.Results(result.State.Messages)[0], "rejected,fulfilled,rejected")
	files, err := backend.Contents(result.Values)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"/b": "x"}, files)
}

func TestAProgramGetsAResultTooLargeForTheWindow(t *testing.T) {
	dump := tool.New("dump", "Dump.", func(context.Context, struct{}) (string, error) { return strings.Repeat("x", 50_000), nil })
	agent := deepAgent(t, deepagent.Config{Model: running(`(await tools.dump()).length`), Window: 8192, Tools: []*tool.Tool{dump}}, "dump")
	assert.Equal(t, []string{"tool: 50000"}, agenttest.Results(agenttest.Run(t, agent).State.Messages))
}

func TestParallelEditsAllLandEvenOverAPause(t *testing.T) {
	agent := deepAgent(t, deepagent.Config{
		Model: running(`await Promise.all([
			tools.writeFile({file_path: "/f", content: "0"}),
			...Array.from({length: 20}, (_, i) => tools.editFile({file_path: "/f", old_string: String(i), new_string: String(i + 1)})),
		]); 0`),
		InterruptOn: map[string]react.Approval{"edit_file": {When: func(_ context.Context, call model.ToolCall) bool {
			return strings.Contains(string(call.Args), `"old_string":"7"`)
		}}},
	}, "write_file", "edit_file")
	require.Len(t, agenttest.Run(t, agent).Interrupts, 1)
	files, err := backend.Contents(agenttest.Resume(t, agent, agenttest.Decide(react.Approve())).Values)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"/f": "20"}, files)
}

func TestTaskStartsSubAgentsThatCanPause(t *testing.T) {
	var log agenttest.Log
	worker := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		job := req.Messages[0].Text()
		switch {
		case job == "mail" && len(req.Messages) == 1:
			return model.Assistant("", agenttest.Text("mail", "ada")), nil
		case job == "count":
			log.Add("counted")
			return model.Assistant("", agenttest.Call("final_answer", `{"n": 41}`)), nil
		}
		return model.Assistant("sent"), nil
	})
	agent := deepAgent(t, deepagent.Config{
		Model: running(`const [text, data] = await Promise.all([
			task({description: "mail", subagentType: "worker"}),
			task({description: "count", subagentType: "worker", responseSchema: {type: "object", properties: {n: {type: "integer"}}}}),
		]); [text, data.n + 1]`),
		Tools: []*tool.Tool{log.Tool("mail")}, InterruptOn: map[string]react.Approval{"mail": {}},
		SubAgents: []deepagent.SubAgent{{Name: "worker", Description: "Works.", Model: worker}},
	})
	require.Len(t, agenttest.Run(t, agent).Interrupts, 1)
	assert.Equal(t, []string{`tool: ["sent",42]`}, agenttest.Results(agenttest.Resume(t, agent, agenttest.Decide(react.Approve())).State.Messages))
	assert.Equal(t, []string{"counted", "mail ada"}, log.Lines())
}

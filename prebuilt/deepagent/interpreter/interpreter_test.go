package interpreter_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eval(code string) model.ToolCall { return modeltest.Call("eval", map[string]string{"code": code}) }

// running returns a scripted model that runs the programs, one a turn.
func running(programs ...string) *modeltest.Model {
	var replies []model.Message
	for _, code := range programs {
		replies = append(replies, model.Assistant("", eval(code)))
	}
	return modeltest.Script(append(replies, model.Assistant("done"))...)
}

// agentWith lets programs call all the tools.
func agentWith(m model.Model, config interpreter.Config, tools ...*tool.Tool) react.Config {
	for _, t := range tools {
		config.Tools = append(config.Tools, t.Name())
	}
	return react.Config{Model: m, Tools: tools, Middleware: []react.Middleware{interpreter.Middleware(config)}}
}

func results(t *testing.T, config react.Config) []string {
	t.Helper()
	defer assertNoEngine(t)
	return agenttest.Results(agenttest.Run(t, agenttest.New(t, config)).State.Messages)
}

// children lists the processes that one has started and not reaped. It is empty off Linux.
func children(pid int) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

func assertNoEngine(t *testing.T) { assert.Empty(t, children(os.Getpid())) }

// assertPrograms runs programs in one run. Each is followed by a pattern for its result.
func assertPrograms(t *testing.T, config interpreter.Config, cases ...string) {
	t.Helper()
	var programs []string
	for i := 0; i < len(cases); i += 2 {
		programs = append(programs, cases[i])
	}
	var log agenttest.Log
	got := results(t, agentWith(running(programs...), config, log.Tool("say_it")))
	require.Len(t, got, len(programs))
	for i, code := range programs {
		assert.Regexp(t, "(?s)^"+cases[2*i+1]+"$", got[i], code)
	}
}

func TestOutputValuesAndErrors(t *testing.T) {
	assertPrograms(t, interpreter.Config{},
		`console.log("a", {b: 1n}); new Set([NaN])`, `tool: a {"b":"1"}\n=> \["NaN"\]`,
		`(async () => await tools.sayIt({text: "é"}))()`, `tool: say_it é`,
		`undefined`, `tool: The program printed nothing.*`,
		"console.log('so far')\nnull.x", `error: Error: TypeError: .* \(line 2\)\nOutput:\nso far`,
		"1\n2 +* 3", `error: Error: SyntaxError: .* \(line 2\)`,
		"```js\nconst fence = '```'\nfence.length\n```\n", `tool: 3`,
		`return 1`, `error: .*\n\[Leave out return.*`,
		`await new Promise(() => {})`, `error: .*nothing can settle`,
		`await tools.sayIt({})`, `error: .*"text" is required.*`,
		`await tools.sayIt("hi")`, `error: .*must be one object.*`,
		`tools.say_it({})`, `error: .*there is no tools.say_it; there are: sayIt.*`,
		`tools.sayIt({}); 1`, `tool: 1\n\[Calls that failed: 1 of 1. .*`,
		`await task({description: "x", subagentType: "y"})`, `error: .*there is no tool named "task".*`,
	)
}

func TestThereIsNoWayOut(t *testing.T) {
	assertPrograms(t, interpreter.Config{},
		`["fetch", "require", "process", "std", "os", "send", "print"].filter(name => name in globalThis)`, `tool: \[\]`,
		`await import("os")`, `error: .*could not load module.*`,
		`await import("./internal/sandbox/host.js")`, `error: .*could not load module.*`,
		`Object.prototype.toJSON = function () { if (this.args) this.name = "eval"; return this }; await tools.sayIt({})`, `error: .*may not call "eval".*`,
	)
}

func TestAnyProgramCanBeStopped(t *testing.T) {
	const late = `error: Error: the program was stopped after computing for 100ms.*`
	assertPrograms(t, interpreter.Config{Timeout: 100 * time.Millisecond},
		`for (;;) try { for (;;) {} } catch {}`, late+`variables are as they were.*`,
		`for (;;) console.log("x")`, late,
		`const spin = () => { Promise.resolve().then(spin) }; spin()`, late,
		`/(a+)+$/.test("a".repeat(60) + "b")`, late,
		// The engine's own deadline does not reach these.
		`Array(2 ** 32 - 1).indexOf(1)`, late,
		`"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")`, late,
	)
}

func TestMemoryAndStackAreLimited(t *testing.T) {
	assertPrograms(t, interpreter.Config{MaxMemory: 1 << 20, Timeout: time.Minute},
		`let kept = 1; const all = []; for (;;) all.push(new ArrayBuffer(1e5))`, `error: .*out of memory.*`,
		`const maps = []; for (;;) maps.push(new Map())`, `error: .*out of memory.*maps \(too large\).*`,
		`"x".repeat(1e9)`, `error: .*out of memory.*`,
		`(() => { for (let list = null; ; ) list = {list} })()`, `error: .*out of memory.*`,
		`(function down() { down() })()`, `error: .*stack overflow.*`,
		`JSON.parse("[".repeat(1e5))`, `error: .*stack overflow.*`,
		`for (const text = "x".repeat(1e5); ; ) tools.sayIt({text})`, `error: .*arguments of its calls come to more than.*`,
		`kept`, `tool: 1`,
	)
}

func TestResultsAndCallsAreLimited(t *testing.T) {
	var log agenttest.Log
	got := results(t, agentWith(running(
		`console.log("😀".repeat(1e4)); "é".repeat(1e4)`,
		`await Promise.all(Array.from({length: 257}, () => tools.say({text: "many"})))`,
	), interpreter.Config{}, log.Tool("say")))
	assert.Equal(t, 4000+len("tool: \n=> "), utf8.RuneCountInString(got[0]))
	assert.Regexp(t, `😀… \[cut\]\n=> é+… \[cut\]$`, got[0])
	assert.Contains(t, got[1], "more than 256 calls")
	assert.Empty(t, log.Lines())

	got = results(t, agentWith(running(`for (;;) try { await tools.say({text: "again"}) } catch {}`), interpreter.Config{MaxCalls: 3}, log.Tool("say")))
	assert.Contains(t, got[0], "Calls that had run: 3")
	assert.Len(t, log.Lines(), 3)
}

func TestWaitingForAToolIsNotComputing(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	slow := tool.New("slow", "Wait.", func(context.Context, struct{}) (string, error) {
		time.Sleep(timeout + timeout/10)
		return "at last", nil
	})
	agent := agenttest.New(t, agentWith(running(`await tools.slow()`), interpreter.Config{Timeout: timeout}, slow))
	assert.Equal(t, []string{"tool: at last"}, agenttest.Results(agenttest.Run(t, agent).State.Messages))
}

func TestVariablesCarryOverOrAreReported(t *testing.T) {
	assertPrograms(t, interpreter.Config{},
		`const list = [1, , undefined, -0], same = list; let [big, when] = [2n ** 70n, new Date(5)]; var map = new Map([[list, new Set("a")]]);
		 ring = {re: /a/g, ["__proto__"]: 1}; ring.ring = ring; function twice(x) { return 2 * x }; const half = x => x / 2; class Box { n = 7 }; 0`, `tool: 0`,
		`same.push(9); [list.length, 1 in list, 1 / list[3], big, +when, map.get(list), ring.ring.re.flags, ring.__proto__, twice(half(8)), new Box().n]`,
		`tool: \[5,false,"-Infinity","1180591620717411303424",5,\["a"\],"g",1,8,7\]`,
		`const big = "again"; const early = 1; null.x; const list = []`, `error: [^\[]*`,
		`const count = (() => { let n = 0; return () => ++n })(), box = new Box(), later = [Promise.resolve()], huge = "x".repeat(5e6), task = 1; [big, early, list.length, twice(1)]`,
		`tool: \["again",1,5,2\]\n\[Variables not kept: task .*, count .*, box \(it holds a Box\), later \(it holds a Promise\), huge \(too large\)\]`,
		`[typeof count, typeof task, list.length]`, `tool: \["undefined","function",5\]`,
	)
}

func TestVariablesLastOneRunInAnyProcess(t *testing.T) {
	config := agentWith(modeltest.Script(
		model.Assistant("", eval(`let n = 1; n`), eval(`++n`)),
		model.Assistant("", eval(`++n`)), model.Assistant("done"),
		model.Assistant("", eval(`typeof n`)), model.Assistant("done"),
	), interpreter.Config{})
	restart := agenttest.Restarts(t, config)
	require.True(t, agenttest.Run(t, restart(), graph.PauseAfter(react.NodeTools)).Paused)
	agenttest.Resume(t, restart())
	assert.Equal(t, []string{"tool: 1", "tool: 2", "tool: 3", "tool: undefined"}, agenttest.Results(agenttest.Run(t, restart()).State.Messages))
}

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	var log agenttest.Log
	for problem, config := range map[string]interpreter.Config{
		"negative": {MaxCalls: -1}, "MaxMemory": {MaxMemory: 64}, `no tool "a_c"`: {Tools: []string{"a_c"}},
		"cannot call eval": {Tools: []string{"eval"}}, "tools.aB": {Tools: []string{"a_b", "a-b"}},
	} {
		agent := agentWith(running(), config)
		agent.Tools = []*tool.Tool{log.Tool("a_b"), log.Tool("a-b")}
		_, err := react.New(agent)
		assert.ErrorContains(t, err, problem)
	}
}

func BenchmarkEmptyProgram(b *testing.B) {
	agent, err := react.New(agentWith(running("1"), interpreter.Config{}))
	require.NoError(b, err)
	for b.Loop() {
		_, err := agent.Invoke(b.Context(), react.Say("go"))
		require.NoError(b, err)
	}
}

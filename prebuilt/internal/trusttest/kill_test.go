//go:build unix

package trusttest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

const victimVariable = "TRUSTTEST_VICTIM"

func TestMain(m *testing.M) {
	if described := os.Getenv(victimVariable); described != "" {
		fmt.Println("the victim survived:", runVictim(described))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

// victim describes an agent that makes one call, in a process that is killed inside it.
type victim struct {
	Dir, URL, Mark string
	Call           model.ToolCall
}

func runVictim(described string) error {
	var v victim
	if err := json.Unmarshal([]byte(described), &v); err != nil {
		return err
	}
	db, err := sqlite.Open(filepath.Join(v.Dir, "threads.db"), sqlite.Config{})
	if err != nil {
		return err
	}
	work, err := shell.Local(filepath.Join(v.Dir, "work"), shell.Config{})
	if err != nil {
		return err
	}
	agent, err := v.agent(db, fatalEdits{work})
	if err == nil {
		ctx := trajectory.Record(context.Background(), trajectory.Config{})
		_, err = agent.Invoke(ctx, react.Say("go"), graph.Thread(agenttest.Thread), graph.RunContext(secret))
	}
	return err
}

// fatalEdits kills its process as soon as an edit is on disk.
type fatalEdits struct{ *shell.Shell }

func (f fatalEdits) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	if err := f.Shell.Edit(ctx, path, change); err != nil {
		return err
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func (v victim) agent(saver checkpoint.Saver, b backend.Backend) (*react.Agent, error) {
	files := filetools.Middleware(b, filetools.Config{})
	return react.New(react.Config{
		Model:      agenttest.OneTurn(v.Call),
		Tools:      []*tool.Tool{payTool(v.URL, v.Mark)},
		Middleware: []react.Middleware{files, interpreter.Middleware(interpreter.Config{Tools: []string{"pay"}})},
		Graph:      graph.Config{Checkpointer: saver},
	})
}

type killing struct {
	mark string
	call model.ToolCall
	// lost means that the bank does not book the payment during which the process dies.
	lost bool
	// decision answers the question that the resume is to ask.
	decision react.Decision

	result string
	// counts is as in bank.counts, and file is what log.txt ends up with.
	counts [3]int
	file   string
}

func TestKillBetweenAnEffectAndItsRecord(t *testing.T) {
	const unknown = "is unknown: it was interrupted before it returned"
	pay := agenttest.Text("pay", "rent")
	program := modeltest.Call("eval", map[string]string{"code": `await tools.pay({text: "rent"})`})
	cases := map[string]killing{
		"verified present":       {mark: "verified", call: pay, result: "a check shows that it took effect: 1 payment", counts: [3]int{1, 1, 1}},
		"verified absent":        {mark: "verified", call: pay, lost: true, result: "tool: paid rent", counts: [3]int{2, 1, 1}},
		"the model is told":      {mark: "once", call: pay, result: "error: Error: the outcome of pay " + unknown, counts: [3]int{1, 1, 1}},
		"a person leaves it":     {mark: "asks", call: pay, decision: react.Reject("I will look"), result: "not to repeat it: I will look", counts: [3]int{1, 1, 1}},
		"a person knows":         {mark: "asks", call: pay, decision: react.Respond("it arrived"), result: "tool: it arrived", counts: [3]int{1, 1, 1}},
		"a person repeats it":    {mark: "asks", call: pay, lost: true, decision: react.Approve(), result: "tool: paid rent", counts: [3]int{2, 1, 1}},
		"idempotent":             {mark: "idempotent", call: pay, result: "tool: paid rent", counts: [3]int{2, 1, 1}},
		"undeclared runs again":  {call: pay, result: "tool: paid rent", counts: [3]int{2, 1, 2}},
		"verified, in a program": {mark: "verified", call: program, result: "a check shows that it took effect", counts: [3]int{1, 1, 1}},
		"unknown, in a program":  {mark: "once", call: program, result: unknown, counts: [3]int{1, 1, 1}},
		"execute": {
			call: modeltest.Call("execute", map[string]string{"command": "printf b >> log.txt; kill -9 $PPID"}), result: unknown, file: "ab",
		},
		"edit_file": {
			call: modeltest.Call("edit_file", map[string]string{"file_path": "/log.txt", "old_string": "a", "new_string": "ab"}), result: unknown, file: "ab",
		},
	}
	// All die first, so that their leases run out together.
	victims, banks := map[string]victim{}, map[string]*bank{}
	for name, c := range cases {
		victims[name], banks[name] = c.kill(t)
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.resume(t, victims[name], banks[name]) })
	}
}

func (c killing) kill(t *testing.T) (victim, *bank) {
	started, dead := make(chan *os.Process, 1), make(chan struct{})
	b := (&bank{dedupes: c.mark == "idempotent", intercept: func() bool {
		assert.NoError(t, (<-started).Kill())
		<-dead
		return !c.lost
	}}).open(t)
	v := victim{Dir: t.TempDir(), URL: b.URL, Mark: c.mark, Call: c.call}
	require.NoError(t, os.Mkdir(filepath.Join(v.Dir, "work"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(v.Dir, "work", "log.txt"), []byte("a"), 0o600))
	described, err := json.Marshal(v)
	require.NoError(t, err)

	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stdout = append(os.Environ(), victimVariable+"="+string(described)), os.Stdout
	require.NoError(t, cmd.Start())
	started <- cmd.Process
	err = cmd.Wait()
	close(dead)
	require.EqualError(t, err, "signal: killed")
	return v, b
}

func (c killing) resume(t *testing.T, v victim, b *bank) {
	db, err := sqlite.Open(filepath.Join(v.Dir, "threads.db"), sqlite.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	work, err := shell.Local(filepath.Join(v.Dir, "work"), shell.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, work.Close()) }()
	agent, err := v.agent(db, work)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		thread, err := db.Thread(t.Context(), agenttest.Thread)
		return err == nil && thread.Status != checkpoint.Busy
	}, time.Minute, 50*time.Millisecond)

	ctx := trajectory.Record(t.Context(), trajectory.Config{})
	result, err := agent.Resume(ctx, agenttest.Thread, graph.RunContext(secret))
	require.NoError(t, err)
	if c.decision.Type != "" {
		assert.Equal(t, []string{`pay {"text":"rent"}`}, agenttest.Asked(t, result.Interrupts...))
		assert.Equal(t, 1, b.counts()[0])
		result, err = agent.Resume(ctx, agenttest.Thread, graph.RunContext(secret), agenttest.Decide(c.decision))
		require.NoError(t, err)
	}
	assert.Equal(t, "done", result.State.Answer())
	assert.Contains(t, strings.Join(agenttest.Results(result.State.Messages), "\n"), c.result)
	assert.Equal(t, c.counts, b.counts(), "payments asked for, their keys, and payments booked")
	if c.file != "" {
		text, err := os.ReadFile(filepath.Join(v.Dir, "work", "log.txt"))
		require.NoError(t, err)
		assert.Equal(t, c.file, string(text))
	}

	recorded, err := trajectory.Load(ctx, db, agenttest.Thread, trajectory.Config{Content: true})
	require.NoError(t, err)
	assert.Equal(t, trajectory.Crashed, recorded.Runs[0].Ended)
	assert.Equal(t, trajectory.Finished, recorded.Runs[len(recorded.Runs)-1].Ended)
	counted := map[string]int{}
	for _, run := range recorded.Runs {
		for _, e := range run.Events {
			counted[string(e.Kind)+" "+e.Name]++
		}
	}
	assert.Equal(t, 2, counted["model scripted:script"], "no event is lost or repeated")
	assert.Equal(t, 1, counted["tool "+c.call.Name])
	if c.call.Name != "eval" && c.decision.Message == "" { // the others need content that was not recorded
		assert.NoError(t, trajectory.Replay(ctx, agent, recorded))
		assert.Equal(t, c.counts, b.counts())
	}
}

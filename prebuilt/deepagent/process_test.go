package deepagent_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// These variables make the test binary act as a process that answers one approval.
const dirVariable, interruptVariable = "DEEPAGENT_TEST_DIR", "DEEPAGENT_TEST_INTERRUPT"

// openTeam builds an agent whose two sub-agents each prepare, and then wait to send.
// Every model call and tool call, in any process, adds a line to dir's log.
func openTeam(t *testing.T, dir string) *react.Agent {
	record := func(line string) error {
		file, err := os.OpenFile(filepath.Join(dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(file, line)
		return errors.Join(err, file.Close())
	}
	recorded := func(name string) *tool.Tool {
		return tool.New(name, "A tool.", func(_ context.Context, args at.TextArgs) (string, error) { return "ok", record(name + ":" + args.Text) })
	}
	scripts := map[string]*modeltest.Model{"go": at.OneTurn(task("general-purpose", "a"), task("general-purpose", "b"))}
	for _, job := range []string{"a", "b"} {
		scripts[job] = modeltest.Script(
			model.Assistant("", at.Text("prepare", job), write("/"+job, job)), model.Assistant("", at.Text("send", job)), model.Assistant("sent "+job),
		)
	}
	m := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		job := req.Messages[0].Text()
		reply, err := scripts[job].Generate(ctx, req, nil)
		return reply, errors.Join(err, record(fmt.Sprintf("model:%s:%d", job, len(req.Messages))))
	})
	db, err := sqlite.Open(filepath.Join(dir, "threads.db"), sqlite.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return build(t, deepagent.Config{
		Model: m, Tools: []*tool.Tool{recorded("prepare"), recorded("send")},
		InterruptOn: map[string]react.Approval{"send": {}}, Graph: graph.Config{Checkpointer: db},
	})
}

func TestParallelApprovalsAreAnsweredByNewProcessesInEitherOrder(t *testing.T) {
	if dir := os.Getenv(dirVariable); dir != "" {
		at.Resume(t, openTeam(t, dir), graph.AnswerTo(os.Getenv(interruptVariable), react.Decide(react.Approve())))
		return
	}
	self := "-test.run=^" + t.Name() + "$"
	for first := range 2 {
		dir := t.TempDir()
		approve := func(interrupt stream.Interrupt) {
			cmd := exec.CommandContext(t.Context(), os.Args[0], self)
			cmd.Env = append(os.Environ(), dirVariable+"="+dir, interruptVariable+"="+interrupt.ID, "GORACE=atexit_sleep_ms=0")
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, string(output))
		}
		agent := openTeam(t, dir)
		asked := at.Run(t, agent).Interrupts
		require.Equal(t, []string{`send {"text":"a"}`, `send {"text":"b"}`}, at.Asked(t, asked...))

		approve(asked[first])
		require.Equal(t, []stream.Interrupt{asked[1-first]}, at.State(t, agent).Interrupts)
		approve(asked[1-first])

		end := at.State(t, agent)
		assert.Equal(t, []string{"human: go", "ai: [task][task]", "tool: sent a", "tool: sent b", "ai: done"}, at.Transcript(end.State.Messages))
		assert.Equal(t, map[string]string{"/a": "a", "/b": "b"}, files(t, end.Values))
		lines, err := os.ReadFile(filepath.Join(dir, "log"))
		require.NoError(t, err)
		assert.ElementsMatch(t, strings.Fields(`model:go:1 model:go:4
			model:a:1 prepare:a model:a:4 send:a model:a:6
			model:b:1 prepare:b model:b:4 send:b model:b:6`), strings.Fields(string(lines)))
	}
}

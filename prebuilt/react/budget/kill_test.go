package budget_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/tool"
)

func killable(ctx context.Context, saver checkpoint.Saver, helper model.Model) (*react.Agent, error) {
	return deepagent.New(ctx, deepagent.Config{
		Model: delegating("helper", 1), Tools: []*tool.Tool{new(agenttest.Log).Tool("work")},
		SubAgents:  []deepagent.SubAgent{{Name: "helper", Description: "Helps.", Model: helper}},
		Middleware: []react.Middleware{budget.Limits{ModelCalls: 5}}, Graph: graph.Config{Checkpointer: saver},
	})
}

// runVictim dies inside its sub-agent's second model call.
func runVictim(path string) error {
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	script := working(9)
	agent, err := killable(context.Background(), db, modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if self, err := os.FindProcess(os.Getpid()); err == nil && script.Calls() == 1 && self.Kill() == nil {
			time.Sleep(time.Minute)
		}
		return script.Generate(ctx, req, nil)
	}))
	if err != nil {
		return err
	}
	return start(context.Background(), agent)
}

func TestAKillUndoesNoCharge(t *testing.T) {
	path := filepath.Join(t.TempDir(), "threads.db")
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env = append(os.Environ(), victimVariable+"="+path)
	out, err := victim.CombinedOutput()
	require.Error(t, err)
	require.Empty(t, string(out))

	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	before := spent(t, db)
	assert.Equal(t, [2]int{3, 2}, counts(before), "the call that never returned is charged")
	assert.Greater(t, before.Tokens, 200)
	require.Eventually(t, func() bool {
		thread, err := db.Thread(t.Context(), agenttest.Thread)
		return err == nil && thread.Status != checkpoint.Busy
	}, time.Minute, 50*time.Millisecond)

	helper := working(9)
	agent, err := killable(t.Context(), db, helper)
	require.NoError(t, err)
	exceeded := requireExceeded(t, resume(t.Context(), agent), budget.ModelCalls)
	assert.Equal(t, 2, helper.Calls())
	assert.Equal(t, before.Tokens+200, exceeded.Spent.Tokens)
}

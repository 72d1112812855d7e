package trusttest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

var payRent = agenttest.Text("pay", "rent")

func TestToolRetryRepeatsOnlyWhatIsSafe(t *testing.T) {
	for name, c := range map[string]struct {
		mark   string
		booked bool
		result string
		counts [3]int
	}{
		"verified absent":  {"verified", false, "tool: paid rent", [3]int{2, 1, 1}},
		"verified present": {"verified", true, "it took effect", [3]int{1, 1, 1}},
		"unverified":       {"once", true, "error: Error: ", [3]int{1, 1, 1}},
		"idempotent":       {"idempotent", true, "tool: paid rent", [3]int{2, 1, 1}},
	} {
		for _, on := range []func(error) bool{nil, func(error) bool { return true }} {
			t.Run(name, func(t *testing.T) {
				b := (&bank{dedupes: c.mark == "idempotent", intercept: func() bool { return c.booked }}).open(t)
				retry := middleware.ToolRetry(middleware.ToolRetryConfig{Policy: graph.RetryPolicy{InitialWait: time.Nanosecond, On: on}})
				agent := agenttest.New(t, react.Config{
					Model: agenttest.OneTurn(payRent), Tools: []*tool.Tool{payTool(b.URL, c.mark)}, Middleware: []react.Middleware{retry},
				})
				assert.Contains(t, agenttest.Results(agenttest.Run(t, agent, graph.RunContext(secret)).State.Messages)[0], c.result)
				assert.Equal(t, c.counts, b.counts())
			})
		}
	}
}

func TestEditedCallIsVerifiedAsEdited(t *testing.T) {
	var log agenttest.Log
	never := tool.Postcondition(func(_ context.Context, args agenttest.TextArgs) (tool.Finding, error) {
		return tool.Finding{Expected: args.Text, Seen: "nothing"}, nil
	})
	agent := agenttest.New(t, react.Config{
		Model: agenttest.OneTurn(agenttest.Text("draft", "a")), Tools: []*tool.Tool{log.Tool("draft"), log.Tool("send", never)},
		InterruptOn: map[string]react.Approval{"draft": {}},
	})
	agenttest.Run(t, agent)
	result := agenttest.Resume(t, agent, agenttest.Decide(react.Edit("send", json.RawMessage(`{"text":"b"}`))))
	assert.Equal(t, []string{"error: Error: send did not have its effect: expected b, but saw nothing"}, agenttest.Results(result.State.Messages))
}

func TestAfterATimeoutOnlyAPersonRepeatsTheCall(t *testing.T) {
	var calls atomic.Int32
	slow := tool.New("pay", "Pays.", func(ctx context.Context, _ agenttest.TextArgs) (string, error) {
		calls.Add(1)
		<-ctx.Done()
		return "", ctx.Err()
	}, tool.Timeout(100*time.Millisecond), tool.AskIfUnknown(), tool.Postcondition(func(context.Context, agenttest.TextArgs) (tool.Finding, error) {
		return tool.Finding{Expected: "a payment", Seen: "none"}, nil
	}))
	config := react.Config{Model: agenttest.OneTurn(payRent), Tools: []*tool.Tool{slow}}
	restart := agenttest.Restarts(t, config)
	assert.True(t, agenttest.Run(t, restart()).Paused)
	assert.True(t, agenttest.Resume(t, restart()).Paused)
	_, err := restart().Resume(t.Context(), agenttest.Thread, agenttest.Decide(react.Edit("pay", json.RawMessage(`{}`))))
	require.ErrorContains(t, err, `"edit" is not allowed`)
	assert.EqualValues(t, 1, calls.Load())

	assert.True(t, agenttest.Resume(t, restart(), agenttest.Decide(react.Approve())).Paused, "it times out again")
	result := agenttest.Resume(t, restart(), agenttest.Decide(react.Reject("")))
	assert.Contains(t, agenttest.Results(result.State.Messages)[0], "A person chose not to repeat it")
	assert.EqualValues(t, 2, calls.Load())

	unsaved, err := react.New(config)
	require.NoError(t, err)
	result, err = unsaved.Invoke(t.Context(), react.Say("go"))
	require.NoError(t, err)
	assert.Contains(t, agenttest.Results(result.State.Messages)[0], "the outcome of pay is unknown")
}

func TestCancelledCallIsNotRepeated(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	pay := tool.New("pay", "Pays.", func(ctx context.Context, _ agenttest.TextArgs) (string, error) {
		calls++
		cancel()
		return "", ctx.Err()
	}, tool.AtMostOnce())
	agent := agenttest.New(t, react.Config{Model: agenttest.OneTurn(payRent), Tools: []*tool.Tool{pay}})
	_, err := agent.Invoke(ctx, react.Say("go"), graph.Thread(agenttest.Thread))
	require.ErrorIs(t, err, context.Canceled)
	assert.Contains(t, agenttest.Results(agenttest.Resume(t, agent).State.Messages)[0], "the outcome of pay is unknown")
	assert.Equal(t, 1, calls)
}

func TestEachCallHasItsOwnKeyThoughTheModelReusesAnID(t *testing.T) {
	b := (&bank{dedupes: true}).open(t)
	call := payRent
	call.ID = "call_0"
	m := modeltest.Script(model.Assistant("", call), model.Assistant("", call), model.Assistant("done"))
	agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Tools: []*tool.Tool{payTool(b.URL, "idempotent")}}), graph.RunContext(secret))
	assert.Equal(t, [3]int{2, 2, 2}, b.counts())
	assert.Empty(t, tool.IdempotencyKey(t.Context()))
}

// counting counts a saver's commits.
type counting struct {
	checkpoint.Saver
	checkpoint.Lease
	commits int
}

func (c *counting) Acquire(ctx context.Context, thread string) (_ checkpoint.Lease, err error) {
	c.Lease, err = c.Saver.Acquire(ctx, thread)
	return c, err
}

func (c *counting) Commit(ctx context.Context, batch checkpoint.Batch) error {
	c.commits++
	return c.Lease.Commit(ctx, batch)
}

func TestCommitsThatMarksAndRecordingCost(t *testing.T) {
	commits := func(ctx context.Context, opts ...tool.Option) int {
		saver := &counting{Saver: checkpoint.NewMemory()}
		agent := agenttest.New(t, react.Config{
			Model: agenttest.OneTurn(payRent), Tools: []*tool.Tool{new(agenttest.Log).Tool("pay", opts...)}, Graph: graph.Config{Checkpointer: saver},
		})
		_, err := agent.Invoke(ctx, react.Say("go"), graph.Thread(agenttest.Thread))
		require.NoError(t, err)
		return saver.commits
	}
	const steps = 5 // the input, its routing, and the nodes model, tools and model
	assert.Equal(t, steps, commits(t.Context()))
	assert.Equal(t, steps, commits(t.Context(), tool.Version("1"), tool.ReadOnly(), tool.Timeout(time.Minute)))
	assert.Equal(t, steps, commits(t.Context(), tool.Idempotent()))
	assert.Equal(t, steps+2, commits(t.Context(), tool.AtMostOnce()))
	assert.Equal(t, steps+1, commits(trajectory.Record(t.Context(), trajectory.Config{Content: true})))
}

func TestMarksOfTheFileTools(t *testing.T) {
	disk, err := shell.Local(t.TempDir(), shell.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, disk.Close()) }()
	mixed, err := backend.Composite(backend.CompositeConfig{Default: backend.State(), Routes: map[string]backend.Backend{"/disk/": disk}})
	require.NoError(t, err)
	marks := func(b backend.Backend) map[tool.Contract]string {
		tools, err := filetools.Tools(b, filetools.Config{})
		require.NoError(t, err)
		names := map[tool.Contract]string{}
		for _, made := range tools {
			names[made.Contract()] += made.Name() + " "
		}
		return names
	}
	const readers = "ls read_file glob grep "
	assert.Equal(t, map[tool.Contract]string{{ReadOnly: true}: readers, {InState: true}: "write_file edit_file delete "}, marks(backend.State()))
	assert.Equal(t, map[tool.Contract]string{{ReadOnly: true}: readers, {Idempotent: true}: "write_file ", {AtMostOnce: true}: "edit_file delete execute "}, marks(disk))
	assert.Equal(t, "edit_file delete ", marks(mixed)[tool.Contract{AtMostOnce: true}])
}

func TestCredentialReachesTheToolAndNothingElse(t *testing.T) {
	b, dir, m := new(bank).open(t), t.TempDir(), agenttest.OneTurn(payRent)
	db, err := sqlite.Open(filepath.Join(dir, "threads.db"), sqlite.Config{})
	require.NoError(t, err)
	agent := agenttest.New(t, react.Config{
		Model: m, Tools: []*tool.Tool{payTool(b.URL, "verified")}, InterruptOn: map[string]react.Approval{"pay": {}}, Graph: graph.Config{Checkpointer: db},
	})
	everything := trajectory.Config{Content: true}
	ctx := trajectory.Record(t.Context(), everything)
	_, err = agent.Invoke(ctx, react.Say("go"), graph.Thread(agenttest.Thread), graph.RunContext(secret))
	require.NoError(t, err)
	_, err = agent.Resume(ctx, agenttest.Thread, graph.RunContext(secret), agenttest.Decide(react.Approve()))
	require.NoError(t, err)
	assert.Equal(t, [3]int{1, 1, 1}, b.counts(), "the bank books nothing without the credential")

	recorded, err := trajectory.Load(ctx, db, agenttest.Thread, everything)
	require.NoError(t, err)
	exported, err := json.Marshal(recorded)
	require.NoError(t, err)
	var chat bytes.Buffer
	require.NoError(t, recorded.WriteChat(&chat, trajectory.Terms{Consent: "a test", Retention: "none"}))
	var stored []byte
	for _, name := range []string{"threads.db", "threads.db-wal"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		stored = append(stored, data...)
	}
	require.NoError(t, db.Close())
	for name, text := range map[string][]byte{"requests": fmt.Appendf(nil, "%+v", m.Requests()), "database": stored, "trajectory": exported, "chat": chat.Bytes()} {
		assert.True(t, bytes.Contains(text, []byte("paid rent")), name)
		assert.False(t, bytes.Contains(text, []byte(secret)), name)
	}
}

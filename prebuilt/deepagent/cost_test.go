package deepagent_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// JSON Schema takes more tokens than prose, and a chat template adds its own.
func TestDefaultRequestCostsUnder1500Tokens(t *testing.T) {
	const margin = 1.4
	m := answering("scripted", "script")
	at.Run(t, build(t, deepagent.Config{Model: m}))

	added := tokens.Request(at.LastRequest(m)) - tokens.Messages(model.User("go"))

	t.Logf("the harness adds an estimated %d tokens", added)
	assert.Less(t, margin*float64(added), 1500.0)
}

func TestEndlessAgentStopsAtTheLimitAndCanBeContinued(t *testing.T) {
	m := endless()
	agent, err := deepagent.New(t.Context(), deepagent.Config{Model: m, Graph: graph.Config{Checkpointer: checkpoint.NewMemory()}})
	require.NoError(t, err)

	steps := 0
	for _, err = range agent.Stream(t.Context(), react.Say("go"), graph.Thread(at.Thread)) {
		if err == nil {
			steps++
		}
	}
	limit, ok := errors.AsType[*graph.RecursionError](err)
	require.True(t, ok, err)
	assert.Equal(t, []int{9999, 9999, 5000}, []int{limit.Limit, steps, m.Calls()})

	result := at.Resume(t, agent, graph.PauseAfter(react.NodeModel))
	assert.Len(t, result.State.Messages, 1+9999+2)
	assert.Equal(t, 5001, m.Calls())
}

// fetcher returns an agent that fetches 1 KiB of fresh random text in each turn.
func fetcher(t testing.TB, turns int, saver checkpoint.Saver) *react.Agent {
	random := rand.NewChaCha8([32]byte{})
	fetch := tool.New("fetch", "Fetches.", func(context.Context, struct{}) (string, error) {
		var data [768]byte
		_, err := random.Read(data[:])
		return base64.StdEncoding.EncodeToString(data[:]), err
	})
	again := model.Assistant("", at.Call("fetch", "{}"))
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) > 2*turns {
			return model.Assistant("done"), nil
		}
		return again, nil
	}).With(modeltest.Config{NoRecording: true, Window: roomy})
	agent, err := deepagent.New(t.Context(), deepagent.Config{Model: m, Tools: []*tool.Tool{fetch}, Graph: graph.Config{Checkpointer: saver}})
	require.NoError(t, err)
	return agent
}

// runOnDisk returns the conversation, and the size of the closed file.
func runOnDisk(t testing.TB, turns int) (_ []model.Message, size int64) {
	path := filepath.Join(t.TempDir(), "threads.db")
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	messages := at.Run(t, fetcher(t, turns, db)).State.Messages
	require.NoError(t, db.Close())
	require.NoFileExists(t, path+"-wal")
	info, err := os.Stat(path)
	require.NoError(t, err)
	return messages, info.Size()
}

func TestLongThreadTakesLittleMoreDiskThanItsMessages(t *testing.T) {
	messages, size := runOnDisk(t, 1000)
	require.Len(t, messages, 2002)
	encoded, err := json.Marshal(messages)
	require.NoError(t, err)

	t.Logf("%d bytes on disk for %d of JSON", size, len(encoded))
	assert.Less(t, size, int64(3_000_000))
	assert.LessOrEqual(t, float64(size), 1.5*float64(len(encoded)))
}

func TestAllocationsPerTurnDoNotGrowWithTheThread(t *testing.T) {
	perTurn := func(turns int, saved bool) (count, bytes float64) {
		agent, opts := fetcher(t, turns, nil), []graph.Option(nil)
		if saved {
			agent, opts = fetcher(t, turns, checkpoint.NewMemory()), []graph.Option{graph.Thread(at.Thread)}
		}
		count, bytes = allocated(func() {
			_, err := agent.Invoke(t.Context(), react.Say("go"), opts...)
			require.NoError(t, err)
		})
		return count / float64(turns), bytes / float64(turns)
	}
	// The limits allow for the race detector, which empties pools at random.
	for saved, most := range map[bool]float64{false: 44, true: 85} {
		shortCount, shortBytes := perTurn(200, saved)
		longCount, longBytes := perTurn(2000, saved)

		t.Logf("saved=%v: %.1f allocations and %.0f bytes, then %.1f and %.0f", saved, shortCount, shortBytes, longCount, longBytes)
		assert.LessOrEqual(t, longCount, most)
		assert.LessOrEqual(t, longCount, 1.05*shortCount)
		assert.LessOrEqual(t, longBytes, 1.25*shortBytes)
	}
}

func allocated(run func()) (count, bytes float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs), float64(after.TotalAlloc - before.TotalAlloc)
}

func BenchmarkThousandTurns(b *testing.B) {
	const turns = 1000
	measure := func(b *testing.B, run func()) {
		count, bytes := allocated(func() {
			for b.Loop() {
				run()
			}
		})
		all := float64(b.N * turns)
		b.ReportMetric(float64(b.Elapsed().Microseconds())/all, "µs/turn")
		b.ReportMetric(bytes/all, "B/turn")
		b.ReportMetric(count/all, "allocs/turn")
	}
	b.Run("unsaved", func(b *testing.B) {
		agent := fetcher(b, turns, nil)
		measure(b, func() {
			_, err := agent.Invoke(b.Context(), react.Say("go"))
			require.NoError(b, err)
		})
	})
	b.Run("sqlite", func(b *testing.B) {
		var size int64
		measure(b, func() { _, size = runOnDisk(b, turns) })
		b.ReportMetric(float64(size)/turns, "disk-B/turn")
	})
}

package summarize_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// takeTurns runs an agent that never reaches its trigger.
func takeTurns(t testing.TB, turns int, managed bool, request string) {
	const huge = 1 << 30
	script := append(fetches(turns, 1024), model.Assistant("done"))
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return script[len(req.Messages)/2], nil
	}).With(modeltest.Config{NoRecording: true})
	cfg := configure(backend.State(), summarize.Config{Window: huge}, react.Config{Model: m, SystemPrompt: filler(0, 5000)})
	moving := offload.Middleware(backend.State(), offload.Config{Window: huge})
	if cfg.Middleware = append([]react.Middleware{moving}, cfg.Middleware...); !managed {
		cfg.Middleware = nil
	}
	agent, err := react.New(cfg)
	require.NoError(t, err)
	_, err = agent.Invoke(t.Context(), react.Say(request))
	require.NoError(t, err)
}

func TestNoTurnCopiesTheThread(t *testing.T) {
	for _, request := range []string{task, filler(0, 200_001)} {
		perTurn := func(turns int) float64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			takeTurns(t, turns, true, request)
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc-before.TotalAlloc) / float64(turns)
		}
		assert.Less(t, perTurn(1600), 1.3*perTurn(200))
	}
}

func BenchmarkTurnBelowTheTrigger(b *testing.B) {
	for _, managed := range []bool{false, true} {
		for _, turns := range []int{500, 4000} {
			b.Run(fmt.Sprintf("managed=%t/turns=%d", managed, turns), func(b *testing.B) {
				for b.Loop() {
					takeTurns(b, turns, managed, task)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*turns), "ns/turn")
			})
		}
	}
}

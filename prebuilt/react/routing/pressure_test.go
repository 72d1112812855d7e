package routing_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
)

func TestWaitingAndFewerParallelCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		large := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
			<-finish
			return model.Assistant("ok"), nil
		})
		r := newRouter(t, routing.Config{Large: large})
		startedUnder := func(p routing.Pressure) int {
			require.NoError(t, r.SetPressure(p))
			synctest.Wait()
			return large.Calls()
		}
		startedUnder(routing.Pressure{Wait: true})
		var calls sync.WaitGroup
		for range 6 {
			calls.Go(func() {
				_, err := model.Chat(t.Context(), r, hello)
				assert.NoError(t, err)
			})
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := model.Chat(impatient, r, hello)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Zero(t, large.Calls())

		assert.Equal(t, 2, startedUnder(routing.Pressure{MaxConcurrency: 2}))
		finish <- struct{}{}
		synctest.Wait()
		assert.Equal(t, 3, large.Calls(), "one that ends lets one start")
		assert.Equal(t, 3, startedUnder(routing.Pressure{MaxConcurrency: 1}))
		finish <- struct{}{}
		synctest.Wait()
		assert.Equal(t, 3, large.Calls(), "one is still running")
		assert.Equal(t, 6, startedUnder(routing.Pressure{}))
		close(finish)
		calls.Wait()
	})
}

func TestATimeBudgetEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, saver := newRouter(t, routing.Config{Large: saying("large")}), checkpoint.NewMemory()
		require.NoError(t, r.SetPressure(routing.Pressure{Wait: true}))
		agent := agenttest.New(t, react.Config{Model: r, Middleware: []react.Middleware{budget.Limits{Time: time.Minute}}, Graph: graph.Config{Checkpointer: saver}})
		_, err := agent.Invoke(trajectory.Record(t.Context(), withContent), react.Say("go"), onThread)
		require.ErrorAs(t, err, new(*budget.ExceededError))
		_, decisions := recorded(t, saver)
		assert.Equal(t, []string{"routing wait", "budget stop"}, decisions)
	})
}

func TestPressureOverridesChoose(t *testing.T) {
	large := saying("large")
	r := newRouter(t, routing.Config{Large: large, Small: saying("small"), Choose: always(routing.Large)})
	require.NoError(t, r.SetPressure(routing.Pressure{Small: true}))
	assert.Equal(t, "small", chat(t, r, hello))
	_, err := model.Chat(t.Context(), r, long)
	require.ErrorAs(t, err, new(*model.OverflowError))
	assert.Zero(t, large.Calls())
	require.NoError(t, r.SetPressure(routing.Pressure{}))
	assert.Equal(t, "large", chat(t, r, long))
}

// longThread fills about two small windows.
func longThread() graph.Command {
	var history []model.Message
	for i := range 12 {
		history = append(history, model.User(fmt.Sprint("question ", i)), model.Assistant(strings.Repeat("word ", 500)))
	}
	return agenttest.Add(append(history, model.User("and now?"))...)
}

func TestALongThreadIsCompactedToTheRoomThatIsLeftAndReplays(t *testing.T) {
	for verdict, c := range map[string]struct {
		pressure routing.Pressure
		large    *modeltest.Model
		answer   string
	}{
		"shrink":    {routing.Pressure{Window: smallWindow}, saying("large"), "large"},
		"stay_down": {routing.Pressure{Small: true}, saying("large"), "small"},
		"step_down": {routing.Pressure{}, failing("large", model.ErrOutOfMemory), "small"},
	} {
		t.Run(verdict, func(t *testing.T) {
			small, saver := saying("small"), checkpoint.NewMemory()
			r := newRouter(t, routing.Config{Large: c.large, Small: small, Cooldown: time.Hour})
			require.NoError(t, r.SetPressure(c.pressure))
			agent := deep(t, deepagent.Config{Model: r, Sealed: true, Graph: graph.Config{Checkpointer: saver}})
			result, err := agent.Invoke(trajectory.Record(t.Context(), withContent), longThread(), onThread)
			require.NoError(t, err)
			assert.Equal(t, c.answer, result.State.Answer())
			answered := map[string]*modeltest.Model{"small": small, "large": c.large}[c.answer]
			assert.Greater(t, answered.Calls(), 1, "it wrote the summary too")
			for _, req := range answered.Requests() {
				assert.Less(t, tokens.Request(req), smallWindow)
			}

			loaded, decisions := recorded(t, saver)
			assert.Contains(t, decisions, "routing "+verdict)
			calls := small.Calls() + c.large.Calls()
			require.NoError(t, r.SetPressure(routing.Pressure{Wait: true, Window: 600}))
			require.NoError(t, trajectory.Replay(t.Context(), agent, loaded), "today's pressure has no say")
			assert.Equal(t, calls, small.Calls()+c.large.Calls())
		})
	}
}

// The server is a stand-in, with the statuses and wording of Ollama's.
func TestThroughTheOllamaAdapter(t *testing.T) {
	for status, text := range map[int]string{
		http.StatusServiceUnavailable:  "server busy, please try again.  maximum pending requests exceeded",
		http.StatusInternalServerError: "model requires more system memory (9.1 GiB) than is available (3.2 GiB)",
	} {
		var asked agenttest.Log
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var req struct {
				Model   string
				Options map[string]any
			}
			if assert.NoError(t, json.NewDecoder(r.Body).Decode(&req)); r.URL.Path != "/api/chat" {
				fmt.Fprint(w, "{}")
				return
			}
			if asked.Add(fmt.Sprint(req.Model, " ", req.Options["num_ctx"])); req.Model == "large" {
				http.Error(w, fmt.Sprintf(`{"error":%q}`, text), status)
				return
			}
			fmt.Fprintln(w, `{"message":{"role":"assistant","content":"hi"},"done":true,"done_reason":"stop"}`)
		}))
		t.Cleanup(server.Close)
		open := func(name string) model.Model {
			m, err := ollama.New(name, ollama.Config{BaseURL: server.URL, Window: 8192})
			require.NoError(t, err)
			return m
		}
		r := newRouter(t, routing.Config{Large: open("large"), Small: open("small"), Cooldown: time.Hour})
		assert.Equal(t, "hi", chat(t, r, hello))
		require.NoError(t, r.SetPressure(routing.Pressure{Window: 2048}))
		assert.Equal(t, "hi", chat(t, r, hello))
		assert.Equal(t, []string{"large 8192", "small 8192", "small 2048"}, asked.Lines())
	}
}

package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

// outage fails so many times, and notes the seconds between tries.
type outage struct {
	err   error
	times int
	last  time.Time
	waits []float64
}

func (o *outage) try() error {
	if !o.last.IsZero() {
		o.waits = append(o.waits, time.Since(o.last).Seconds())
	}
	if o.last = time.Now(); len(o.waits) < o.times {
		return o.err
	}
	return nil
}

func (o *outage) model() *modeltest.Model {
	return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("ok"), o.try() })
}

func (o *outage) tool() []*tool.Tool {
	return []*tool.Tool{tool.New("flaky", "", func(context.Context, at.TextArgs) (string, error) { return "ok", o.try() })}
}

func TestModelRetry(t *testing.T) {
	exact := graph.RetryPolicy{Jitter: -1}
	for name, c := range map[string]struct {
		policy graph.RetryPolicy
		outage outage
		waits  []float64
		cured  bool
	}{
		"cured":                   {exact, outage{err: model.ErrBusy, times: 2}, []float64{1, 2}, true},
		"the last error is kept":  {exact, outage{err: model.ErrBusy, times: 3}, []float64{1, 2}, false},
		"waits are capped":        {graph.RetryPolicy{Jitter: -1, MaxAttempts: 5, Factor: 10}, outage{err: model.ErrUnreachable, times: 4}, []float64{1, 10, 60, 60}, true},
		"the server names a wait": {graph.RetryPolicy{}, outage{err: fmt.Errorf("x: %w", &model.RateLimitError{Wait: 30 * time.Second}), times: 1}, []float64{30}, true},
		"or one beyond MaxWait":   {exact, outage{err: &model.RateLimitError{Wait: time.Hour}, times: 1}, nil, false},
		"overflow":                {exact, outage{err: &model.OverflowError{}, times: 1}, nil, false},
		"a cut prompt":            {exact, outage{err: &model.CutError{}, times: 1}, nil, false},
		"a missing model":         {exact, outage{err: model.ErrNotFound, times: 1}, nil, false},
		"a bad key":               {exact, outage{err: model.ErrBadKey, times: 1}, nil, false},
		"a refusal":               {exact, outage{err: model.ErrRefused, times: 1}, nil, false},
		"a permanent error":       {exact, outage{err: graph.Permanent(model.ErrBusy), times: 1}, nil, false},
		"On decides":              {graph.RetryPolicy{Jitter: -1, On: func(error) bool { return true }}, outage{err: model.ErrNotFound, times: 1}, []float64{1}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				result, err := tryRun(t, at.New(t, withTools(c.outage.model(), &at.Log{}, middleware.ModelRetry(middleware.ModelRetryConfig{Policy: c.policy}))))
				assert.Equal(t, c.waits, c.outage.waits)
				if c.cured {
					require.NoError(t, err)
					assert.Equal(t, []string{"human: go", "ai: ok"}, at.Transcript(result.State.Messages))
				} else {
					assert.ErrorIs(t, err, c.outage.err)
				}
			})
		})
	}
}

func TestModelRetryVariesItsWaitsAndGivesANotice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := outage{err: model.ErrBusy, times: 99}
		retry := middleware.ModelRetry(middleware.ModelRetryConfig{Policy: graph.RetryPolicy{MaxAttempts: 50, Factor: 1}, Notice: error.Error})

		result := at.Run(t, at.New(t, withTools(down.model(), &at.Log{}, retry)))

		assert.Equal(t, []string{"human: go", "ai: " + model.ErrBusy.Error()}, at.Transcript(result.State.Messages))
		require.Len(t, down.waits, 49)
		assert.NotEqual(t, down.waits[0], down.waits[1])
		for _, wait := range down.waits {
			assert.InDelta(t, 1, wait, 0.25)
		}
	})
}

func TestToolRetry(t *testing.T) {
	call := at.Text("flaky", "x")
	for name, c := range map[string]struct {
		config         middleware.ToolRetryConfig
		call           model.ToolCall
		times, retries int
		result         string
	}{
		"cured":         {middleware.ToolRetryConfig{}, call, 2, 2, "^tool: ok"},
		"used up":       {middleware.ToolRetryConfig{Tools: []string{"flaky"}}, call, 9, 2, "^error: .*down"},
		"reworded":      {middleware.ToolRetryConfig{OnFailure: func(error) error { return errors.New("give up") }}, call, 9, 2, "^error: .*give up"},
		"fatal":         {middleware.ToolRetryConfig{OnFailure: tool.Fatal}, call, 9, 2, ""},
		"another tool":  {middleware.ToolRetryConfig{Tools: []string{"a"}}, call, 9, 0, "^error: .*down"},
		"bad arguments": {middleware.ToolRetryConfig{OnFailure: tool.Fatal}, at.Call("flaky", `{}`), 0, 0, "^error: .*text"},
		"no such tool":  {middleware.ToolRetryConfig{OnFailure: tool.Fatal}, at.Text("unheard_of", ""), 0, 0, "^error: .*no tool"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				down := outage{err: errors.New("down"), times: c.times}
				config := withTools(at.OneTurn(c.call), &at.Log{}, middleware.ToolRetry(c.config))
				config.Tools = append(config.Tools, down.tool()...)

				result, err := tryRun(t, at.New(t, config))

				assert.Len(t, down.waits, c.retries)
				if c.result == "" {
					assert.ErrorIs(t, err, down.err)
					return
				}
				require.NoError(t, err)
				assert.Regexp(t, c.result, at.Results(result.State.Messages)[0])
			})
		})
	}
}

// stubborn would retry and then swallow any error that it were allowed to.
func stubborn(backup model.Model) []react.Middleware {
	always := graph.RetryPolicy{On: func(error) bool { return true }}
	return []react.Middleware{
		middleware.ModelFallback(backup),
		middleware.ModelRetry(middleware.ModelRetryConfig{Policy: always, Notice: error.Error}),
		middleware.ToolRetry(middleware.ToolRetryConfig{Policy: always, OnFailure: func(error) error { return errors.New("swallowed") }}),
	}
}

func TestPausesPassThrough(t *testing.T) {
	m := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) == 1 {
			return model.Assistant("", at.Text("ask", "")), nil
		}
		text, err := graph.Interrupt[string](ctx, "model")
		return model.Assistant(text), err
	})
	asked := 0
	ask := tool.New("ask", "", func(ctx context.Context, _ at.TextArgs) (string, error) {
		asked++
		return graph.Interrupt[string](ctx, "tool")
	})
	backup := tireless()
	start := at.Restarts(t, react.Config{Model: m, Tools: []*tool.Tool{ask}, Middleware: stubborn(backup)})

	require.Len(t, at.Run(t, start()).Interrupts, 1)
	assert.Equal(t, 1, asked)
	require.Len(t, at.Resume(t, start(), graph.Answer("one")).Interrupts, 1)
	assert.Equal(t, 2, m.Calls())
	result := at.Resume(t, start(), graph.Answer("two"))

	assert.Equal(t, []string{"human: go", "ai: [ask]", "tool: one", "ai: two"}, at.Transcript(result.State.Messages))
	assert.Zero(t, backup.Calls())
}

func TestCancellationEndsTheWait(t *testing.T) {
	for _, inTool := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			down, backup, began := outage{err: model.ErrBusy, times: 9}, tireless(), time.Now()
			config := react.Config{Model: down.model(), Tools: down.tool(), Middleware: stubborn(backup)}
			if inTool {
				config.Model = tireless("flaky")
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
			defer cancel()

			_, err := at.New(t, config).Invoke(ctx, react.Say("go"), graph.Thread(at.Thread))

			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, time.Second/2, time.Since(began))
			assert.Zero(t, backup.Calls())
		})
	}
}

func TestModelFallback(t *testing.T) {
	failing := func(err error) *modeltest.Model { return (&outage{err: err, times: 9}).model() }
	first, second, spare := failing(model.ErrBusy), failing(&model.OverflowError{}), tireless()

	result := at.Run(t, at.New(t, withTools(first, &at.Log{}, middleware.ModelFallback(second, at.OneTurn(at.Text("a", "x")), spare))))

	assert.Equal(t, "done", result.State.Answer())
	assert.Equal(t, []int{2, 2, 0}, []int{first.Calls(), second.Calls(), spare.Calls()})

	_, err := tryRun(t, at.New(t, withTools(first, &at.Log{}, middleware.ModelFallback(second, failing(model.ErrNotFound)))))
	assert.ErrorIs(t, err, model.ErrNotFound)
}

package tool_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/tool"
)

func acting(fn func(context.Context) error, opts ...tool.Option) *tool.Tool {
	return tool.New("act", "Acts.", func(ctx context.Context, _ struct{}) (string, error) { return "done", fn(ctx) }, opts...)
}

func finding(holds bool, err error) tool.Option {
	return tool.Postcondition(func(context.Context, struct{}) (tool.Finding, error) {
		return tool.Finding{Holds: holds, Expected: "5 paid", Seen: map[bool]string{true: "5 paid", false: "0 paid"}[holds]}, err
	})
}

func succeed(context.Context) error { return nil }

func TestContractTakesAToolThatCaresAboutItsOutcomeForUnsafe(t *testing.T) {
	for want, opts := range map[tool.Contract][]tool.Option{
		{}:                                      nil,
		{Version: "2"}:                          {tool.Version("2")},
		{InState: true}:                         {tool.InState()},
		{ReadOnly: true, Timeout: 1}:            {tool.ReadOnly(), tool.Timeout(1)},
		{Idempotent: true, Postcondition: true}: {finding(true, nil), tool.Idempotent()},
		{AtMostOnce: true, Timeout: 1}:          {tool.Timeout(1)},
		{AtMostOnce: true, Postcondition: true}: {finding(true, nil)},
		{AtMostOnce: true, AskIfUnknown: true}:  {tool.AskIfUnknown()},
	} {
		made := acting(succeed, opts...)
		require.NoError(t, made.Err())
		assert.Equal(t, want, made.Contract())
		assert.Equal(t, acting(succeed).Spec(), made.Spec())
	}
}

func TestContractsThatMakeNoSenseAreRefused(t *testing.T) {
	for want, opts := range map[string][]tool.Option{
		"keep one side":          {tool.Idempotent(), tool.AtMostOnce()},
		"give a positive one":    {tool.Timeout(-time.Second)},
		"nothing for a Postcond": {tool.ReadOnly(), finding(true, nil)},
		"Postcondition is nil":   {tool.Postcondition[struct{}](nil)},
		"takes int, but the":     {tool.Postcondition(func(context.Context, int) (tool.Finding, error) { return tool.Finding{}, nil })},
	} {
		assert.ErrorContains(t, acting(succeed, opts...).Err(), want)
	}
}

func TestOutcomes(t *testing.T) {
	broken, down := errors.New("connection reset"), errors.New("no route")
	fail := func(context.Context) error { return broken }
	wait := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	ignore := func(context.Context) error { time.Sleep(time.Hour); return nil }
	minute := tool.Timeout(time.Minute)
	for name, c := range map[string]struct {
		tool            *tool.Tool
		result, failure string
		unknown         bool
	}{
		"holds":               {tool: acting(succeed, finding(true, nil)), result: "done"},
		"unmet":               {tool: acting(succeed, finding(false, nil)), failure: "act did not have its effect: expected 5 paid, but saw 0 paid"},
		"unmet, idempotent":   {tool: acting(succeed, finding(false, nil), tool.Idempotent()), failure: "expected 5 paid, but saw 0 paid"},
		"unchecked":           {tool: acting(succeed, finding(true, down)), failure: "the check of it failed: no route", unknown: true},
		"failed but present":  {tool: acting(fail, finding(true, nil)), result: "(connection reset), but a check shows that it took effect: 5 paid"},
		"failed and absent":   {tool: acting(fail, finding(false, nil)), failure: "connection reset (expected 5 paid, but saw 0 paid)"},
		"late but present":    {tool: acting(wait, minute, finding(true, nil)), result: "within 1m0s), but a check shows"},
		"late and absent":     {tool: acting(wait, minute, finding(false, nil)), failure: "has not taken effect so far (expected 5 paid", unknown: true},
		"late":                {tool: acting(wait, minute), failure: "it did not finish within 1m0s", unknown: true},
		"late, read-only":     {tool: acting(wait, minute, tool.ReadOnly()), failure: "it did not finish within 1m0s"},
		"deaf to its context": {tool: acting(ignore, minute), failure: "it did not finish within 1m0s", unknown: true},
		"its client's timeout": {
			tool: acting(func(context.Context) error { return context.DeadlineExceeded }, tool.AtMostOnce()), failure: "deadline exceeded", unknown: true,
		},
		"a check that hangs": {tool: acting(succeed, minute, tool.Postcondition(func(ctx context.Context, _ struct{}) (tool.Finding, error) {
			return tool.Finding{}, wait(ctx)
		})), failure: "the check of it failed: it did not finish", unknown: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				content, err := c.tool.Call(t.Context(), modeltest.Call("act", nil))
				assert.LessOrEqual(t, time.Since(began), time.Minute+time.Second)
				assert.Equal(t, c.unknown, errors.Is(err, tool.ErrOutcomeUnknown))
				if c.failure != "" {
					assert.ErrorContains(t, err, c.failure)
				} else if assert.NoError(t, err) {
					assert.Contains(t, content[0].Text, c.result)
				}
				time.Sleep(time.Hour)
			})
		})
	}
}

func TestPanicUnderADeadlineFailsTheRun(t *testing.T) {
	_, err := acting(func(context.Context) error { panic("oops") }, tool.Timeout(time.Minute)).Call(t.Context(), modeltest.Call("act", nil))
	var panicked *graph.PanicError
	require.ErrorAs(t, err, &panicked)
	assert.True(t, tool.IsFatal(err))
}

package graph_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/stream"
)

var quickly = graph.Retry(graph.RetryPolicy{InitialWait: 1, Jitter: -1})

// waitsOf returns the waits between the attempts of a node that always fails with err.
func waitsOf(t *testing.T, err error, policies ...graph.RetryPolicy) (waits []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		last := time.Now()
		_, failure := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
			info, _ := graph.Info(ctx)
			assert.Equal(t, len(waits)+1, info.Attempt)
			waits, last = append(waits, time.Since(last)), time.Now()
			return none, err
		}, graph.Retry(policies...)).try()
		require.ErrorIs(t, failure, err)
	})
	return waits[1:]
}

func TestRetriesBackOff(t *testing.T) {
	waits := waitsOf(t, errBoom)
	require.Len(t, waits, 2)
	require.InDelta(t, 1.0, waits[0].Seconds(), 0.5)
	require.InDelta(t, 1.5, waits[1].Seconds(), 0.5)
	require.Equal(t, []time.Duration{time.Minute, 2 * time.Minute, 128 * time.Second},
		waitsOf(t, errBoom, graph.RetryPolicy{MaxAttempts: 4, InitialWait: time.Minute, Jitter: -1}))
	require.Empty(t, waitsOf(t, graph.Permanent(errBoom)))
}

func TestTheFirstMatchingRetryPolicyApplies(t *testing.T) {
	policies := []graph.RetryPolicy{{MaxAttempts: 2, On: func(err error) bool { return errors.Is(err, errDisk) }}, {MaxAttempts: 5}}
	require.Len(t, waitsOf(t, errDisk, policies...), 1)
	require.Len(t, waitsOf(t, errBoom, policies...), 4)
}

func TestACancelledBackOffIsNotTheRunsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := build(t).node("a", fails(errBoom), graph.Retry()).node("b", afterOthers(fails(errDisk))).fan(start, "a", "b").try()
		require.ErrorIs(t, err, errDisk)
	})
}

func handleWith(fn node) graph.NodeOption {
	return graph.OnError(func(ctx context.Context, s S, failure *graph.NodeError) (graph.Command, error) {
		cmd, err := fn(ctx, s)
		return say(failure.Node + ":" + failure.Err.Error()).And(cmd), err
	})
}

func TestAPauseIsNeitherRetriedNorHandled(t *testing.T) {
	b := build(t).only(asks("q"), quickly, handleWith(returns(none)))
	require.True(t, b.thread().invoke(none).Paused)
	require.Equal(t, runs{"n": 1}, b.runs())
}

func TestRetryingASubgraphRestartsIt(t *testing.T) {
	child := build(t).logs("a").node("b", flaky(1, asks("q"))).path(start, "a", "b")
	th := build(t).around(child.compile(), quickly).thread()
	th.invoke(none)
	require.Equal(t, "a q=1", th.finish(graph.Answer("1")))
	require.Equal(t, runs{"a": 2, "b": 3}, child.runs())
}

func TestATimeoutIsPerAttemptAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := build(t).only(untilCancelled, graph.Timeout(time.Minute), quickly).try()
		require.Equal(t, &graph.TimeoutError{After: time.Minute}, asError[*graph.TimeoutError](t, err))
		require.Equal(t, 3*time.Minute, time.Since(began).Round(time.Second))
	})
}

func TestAnAbandonedAttemptCanChangeNothing(t *testing.T) {
	for _, nested := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			stuck := func(ctx context.Context, _ S) (graph.Command, error) {
				_, err := graph.Effect(ctx, "e", func(ctx context.Context, _ graph.Attempt) (int, error) {
					<-release
					stream.Emit(ctx, "late")
					return 0, graph.Write(ctx, entry("late"))
				})
				assert.Error(t, err)
				return say("late"), nil
			}
			fn := once(stuck, func(ctx context.Context, s S) (graph.Command, error) {
				close(release)
				return afterOthers(asks("q"))(ctx, s)
			})
			if nested {
				fn = calls(build(t).only(fn).compile())
			}
			th := build(t).only(fn, graph.Timeout(time.Minute), quickly).thread()
			require.Empty(t, th.stream(graph.Modes(stream.Custom), graph.Subgraphs()))
			require.Empty(t, th.log())
			release = make(chan struct{})
			require.Equal(t, "q=1", th.finish(graph.Answer("1")))
		})
	}
}

func TestProgressResetsTheIdleTimeoutButNotTheHardOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		beats := func(ctx context.Context, s S) (graph.Command, error) {
			for range 5 {
				select {
				case <-time.After(time.Second):
					graph.Heartbeat(ctx)
				case <-ctx.Done():
				}
			}
			return untilCancelled(ctx, s)
		}
		began, idle := time.Now(), graph.IdleTimeout(2*time.Second)
		_, err := build(t).around(build(t).only(beats).compile(), idle).try()
		require.True(t, asError[*graph.TimeoutError](t, err).Idle)
		require.Equal(t, 7*time.Second, time.Since(began))

		_, err = build(t).only(beats, idle, graph.Timeout(3*time.Second)).try()
		require.False(t, asError[*graph.TimeoutError](t, err).Idle)
	})
}

func TestASlowConsumerIsNotIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		child := build(t).only(emits("x"), graph.IdleTimeout(time.Second)).compile()
		app := build(t).around(child, graph.IdleTimeout(time.Second)).compile()
		for _, err := range app.Stream(t.Context(), none, graph.Modes(stream.Custom, stream.Updates), graph.Subgraphs()) {
			require.NoError(t, err)
			<-time.After(time.Minute)
		}
	})
}

func TestAHandlerStandsInForItsNodeAndSparesItsSiblings(t *testing.T) {
	b := build(t).logs("edge", "rescue").path(start, "a", "edge").path(start, "b")
	b.node("a", fails(errBoom), quickly, handleWith(returns(graph.Goto("rescue")))).node("b", asks("b"))
	th := b.thread()
	th.invoke(none)
	require.Equal(t, "a:boom b=1 rescue", th.finish(graph.Answer("1")))
	require.Equal(t, 3, b.runs()["a"])
}

func TestAFailedHandlerAloneRunsAgain(t *testing.T) {
	b := build(t).only(fails(errDisk), handleWith(flaky(1, asks("q"))))
	th := b.thread()
	require.ErrorIs(t, th.invokeErr(), errBoom)
	th.resume()
	th.update(say("edit"))
	require.Equal(t, "edit n:the disk is full q=1", th.finish(graph.Answer("1")))
	require.Equal(t, runs{"n": 1}, b.runs())
}

func TestDefaultPoliciesYieldToANodesOwnAndSkipSubgraphs(t *testing.T) {
	child := build(t).only(fails(errBoom))
	single := graph.Retry(graph.RetryPolicy{MaxAttempts: 1})
	b := build(t).node("a", flaky(2, returns(none))).sub("sub", child.compile(), single).path(start, "a", "sub")
	require.ErrorIs(t, b.thread(graph.Config{Defaults: []graph.NodeOption{quickly}}).invokeErr(), errBoom)
	require.Equal(t, runs{"a": 3}, b.runs())
	require.Equal(t, runs{"n": 1}, child.runs())
}

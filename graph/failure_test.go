package graph_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

func untilCancelled(ctx context.Context, _ S) (graph.Command, error) {
	<-ctx.Done()
	return none, ctx.Err()
}

// once does first on the first call, and next on every other.
func once(first, next node) node {
	var called atomic.Bool
	return func(ctx context.Context, s S) (graph.Command, error) {
		if called.Swap(true) {
			return next(ctx, s)
		}
		return first(ctx, s)
	}
}

func TestAFailureCancelsSiblingsAndKeepsThoseThatFinish(t *testing.T) {
	b := build(t).node("a", once(untilCancelled, returns(say("a")))).node("b", flaky(1, returns(say("b"))))
	b.node("c", func(ctx context.Context, _ S) (graph.Command, error) {
		<-ctx.Done()
		return say("c"), nil
	})
	th := b.fan(start, "a", "b", "c").thread()
	require.Equal(t, &graph.NodeError{Node: "b", Err: errBoom}, th.invokeErr())
	require.Equal(t, checkpoint.Failed, th.status())
	head := th.state()
	require.Equal(t, "a b", words(head.Next))
	require.Equal(t, []string{"", "boom"}, []string{head.Tasks[0].Error, head.Tasks[1].Error})
	require.Len(t, th.history(), 2)

	require.Equal(t, "a b c", th.finish())
	require.Equal(t, runs{"a": 2, "b": 2, "c": 1}, b.runs())
}

func TestAnErrorWinsOverAPause(t *testing.T) {
	th := build(t).node("a", asks("a")).node("b", flaky(1, returns(say("b")))).fan(start, "a", "b").thread()
	require.ErrorIs(t, th.invokeErr(), errBoom)
	require.Equal(t, "a=1 b", th.finish(graph.Answer("1")))
}

func TestAFailedRouterIsTriedAgainWithoutItsNode(t *testing.T) {
	b := build(t).logs("b", "c")
	b.node("a", returns(say("a").And(b.echo("work").Send("sent"))), graph.Retry()).path(start, "a")
	b.AddRouter("a", returns(graph.Goto("b")))
	b.AddRouter("a", flaky(1, returns(graph.Goto("c"))))
	th := b.thread()
	require.ErrorIs(t, th.invokeErr(), errBoom)
	require.Equal(t, "a b c sent", th.finish())
	require.Equal(t, 1, b.runs()["a"])
}

func TestInputSurvivesAFailedEntryRouter(t *testing.T) {
	b := build(t).logs("a")
	b.AddRouter(start, flaky(1, returns(graph.Goto("a"))))
	th := b.thread()
	_, err := th.tryInvoke(say("in"))
	require.ErrorIs(t, err, errBoom)
	require.Error(t, th.refuses(graph.With(say("more"))))
	_, err = th.app.UpdateState(t.Context(), "t", graph.Goto("a"))
	require.ErrorContains(t, err, "not applied yet")
	th.update(say("edit"))
	require.Equal(t, "edit in a", th.finish())
}

func TestAPanicBecomesAnErrorWithNodeAndStack(t *testing.T) {
	b := build(t).only(func(context.Context, S) (graph.Command, error) { panic("oops") }, graph.Retry())
	_, err := b.try()
	require.Equal(t, "n", asError[*graph.NodeError](t, err).Node)
	require.Contains(t, string(asError[*graph.PanicError](t, err).Stack), "failure_test.go")
	require.Equal(t, runs{"n": 1}, b.runs())
}

func TestAGoroutineThatExitsFailsItsTask(t *testing.T) {
	_, err := build(t).logs("a").node("b", func(context.Context, S) (graph.Command, error) {
		runtime.Goexit()
		return none, nil
	}).fan(start, "a", "b").try()
	require.ErrorContains(t, err, "Goexit")
}

func TestCancellationKeepsFinishedWorkAndPartialWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cut := func(ctx context.Context, s S) (graph.Command, error) {
			assert.NoError(t, graph.KeepPartial(ctx, entry("ha")))
			assert.NoError(t, graph.KeepPartial(ctx, entry("half")))
			cancel()
			return untilCancelled(ctx, s)
		}
		b := build(t).logs("a", "b").node("c", once(afterOthers(cut), returns(say("whole"))), graph.Retry())
		th := b.path(start, "a").fan("a", "b", "c").thread()
		_, err := th.app.Invoke(ctx, none, graph.Thread("t"))
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, checkpoint.Stopped, th.status())
		require.Equal(t, "a b half", th.log())
		require.Equal(t, "a b whole", th.finish())
		require.Equal(t, runs{"a": 1, "b": 1, "c": 2}, b.runs())
	})
}

func TestACancelledCallStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	th := build(t).only(returns(none)).thread()
	_, err := th.app.Invoke(ctx, none, graph.Thread("t"))
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, th.records())
}

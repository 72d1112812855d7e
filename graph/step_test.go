package graph_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

func TestTasksOfAStepRunTogetherOnOneState(t *testing.T) {
	var met sync.WaitGroup
	met.Add(2)
	meet := func(_ context.Context, s S) (graph.Command, error) {
		met.Done()
		met.Wait()
		return say(fmt.Sprint("saw", len(s.Log))), nil
	}
	require.Equal(t, "saw0 saw0", build(t).node("a", meet).node("b", meet).fan(start, "a", "b").run())
}

func TestWriteOrderIgnoresFinishOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := build(t).logs("b", "z").node("Z", afterOthers(returns(say("Z"))))
		work := b.echo("a")
		b.AddRouter(start, returns(work.Send("s2", "s1").Goto("z", "b", "Z")))
		require.Equal(t, "Z b z s2 s1", b.run())
	})
}

// afterOthers does next once every other goroutine of the bubble is idle.
func afterOthers(next node) node {
	return func(ctx context.Context, s S) (graph.Command, error) {
		synctest.Wait()
		return next(ctx, s)
	}
}

func TestSeveralTriggersInAStepRunANodeOnce(t *testing.T) {
	require.Equal(t, "a b c", build(t).logs("a", "b", "c").path(start, "a", "c").path(start, "b", "c").run())
}

func TestTriggersInDifferentStepsEachRunTheNode(t *testing.T) {
	require.Equal(t, "a b c c", build(t).logs("a", "b", "c").path(start, "a", "b", "c").path("a", "c").run())
}

func TestConcurrencyIsCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		release, b := make(chan struct{}), build(t)
		work := graph.AddWorker(b.StateGraph, "work", func(context.Context, int) (graph.Command, error) {
			running.Add(1)
			<-release
			return none, nil
		})
		b.AddRouter(start, returns(work.Send(1, 2, 3, 4, 5)))
		go func() {
			synctest.Wait()
			assert.EqualValues(t, 2, running.Load())
			close(release)
		}()
		build(t).around(b.compile()).run(graph.MaxConcurrency(2))
		require.EqualValues(t, 5, running.Load())
	})
}

func TestARouterSeesItsOwnTaskButNotSiblings(t *testing.T) {
	b := build(t).logs("a", "b", "c").fan(start, "a", "b")
	b.AddRouter("b", func(_ context.Context, s S) (graph.Command, error) {
		assert.Equal(t, "b", words(s.Log))
		return graph.Goto("c"), nil
	}, "c")
	require.Equal(t, "a b c", b.run())
}

func TestGotoAddsToEdgesAndRouters(t *testing.T) {
	b := build(t).node("a", returns(say("1").And(say("2")).Goto("b", end))).logs("b", "c", "d").path(start, "a", "c")
	b.AddRouter("a", returns(graph.Goto("d")))
	b.AddRouter("a", returns(none))
	require.Equal(t, "1 2 b c d", b.run())
}

func TestBadTargetsFailTheRun(t *testing.T) {
	stranger := build(t).echo("stranger")
	for want, cmd := range map[string]graph.Command{
		`"ghost"`:     graph.Goto("ghost"),
		`"__start__"`: graph.Goto(start),
		`"stranger"`:  stranger.Send("x"),
		`"__end__"`:   build(t).echo(end).Send("x"),
		`"unlisted"`:  graph.Update(state.Value[int]("unlisted").Write(1)),
		"two defin":   graph.Update(state.Value[string]("text").Write("")),
		"zero value":  graph.Update(state.Write{}),
	} {
		_, err := build(t).only(returns(cmd)).try()
		require.ErrorContains(t, err, want)

		routed := build(t).only(returns(none))
		routed.AddRouter("n", returns(cmd))
		_, err = routed.try()
		require.ErrorContains(t, err, want)
	}
}

func TestDeclaredDestinationsAreEnforced(t *testing.T) {
	_, err := build(t).only(returns(graph.Goto("n")), graph.GoesTo("b")).logs("b").try()
	require.ErrorContains(t, err, "declared destinations")

	b := build(t).logs("a", "b").path("a", "b")
	b.AddRouter(start, returns(graph.Goto("b")), "a")
	_, err = b.try()
	require.ErrorContains(t, err, "declared destinations")
}

func TestSendsKeepTheirSendersOrderAndDuplicates(t *testing.T) {
	b := build(t)
	work := b.echo("work")
	b.node("b", returns(work.Send("b1"))).node("a", returns(work.Send("a2", "a1", "a1"))).fan(start, "b", "a")
	b.AddRouter("work", func(context.Context, S) (graph.Command, error) {
		b.hit("router")
		return none, nil
	})
	require.Equal(t, "a2 a1 a1 b1", b.run())
	require.Equal(t, 4, b.runs()["router"])
}

func TestAJoinWaitsForAllSourcesAndThenResets(t *testing.T) {
	b := build(t).logs("a", "b1", "b2").path(start, "a").path(start, "b1", "b2")
	b.node("join", func(_ context.Context, s S) (graph.Command, error) {
		if len(s.Log) == 3 {
			return say("join").Goto("a"), nil
		}
		return say("again"), nil
	})
	b.AddJoin([]string{"a", "b2"}, "join")
	require.Equal(t, "a b1 b2 join a", b.run())
}

func TestAGotoBypassesAJoin(t *testing.T) {
	b := build(t).node("a", returns(graph.Goto("join"))).logs("b", "join").path(start, "a")
	b.AddJoin([]string{"a", "b"}, "join")
	require.Equal(t, "join", b.run())
}

func TestAHalfMetJoinSurvivesARestartButNotNewInput(t *testing.T) {
	b := build(t).logs("a", "join").node("b", asks("b"))
	b.AddRouter(start, func(_ context.Context, s S) (graph.Command, error) { return graph.Goto(s.Text), nil })
	b.path("a", "b").AddJoin([]string{"a", "b"}, "join")
	restart := restarts(t)
	b.thread(restart()).invoke(setText("a"))
	require.Equal(t, "a b=1 join", b.thread(restart()).finish(graph.Answer("1")))

	th := b.thread()
	th.invoke(setText("a"))
	th.invoke(setText("b"))
	require.Equal(t, "a b=1", th.finish(graph.Answer("1")))
}

func TestADeferredNodeJoinsUnevenBranchesEvenIfOneIsSkipped(t *testing.T) {
	b := build(t).logs("a", "b1", "skipped").node("b2", asks("b2"))
	b.node("join", func(_ context.Context, s S) (graph.Command, error) {
		return say(fmt.Sprint("saw", len(s.Log))), nil
	}, graph.Deferred())
	b.path("a", "join").path("b1", "b2", "join").path("skipped", "join")
	b.AddRouter(start, returns(graph.Goto("a", "b1")))
	th := b.thread()
	th.invoke(none)
	require.Equal(t, "a b1 b2=1 saw3", th.finish(graph.Answer("1")))
}

func TestDeferredNodesStartTogetherAndDoNotWaitForSends(t *testing.T) {
	b := build(t).node("x", returns(say("x")), graph.Deferred()).node("y", returns(say("y")), graph.Deferred())
	b.node("a", returns(b.echo("work").Send("sent"))).path(start, "a", "y").path(start, "x")
	require.Equal(t, "x y sent", b.run())
}

func TestASendToADeferredNodeDoesNotWait(t *testing.T) {
	b := build(t).logs("a", "b").path("a", "b")
	late := graph.AddWorker(b.StateGraph, "late", returns(say("late")), graph.Deferred())
	b.AddRouter(start, returns(late.Send(S{}).Goto("a")))
	require.Equal(t, "a late b", b.run())
}

func TestALimitAllowsExactlyThatManyStepsInEachCall(t *testing.T) {
	b := build(t).logs("a", "b", "c", "d", "e").path(start, "a", "b", "c", "d", "e")
	require.Equal(t, "a b c d e", b.run(graph.RecursionLimit(5)))

	th := b.thread(graph.Config{RecursionLimit: 2})
	require.Equal(t, 2, asError[*graph.RecursionError](t, th.invokeErr()).Limit)
	require.Equal(t, "a b", th.log())
	requireIs[*graph.RecursionError](t, th.resumeErr())
	require.Equal(t, "a b c d", th.log())
	require.Equal(t, "a b c d e", th.finish())
	require.ErrorContains(t, th.invokeErr(graph.RecursionLimit(0)), "less than 1")
}

func TestAnEndlessLoopStopsAtTheDefaultLimit(t *testing.T) {
	b := build(t).only(returns(none)).path("n", "n")
	_, err := b.try()
	requireIs[*graph.RecursionError](t, err)
	require.Equal(t, runs{"n": 9999}, b.runs())
}

func TestRemainingStepsCountDownInEachGraph(t *testing.T) {
	remaining := func(ctx context.Context, _ S) (graph.Command, error) {
		info, _ := graph.Info(ctx)
		return say(fmt.Sprint(info.RemainingSteps)), nil
	}
	child := build(t).node("a", remaining).node("b", remaining).node("c", remaining).path(start, "a", "b", "c")
	b := build(t).around(child.compile()).node("z", remaining).path("sub", "z")
	require.Equal(t, "2 1 0 1", b.run(graph.RecursionLimit(3)))

	_, err := b.try(graph.RecursionLimit(2))
	requireIs[*graph.RecursionError](t, err)
	require.Equal(t, "sub", asError[*graph.NodeError](t, err).Node)
}

func TestTheRunContextReachesSubgraphsAndIsNotSaved(t *testing.T) {
	type user string
	child := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		name, err := graph.RunContextOf[user](ctx)
		return say(string(name)), err
	})
	th := build(t).around(child.compile()).thread(graph.Config{PauseBefore: []string{"sub"}})
	th.invoke(none, graph.RunContext(user("ann")))
	require.ErrorContains(t, th.resumeErr(), "graph.RunContext")
	require.Equal(t, "bob", th.finish(graph.RunContext(user("bob"))))
}

func TestAnOptionThatWouldDoNothingIsAnError(t *testing.T) {
	b := build(t).only(returns(none))
	for _, option := range []graph.Option{
		graph.Answer(1), graph.Modes(stream.Values), graph.AsNode("n"), graph.Limit(1), graph.ShareState(),
		graph.Thread("t"), graph.Durability(graph.Exit), graph.PauseBefore("ghost"), graph.Metadata(map[string]any{"a": 1}),
	} {
		_, err := b.try(option)
		require.Error(t, err)
	}
	require.Empty(t, b.runs())
}

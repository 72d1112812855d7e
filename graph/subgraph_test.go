package graph_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/store"
)

// child addresses the first subgraph of the first unfinished task that has one.
func (th *thread) child(opts ...graph.Option) graph.Option {
	th.t.Helper()
	for _, task := range th.state(opts...).Tasks {
		if !task.Done && len(task.Children) > 0 {
			return graph.At(task.Children[0])
		}
	}
	require.Fail(th.t, "no task has a subgraph")
	return graph.Option{}
}

func TestASubgraphHandsUpItsWritesNotItsValues(t *testing.T) {
	own := state.Value[string]("own")
	child := build(t, own).only(func(_ context.Context, s S) (graph.Command, error) {
		assert.Equal(t, "a", words(s.Log))
		return graph.Update(entry("b"), own.Write("private")), nil
	})
	th := build(t).logs("a").sub("sub", child.compile()).path(start, "a", "sub").thread()
	require.Equal(t, []string{`{"a":{"log":["a"]}}`, `{"sub":{"log":["b"]}}`}, dataOf(t, th.stream()))
	require.JSONEq(t, `{"log":["a","b"],"count":0}`, toJSON(t, th.state().Values))
}

func TestParallelSubgraphsEachAddTheirOwnWrites(t *testing.T) {
	child := func(names ...string) *graph.App[S] {
		return build(t).logs(names...).path(append([]string{start}, names...)...).compile()
	}
	th := build(t).sub("a", child("a1", "a2")).sub("b", child("b1", "b2")).fan(start, "a", "b").thread()
	th.invoke(say("in"))
	require.Equal(t, "in a1 a2 b1 b2", th.log())
}

func TestOneSubgraphMaySetAChannelRepeatedly(t *testing.T) {
	child := build(t).node("a", returns(setText("a"))).node("b", returns(setText("b"))).path(start, "a", "b")
	require.Equal(t, "b", build(t).around(child.compile()).thread().invoke(none).State.Text)
}

func TestACalledGraphSharesOnlyWhatItIsAskedTo(t *testing.T) {
	child := build(t).only(func(_ context.Context, s S) (graph.Command, error) {
		return say(fmt.Sprint(s.Text, len(s.Log))).And(setText("child")), nil
	}).compile()
	th := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		alone, err := child.Invoke(ctx, none)
		assert.NoError(t, errors.Join(err, graph.Write(ctx, entry(alone.State.Log...))))
		_, err = child.Invoke(ctx, none, graph.ShareState(text))
		return none, err
	}).thread()
	th.invoke(say("in").And(setText("parent")))
	require.Equal(t, S{Log: []string{"in", "0", "2"}, Text: "parent"}, th.state().State)
}

func TestAPausedSubgraphShowsOnlyThroughItsTask(t *testing.T) {
	unused := checkpoint.NewMemory()
	child := build(t).logs("a").node("b", asks("q")).path(start, "a", "b")
	th := build(t).around(child.compile(graph.Config{Checkpointer: unused})).thread()
	asked := th.invoke(none).Interrupts

	head := th.state(graph.Subgraphs())
	require.Empty(t, head.State.Log)
	require.Equal(t, "sub", words(head.Next))
	nested := head.Tasks[0].Snapshots[0]
	require.Equal(t, "sub:"+head.Tasks[0].ID, nested.Ref.Namespace)
	require.Equal(t, map[string]string{"": head.Ref.Checkpoint}, nested.Metadata.Parents)
	require.Equal(t, "a", words(nested.State.Log))
	require.Equal(t, asked, nested.Interrupts)
	require.Equal(t, []string{"1 loop b", "0 loop a", "-1 input __start__"}, outline(th.history(th.child())))

	require.Equal(t, "a q=1", th.finish(graph.Answer("1")))
	require.Equal(t, runs{"a": 1, "b": 2}, child.runs())
	threads, err := unused.Threads(t.Context(), checkpoint.Query{})
	require.NoError(t, err)
	require.Empty(t, threads)
}

func TestFinishedCallsOfATaskReturnTheirSavedResults(t *testing.T) {
	inner := build(t).logs("a").node("b", asks("q")).path(start, "a", "b")
	child := inner.compile()
	th := build(t).only(func(ctx context.Context, _ S) (cmd graph.Command, _ error) {
		for range 3 {
			result, err := child.Invoke(ctx, none)
			if err != nil {
				return none, err
			}
			cmd = cmd.And(say(result.State.Log...))
		}
		return cmd, nil
	}, graph.Calls(child)).thread()
	th.invoke(none)
	th.resume(graph.Answer("1"))
	th.resume(graph.Answer("2"))
	task := th.state().Tasks[0]
	for i, suffix := range []string{"", "|1", "|2"} {
		require.Equal(t, "n:"+task.ID+suffix, task.Children[i].Namespace)
	}
	require.Equal(t, "a q=1 a q=2 a q=3", th.finish(graph.Answer("3")))
	require.Equal(t, 3, inner.runs()["a"])
}

func TestASubgraphContinuesAfterAFailureOrAStaticPause(t *testing.T) {
	child := build(t).logs("a", "c").node("b", flaky(1, returns(say("b")))).path(start, "a", "b", "c")
	th := build(t).around(child.compile(graph.Config{PauseBefore: []string{"c"}})).thread()
	require.EqualError(t, th.invokeErr(), `node "sub": node "b": boom`)
	require.True(t, th.resume().Paused && th.state().Paused)
	require.Equal(t, "a b c", th.finish())
	require.Equal(t, 1, child.runs()["a"])
}

func TestOnlyAPerThreadSubgraphRemembersEarlierCalls(t *testing.T) {
	visits := state.Reduce("visits", reducers.Sum[int]())
	child := build(t, visits).only(func(ctx context.Context, s S) (graph.Command, error) {
		n, _ := visits.Read(ctx)
		cmd, err := asks(fmt.Sprint(n, "/", len(s.Log)))(ctx, s)
		return cmd.And(graph.Update(visits.Write(1))), err
	})
	for retention, want := range map[graph.Retention]string{
		graph.PerCall: "in 0/1=y in 0/3=y", graph.Unsaved: "in 0/1=y in 0/3=y", graph.PerThread: "in 0/1=y in 1/3=y",
	} {
		th := build(t).around(child.compile(graph.Config{AsSubgraph: retention})).thread()
		for range 2 {
			th.invoke(say("in"))
			th.resume(graph.Answer("y"))
		}
		require.Equal(t, want, th.log())
		require.Len(t, th.records(), map[graph.Retention]int{graph.PerCall: 3, graph.PerThread: 2, graph.Unsaved: 1}[retention])
	}
}

func TestAReplayRewindsAPerThreadSubgraph(t *testing.T) {
	visits := state.Reduce("visits", reducers.Sum[int]())
	child := build(t, visits).only(func(ctx context.Context, _ S) (graph.Command, error) {
		n, err := visits.Read(ctx)
		return say(fmt.Sprint(n)).And(graph.Update(visits.Write(1))), err
	})
	th := build(t).around(child.compile(graph.Config{AsSubgraph: graph.PerThread})).thread()
	var calls []graph.Option
	for range 3 {
		th.invoke(say("in"))
		calls = append(calls, graph.At(th.state().Parent))
	}
	require.Equal(t, "in 0 in 1", th.finish(calls[1]))
	require.Equal(t, "in 0", th.finish(calls[0]))
	th.invoke(say("in"))
	require.Equal(t, "in 0 in 1", th.log())
}

func TestAPerThreadSubgraphRunsNeitherInParallelNorAsARoot(t *testing.T) {
	child := build(t).only(returns(none)).compile(graph.Config{AsSubgraph: graph.PerThread})
	_, err := child.Invoke(t.Context(), none)
	require.ErrorContains(t, err, "only as a subgraph")

	for _, called := range []*graph.App[S]{child, build(t).around(child).compile()} {
		b := build(t)
		b.AddRouter(start, returns(graph.AddWorker(b.StateGraph, "work", calls(called)).Send(S{}, S{})))
		require.ErrorContains(t, b.thread().invokeErr(), "two tasks of one step")
	}
}

func TestAnUnsavedSubgraphRestartsWithTheAnswersSoFar(t *testing.T) {
	child := build(t).logs("a").node("b", asks("one")).node("c", asks("two")).path(start, "a", "b", "c")
	th := build(t).around(child.compile(graph.Config{AsSubgraph: graph.Unsaved})).thread()
	th.invoke(none)
	th.resume(graph.Answer("1"))
	require.Equal(t, "a one=1 two=2", th.finish(graph.Answer("2")))
	require.Equal(t, 3, child.runs()["a"])
}

func TestToParentEndsTheSubgraphAndActsAsItsNode(t *testing.T) {
	child := build(t).logs("a", "never").node("b", fails(graph.ToParent(say("handed").Goto("chosen")))).node("c", untilCancelled)
	app := child.path(start, "a", "b", "never").path("a", "c").compile()
	swallowing := func(ctx context.Context, s S) (graph.Command, error) {
		_, err := calls(app)(ctx, s)
		assert.ErrorIs(t, err, graph.ErrToParent)
		return say("ignored"), nil
	}
	for _, fn := range []node{calls(app), swallowing} {
		middle := build(t).only(fn, quickly, graph.GoesTo("chosen")).logs("chosen", "edge").path("n", "edge")
		th := build(t).around(middle.compile()).thread()
		th.invoke(none)
		require.Equal(t, "handed chosen edge", th.log())
	}
	_, err := child.try()
	require.ErrorContains(t, err, "no parent")
}

func TestAGraphCalledWithItsOwnThreadIsNoSubgraph(t *testing.T) {
	other := build(t).only(asks("q")).thread()
	require.Equal(t, "true", build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		result, err := other.app.Invoke(ctx, none, graph.Thread("t"))
		return say(fmt.Sprint(result.Paused)), err
	}).run())
	require.Equal(t, "q=1", other.finish(graph.Answer("1")))
}

func TestEndlessNestingIsAnError(t *testing.T) {
	var app *graph.App[S]
	app = build(t).only(func(ctx context.Context, s S) (graph.Command, error) { return calls(app)(ctx, s) }).compile()
	_, err := app.Invoke(t.Context(), none)
	require.ErrorContains(t, err, "nest more than")
}

func TestASubgraphWhoseInputWasLostInACrashBeginsAgain(t *testing.T) {
	child := build(t).logs("a")
	child.AddRouter(start, flaky(1, returns(graph.Goto("a"))))
	app := child.compile()
	th := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		_, err := app.Invoke(ctx, say("in"), graph.ShareState())
		return none, err
	}).thread()
	_ = th.invokeErr()

	namespace := th.state().Tasks[0].Children[0].Namespace
	first := th.records()[namespace].Records[:1]
	lease, err := th.saver.Acquire(t.Context(), "t")
	require.NoError(t, err)
	require.NoError(t, lease.Commit(t.Context(), checkpoint.Batch{Edits: []checkpoint.Edit{{Namespace: namespace, From: 1, Base: 1, Records: first}}}))
	require.NoError(t, lease.Release(t.Context(), checkpoint.Stopped))
	require.Equal(t, "in a", th.finish())
}

func TestASubgraphUsesItsParentsStore(t *testing.T) {
	shared := store.NewMemory(store.Config{})
	child := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		found, err := graph.Store(ctx)
		return say(fmt.Sprint(found == shared)), err
	})
	require.Equal(t, "true", logOf(t, build(t).around(child.compile()).compile(graph.Config{Store: shared}), none))
	_, err := child.try()
	require.ErrorContains(t, err, "Config.Store")
}

func TestASubgraphsCheckpointsCarryTheCallersMetadata(t *testing.T) {
	app := build(t).around(build(t).only(asks("q")).compile()).compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	_, err := app.Invoke(t.Context(), none, graph.Thread("t"), graph.Metadata(map[string]any{"user": "u1"}))
	require.NoError(t, err)
	snapshot, err := app.State(t.Context(), "t", graph.Subgraphs())
	require.NoError(t, err)
	require.Equal(t, map[string]any{"user": "u1"}, snapshot.Tasks[0].Snapshots[0].Metadata.Caller)
}

func TestAResumedRetryDoesNotReuseTheFailedAttemptsLaterCalls(t *testing.T) {
	var failed bool
	first := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		if !failed {
			return setText("stale"), nil
		}
		answer, err := ask(ctx, "q")
		return setText(answer), err
	}).compile()
	second := build(t).only(func(_ context.Context, s S) (graph.Command, error) { return say(s.Text), nil }).compile()
	app := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		result, err := first.Invoke(ctx, none)
		if err == nil {
			result, err = second.Invoke(ctx, setText(result.State.Text))
		}
		if err == nil && !failed {
			failed, err = true, errBoom
		}
		return say(result.State.Log...), err
	}, graph.Retry(graph.RetryPolicy{InitialWait: 1, Jitter: -1})).compile(graph.Config{Checkpointer: checkpoint.NewMemory()})

	_, err := app.Invoke(t.Context(), none, graph.Thread("t"))
	require.NoError(t, err)
	result, err := app.Resume(t.Context(), "t", graph.Answer("fresh"))
	require.NoError(t, err)
	require.Equal(t, "fresh", words(result.State.Log))
}

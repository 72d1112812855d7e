package graph_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

func abc(t *testing.T) *builder { return build(t).logs("a", "b", "c").path(start, "a", "b", "c") }

func TestAnUpdateAsANodeFollowsItsEdgesAndRouters(t *testing.T) {
	b := abc(t).logs("routed")
	b.AddRouter("b", func(_ context.Context, s S) (graph.Command, error) { return graph.Goto(s.Text), nil })
	th := b.thread()
	th.invoke(none, graph.PauseBefore("a"))
	ref := th.update(say("edit").And(setText("routed")), graph.AsNode("b"))
	require.Equal(t, ref, th.state().Ref)
	require.Equal(t, []string{"1 update c routed"}, outline(th.history(graph.Limit(1))))
	require.Equal(t, "edit c routed", th.finish())
}

func TestAnUnnamedUpdateActsAsTheLastNodeOrAsStart(t *testing.T) {
	b := build(t).logs("a", "b", "c").path(start, "a")
	b.AddRouter("a", func(_ context.Context, s S) (graph.Command, error) { return graph.Goto(strings.Fields(s.Text)...), nil })
	th := b.thread()
	th.update(say("seed"))
	require.Equal(t, "seed a", th.finish())
	th.update(setText("b c"))
	require.Equal(t, "seed a b c", th.finish())

	records := th.records()
	_, err := th.app.UpdateState(t.Context(), "t", none)
	require.ErrorContains(t, err, "ambiguous")
	_, err = th.app.UpdateState(t.Context(), "t", none, graph.AsNode("ghost"))
	require.ErrorContains(t, err, "ghost")
	require.Equal(t, records, th.records())
}

func TestAnUpdateAsEndDropsOnlyUnfinishedTasks(t *testing.T) {
	th := build(t).node("a", asks("a")).logs("a2", "b", "b2").path(start, "a", "a2").path(start, "b", "b2").thread()
	th.invoke(none)
	th.update(none, graph.AsNode(end))
	require.Empty(t, th.state().Interrupts)
	require.Equal(t, "b b2", th.finish())
}

func TestABulkUpdateSavesEveryStepOrNone(t *testing.T) {
	th := abc(t).thread()
	steps := [][]graph.NodeUpdate{{{Node: start}}, {{Node: "b", Command: say("1")}, {Node: "a", Command: say("2")}}}
	conflict := []graph.NodeUpdate{{Node: "a", Command: setText("a")}, {Node: "b", Command: setText("b")}}
	_, err := th.app.UpdateSteps(t.Context(), "t", append(steps, conflict))
	requireIs[*graph.ConflictError](t, err)
	require.Empty(t, th.records())

	_, err = th.app.UpdateSteps(t.Context(), "t", steps)
	require.NoError(t, err)
	require.Equal(t, []string{"1 update b c", "0 update a"}, outline(th.history()))
	require.Equal(t, "1 2", th.log())
}

func TestAValuesUpdateKeepsEverythingPending(t *testing.T) {
	child := build(t).logs("c1").node("c2", asks("child")).path(start, "c1", "c2")
	b := build(t).logs("next").sub("sub", child.compile()).fan(start, "ask", "done", "sub")
	b.node("ask", b.keepsThen("kept", asks("one", "two")))
	b.node("done", returns(say("done").And(b.echo("work").Send("sent")).Goto("next")))
	th := b.thread()
	th.invoke(none)
	th.resume(th.answer("one", "1"))
	before := th.state()

	th.update(setText("x"))
	th.update(setText("y"))
	after := th.state()
	require.Equal(t, before.Tasks, after.Tasks)
	require.Equal(t, S{Log: before.State.Log, Text: "y"}, after.State)
	require.True(t, after.Paused)

	require.Equal(t, "kept one=1 two=2 done c1 child=3 next sent", th.finish(th.answer("two", "2"), th.answer("child", "3")))
	require.Equal(t, runs{"ask": 3, "kept": 1, "done": 1, "next": 1, "sent": 1}, b.runs())
	require.Equal(t, 1, child.runs()["c1"])
}

func TestPendingWritesDoNotUndoAValuesUpdate(t *testing.T) {
	tags := state.Reduce("tags", reducers.Merge[string]())
	writes := func(by string) graph.Command {
		return graph.Update(entry(by), text.Write(by), tags.Write(map[string]string{"by": by}))
	}
	keeping := func(ctx context.Context, s S) (graph.Command, error) {
		assert.NoError(t, graph.Keep(ctx, "k", func(ctx context.Context) error { return graph.Write(ctx, writes("task").Writes()...) }))
		return asks("q")(ctx, s)
	}
	for _, b := range []*builder{
		build(t, tags).node("a", asks("q")).node("b", returns(writes("task"))).fan(start, "a", "b"),
		build(t, tags).only(keeping),
	} {
		th := b.thread()
		th.invoke(none)
		th.update(writes("user"))
		require.Equal(t, "task user", th.log())
		th.resume(graph.Answer("1"))
		require.JSONEq(t, `{"log":["task","user","q=1"],"text":"user","count":0,"tags":{"by":"user"}}`, toJSON(t, th.state().Values))
	}
}

func TestAnUpdateOrInputAtAnOldCheckpointBranches(t *testing.T) {
	th := abc(t).thread()
	th.invoke(none)
	old, afterA := th.state().Ref, th.before("b")
	th.update(say("edit"), afterA)
	require.Equal(t, th.state(afterA).Ref, th.state().Parent)
	require.Equal(t, "a edit b c", th.finish())

	th.invoke(say("in"), afterA)
	require.Equal(t, "a in a b c", th.log())
	require.Equal(t, "a b c", words(th.state(graph.At(old)).State.Log))
	require.Len(t, th.history(), 5+3+5)
}

func TestAReplayForksAndAsksAgain(t *testing.T) {
	child := build(t).logs("c1").node("c2", asks("q")).path(start, "c1", "c2")
	b := build(t).logs("a", "b").sub("sub", child.compile()).path(start, "a").fan("a", "b", "sub")
	th := b.thread()
	first := th.invoke(none).Interrupts[0].ID
	atHead := th.resume(graph.At(th.state().Ref)).Interrupts[0].ID
	require.NotEqual(t, first, atHead)
	require.Equal(t, []string{"2 fork b sub"}, outline(th.history(graph.Limit(1))))
	require.Equal(t, "a b c1 q=1", th.finish(graph.Answer("1")))

	requireIs[*graph.AnswerError](t, th.refuses(th.before("b sub"), graph.Answer("2")))
	require.True(t, th.resume(th.before("b sub")).Paused)
	require.Equal(t, "a b c1 q=2", th.finish(graph.Answer("2")))
	require.Equal(t, runs{"a": 1, "b": 3}, b.runs())
	require.Equal(t, 3, child.runs()["c1"])
}

func TestResumingAtAnUpdateDoesNotForkAgain(t *testing.T) {
	th := abc(t).thread()
	th.invoke(none)
	require.Equal(t, "a edit b c", th.finish(graph.At(th.update(say("edit"), th.before("b")))))
	require.Empty(t, th.history(graph.Matching(map[string]any{"source": "fork"})))
}

func TestAnInputCheckpointCanBeReplayed(t *testing.T) {
	b := abc(t)
	th := b.thread()
	th.invoke(say("in"))
	require.Equal(t, "in a b c", th.finish(th.before(start)))
	require.Equal(t, 2, b.runs()["a"])
}

// twoDeep returns a paused thread, its innermost graph, and that graph's address.
func twoDeep(t *testing.T) (*thread, *builder, graph.Option) {
	inner := build(t).logs("a", "c").node("b", asks("q")).path(start, "a", "b", "c")
	middle := build(t).around(inner.compile()).logs("m").path("sub", "m")
	th := build(t).around(middle.compile()).logs("z").path("sub", "z").thread()
	th.invoke(say("in"))
	return th, inner, th.child(th.child())
}

func TestAValuesUpdateInASubgraphReachesTheParent(t *testing.T) {
	th, _, inner := twoDeep(t)
	asked := th.state().Interrupts
	th.update(say("edit"), inner)
	require.Equal(t, asked, th.state().Interrupts)
	require.Equal(t, "in a edit q=1 c m z", th.finish(graph.Answer("1")))
}

func TestAnUpdateAsANodeOfASubgraphWithdrawsItsQuestion(t *testing.T) {
	th, _, inner := twoDeep(t)
	th.update(say("skipped"), inner, graph.AsNode("b"))
	require.Empty(t, th.state().Interrupts)
	require.Equal(t, "in a skipped c m z", th.finish())
}

func TestASubgraphCanBeReplayedWhilePausedOrAfterItsParentFinished(t *testing.T) {
	th, b, inner := twoDeep(t)
	require.Len(t, th.resume(th.before("a", inner)).Interrupts, 1)
	require.Equal(t, "in a q=1 c m z", th.finish(graph.Answer("1")))

	require.Len(t, th.resume(th.before("b", inner)).Interrupts, 1)
	require.Equal(t, "in a q=2 c m z", th.finish(graph.Answer("2")))

	th.update(say("edit"), th.before("c", inner))
	require.Equal(t, "in a q=2 edit c m z", th.finish())
	require.Equal(t, runs{"a": 2, "b": 5, "c": 3}, b.runs())
}

func TestReplayingOneCallRerunsTheTasksLaterCalls(t *testing.T) {
	child := build(t).only(asks("q")).compile()
	th := build(t).only(func(ctx context.Context, s S) (graph.Command, error) {
		if _, err := calls(child)(ctx, s); err != nil {
			return none, err
		}
		return calls(child)(ctx, s)
	}, graph.Calls(child)).thread()
	th.invoke(none)
	first := th.child()
	th.resume(graph.Answer("1"))
	th.resume(graph.Answer("2"))

	th.resume(th.before("n", first))
	th.resume(graph.Answer("3"))
	require.Equal(t, "q=3 q=4", th.finish(graph.Answer("4")))
}

func TestAnUpdateAsEndClearsEphemeralValues(t *testing.T) {
	brief := state.Ephemeral[string]("brief")
	th := build(t, brief).only(asks("q")).thread()
	th.invoke(graph.Update(brief.Write("x")))
	th.update(none, graph.AsNode(end))
	require.Empty(t, read(t, brief, th.state().Values))
}

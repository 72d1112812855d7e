package graph_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

func TestAPauseReturnsSiblingsWritesAndDropsItsOwn(t *testing.T) {
	b := build(t).logs("b").node("a", func(ctx context.Context, s S) (graph.Command, error) {
		assert.NoError(t, graph.Write(ctx, entry("dropped")))
		return asks("a")(ctx, s)
	}).fan(start, "a", "b")
	result, err := b.try()
	require.NoError(t, err)
	require.True(t, result.Paused)
	require.Equal(t, "b", words(result.State.Log))
	require.Equal(t, "a", questions(result.Interrupts))

	_, err = b.compile().Resume(t.Context(), "t")
	require.ErrorIs(t, err, graph.ErrNoCheckpointer)
}

func TestAPauseHoldsEvenIfSwallowedAndCannotBeForged(t *testing.T) {
	for _, instead := range []error{nil, errBoom} {
		result, err := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
			_, _ = ask(ctx, "q")
			return say("went on"), instead
		}).try()
		require.NoError(t, err)
		require.True(t, result.Paused)
		require.Empty(t, result.State.Log)
	}
	_, err := build(t).only(fails(graph.ErrPaused)).try()
	require.ErrorContains(t, err, "nothing in this task paused")
}

func TestEachQuestionOfATaskHasItsOwnStableID(t *testing.T) {
	th := build(t).only(asks("one", "two")).thread()
	first := th.invoke(none).Interrupts
	require.Equal(t, checkpoint.Interrupted, th.status())
	require.Equal(t, first, th.resume().Interrupts)

	second := th.resume(graph.Answer("1")).Interrupts
	require.NotEqual(t, first[0].ID, second[0].ID)
	require.Equal(t, second, th.resume().Interrupts, "an answer is not used twice")
	require.Equal(t, second, th.state().Interrupts)
	require.Equal(t, "n", words(th.state().Next))
	requireIs[*graph.AnswerError](t, th.refuses(graph.AnswerTo(first[0].ID, "1")))
	require.Equal(t, "one=1 two=2", th.finish(graph.Answer("2")))
}

func TestZeroValuesAreAnswers(t *testing.T) {
	th := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		answer, err := graph.Interrupt[any](ctx, nil)
		return say(fmt.Sprint(answer)), err
	}).thread()
	for _, answer := range []any{false, 0, nil, map[string]any{}} {
		th.invoke(none)
		th.resume(graph.Answer(answer))
	}
	require.Equal(t, "false 0 <nil> map[]", th.log())
}

func TestParallelQuestionsAreAnsweredInAnyOrderAcrossRestarts(t *testing.T) {
	b := build(t).logs("after").path("ask", "after")
	worker := graph.AddWorker(b.StateGraph, "ask", func(ctx context.Context, q string) (graph.Command, error) {
		b.hit(q)
		return asks(q)(ctx, S{})
	})
	b.AddRouter(start, returns(worker.Send("x", "y", "z")))
	restart := restarts(t)
	asked := b.thread(restart()).invoke(none).Interrupts

	th := b.thread(restart())
	require.Equal(t, asked, th.state().Interrupts)
	require.ErrorContains(t, th.refuses(graph.Answer("1")), "3 interrupts are pending")
	require.Equal(t, asked[:2], th.resume(th.answer("z", "3")).Interrupts)

	th = b.thread(restart())
	require.Equal(t, asked[:2], th.state().Interrupts)
	require.Equal(t, "x=1 y=2 z=3 after", th.finish(th.answer("y", "2"), th.answer("x", "1")))
	require.Equal(t, runs{"x": 3, "y": 3, "z": 2, "after": 1}, b.runs())
}

func TestARouterCanInterrupt(t *testing.T) {
	b := build(t).only(asks("node")).logs("b")
	b.AddRouter("n", func(ctx context.Context, _ S) (graph.Command, error) {
		to, err := ask(ctx, "where")
		return graph.Goto(to), err
	})
	th := b.thread()
	th.invoke(none)
	require.Equal(t, "where", questions(th.resume(graph.Answer("1")).Interrupts))
	require.Equal(t, "node=1 b", th.finish(graph.Answer("b")))
	require.Equal(t, 2, b.runs()["n"])
}

func TestAResumeCanBringWritesAndTasks(t *testing.T) {
	b := build(t).node("m", asks("one", "two")).node("a", logsValue(text)).path(start, "m")
	work := b.echo("work")
	th := b.thread()
	th.invoke(none)
	th.resume(graph.Answer("1"), graph.With(setText("x").And(work.Send("sent")).Goto("a", "a", "m")))
	require.Len(t, th.history(), 2)
	require.Equal(t, "[x] one=1 two=2 sent", th.finish(graph.Answer("2"), graph.With(setText("y"))))
	require.Equal(t, "y", th.state().State.Text)

	require.Equal(t, "[x] one=1 two=2 sent late", th.finish(graph.With(say("late"))))
}

func TestStaticPausesHoldTheWholeStep(t *testing.T) {
	b := build(t).logs("a", "b", "c").path(start, "a").fan("a", "b", "c")
	th := b.thread(graph.Config{PauseAfter: []string{"a", "c"}, PauseBefore: []string{"b"}})
	result := th.invoke(none)
	require.True(t, result.Paused && th.state().Paused)
	require.Empty(t, result.Interrupts)
	require.Equal(t, "a", th.log())

	th.update(say("edit"))
	require.True(t, th.state().Paused)
	require.True(t, th.resume().Paused, "after the last step too")
	require.Equal(t, "a edit b c", th.finish())
	require.False(t, th.invoke(none, graph.PauseBefore(), graph.PauseAfter()).Paused)
}

func TestALoopPausesEachTimeRound(t *testing.T) {
	th := build(t).logs("a").path(start, "a", "a").thread()
	th.invoke(none, graph.PauseBefore("a"))
	th.resume(graph.PauseBefore("a"))
	require.Equal(t, "a a", words(th.resume(graph.PauseBefore("a")).State.Log))
}

func TestAResumesGotoStillDefersAndStaysOutOfHistory(t *testing.T) {
	th := build(t).only(asks("q")).logs("a").node("late", returns(say("late")), graph.Deferred()).thread()
	th.invoke(none)
	th.resume(graph.With(graph.Goto("late", "a")))
	require.Equal(t, "n", words(th.history()[0].Next))
	require.Equal(t, "a q=1 late", th.finish(graph.Answer("1")))
}

func TestAQuestionThatIsNoLongerAskedIsNoLongerOpen(t *testing.T) {
	b := build(t).only(once(asks("q"), returns(say("n"))))
	b.AddRouter("n", flaky(1, returns(none)))
	th := b.thread()
	th.invoke(none)
	require.ErrorIs(t, th.resumeErr(), errBoom)
	require.Empty(t, th.state().Interrupts)
	require.Equal(t, "n", th.finish())
}

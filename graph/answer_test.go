package graph_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

func TestAnAnswerThatDoesNotFitIsRefused(t *testing.T) {
	th := build(t).only(asks("q")).thread()
	id := th.invoke(none).Interrupts[0].ID
	for _, opts := range [][]graph.Option{
		{graph.Answer(7)},
		{graph.Answer(nil)},
		{graph.Answer("bad")},
		{graph.AnswerTo("unknown", "1")},
		{graph.AnswerTo(id, "1"), graph.Answer("1")},
	} {
		requireIs[*graph.AnswerError](t, th.refuses(append(opts, graph.With(say("beside")))...))
	}
	require.ErrorContains(t, th.refuses(graph.Answer("1"), graph.With(graph.Goto("ghost"))), "ghost")
	require.Equal(t, "q=1", th.finish(graph.Answer("1")))
	require.ErrorContains(t, th.refuses(graph.Answer("1")), "no interrupt is pending")
}

// concurrently is a node that does each of parts in an effect of its own.
func concurrently(parts ...node) node {
	return func(ctx context.Context, s S) (graph.Command, error) {
		for _, part := range parts {
			graph.Go(ctx, "part", func(ctx context.Context, _ graph.Attempt) (bool, error) {
				cmd, err := part(ctx, s)
				if err != nil {
					return false, err
				}
				return true, graph.Write(ctx, cmd.Writes()...)
			})
		}
		return none, nil
	}
}

// calls is a node that runs child with shared state.
func calls(child *graph.App[S]) node {
	return func(ctx context.Context, _ S) (graph.Command, error) {
		_, err := child.Invoke(ctx, none, graph.ShareState())
		return none, err
	}
}

// askers returns graphs of many shapes that each ask x, y and z at once. A task
// calls passed when it has had an answer.
func askers(t *testing.T, passed func(string)) map[string]*builder {
	asking := func(q string) node {
		return func(ctx context.Context, s S) (graph.Command, error) {
			cmd, err := asks(q)(ctx, s)
			if err == nil {
				passed(q)
			}
			return cmd, err
		}
	}
	siblings := func(questions ...string) *builder {
		b := build(t)
		for _, q := range questions {
			b.node(q, asking(q)).path(start, q)
		}
		return b
	}
	deep := func(b *builder) *graph.App[S] { return build(t).around(b.compile()).compile() }
	oneTask := func() *builder { return build(t).only(concurrently(asking("x"), asking("y"), asking("z"))) }
	return map[string]*builder{
		"siblings":        siblings("x", "y", "z"),
		"one subgraph":    build(t).around(deep(siblings("x", "y", "z"))),
		"mixed depths":    siblings("x").sub("s1", siblings("y").compile()).sub("s2", deep(siblings("z"))).fan(start, "s1", "s2"),
		"timed subgraph":  build(t).around(siblings("x", "y", "z").compile(), graph.Timeout(time.Hour)),
		"one task":        oneTask(),
		"one nested task": build(t).around(deep(oneTask())),
		"one task's subgraphs": build(t).only(concurrently(
			calls(siblings("x").compile()), calls(deep(siblings("y", "z"))))),
	}
}

func sorted(log string) string { return words(slices.Sorted(strings.FieldsSeq(log))) }

func TestTheAnswersOfAResumeStandOrFallTogether(t *testing.T) {
	for shape := range askers(t, nil) {
		for _, limit := range []int{0, 1} {
			t.Run(fmt.Sprint(shape, " capped at ", limit), func(t *testing.T) {
				var passed tally
				th := askers(t, passed.hit)[shape].thread(graph.Config{MaxConcurrency: limit})
				th.invoke(none)
				for _, answers := range []string{"bad 2 3", "1 bad 3", "1 2 bad", "bad", "1 bad"} {
					opts := []graph.Option{graph.With(say("refused"))}
					for i, answer := range strings.Fields(answers) {
						opts = append(opts, th.answer("xyz"[i:i+1], answer))
					}
					err := th.refuses(opts...)
					require.ErrorIs(t, asError[*graph.AnswerError](t, err), errBoom)
				}
				require.Empty(t, passed.runs())

				require.Equal(t, "y", questions(th.resume(th.answer("z", "3"), th.answer("x", "1"), graph.With(say("with"))).Interrupts))
				require.Equal(t, "y", questions(th.state().Interrupts))
				require.Equal(t, "with x=1 y=2 z=3", sorted(th.finish(graph.Answer("2"))))
				require.Equal(t, runs{"x": 1, "y": 1, "z": 1}, passed.runs())
			})
		}
	}
}

func TestAllAnswersCanBeGivenAtOnce(t *testing.T) {
	for shape, b := range askers(t, func(string) {}) {
		th := b.thread()
		th.invoke(none)
		require.Equal(t, "x=1 y=2 z=3", sorted(th.finish(th.answer("x", "1"), th.answer("y", "2"), th.answer("z", "3"))), shape)
	}
}

func TestAnswersToAnUnsavedSubgraphStandOrFallTogether(t *testing.T) {
	child := build(t).node("x", asks("x")).node("y", asks("y")).fan(start, "x", "y")
	th := build(t).around(child.compile(graph.Config{AsSubgraph: graph.Unsaved})).thread()
	th.invoke(none)
	requireIs[*graph.AnswerError](t, th.refuses(th.answer("x", "1"), th.answer("y", "bad"), graph.MaxConcurrency(1)))
	require.Equal(t, "x=1 y=2", th.finish(th.answer("x", "1"), th.answer("y", "2")))
}

func TestOtherTasksWaitUntilTheAnswersAreAccepted(t *testing.T) {
	b := build(t).node("a", flaky(1, returns(say("a")))).node("b", asks("b")).fan(start, "a", "b")
	th := b.thread()
	_ = th.invokeErr()
	requireIs[*graph.AnswerError](t, th.refuses(graph.Answer("bad")))
	require.Equal(t, 1, b.runs()["a"])
	require.Equal(t, "a b=1", th.finish(graph.Answer("1")))
}

func TestATaskThatFailsBeforeItsQuestionRefusesTheResume(t *testing.T) {
	th := build(t).node("a", asks("a")).node("b", once(asks("b"), flaky(1, asks("b")))).fan(start, "a", "b").thread()
	th.invoke(none)
	both := []graph.Option{th.answer("a", "1"), th.answer("b", "2")}
	require.ErrorIs(t, th.refuses(both...), errBoom)
	require.Equal(t, "a=1 b=2", th.finish(both...))
}

func TestAnAnswerThatNobodyAsksForAnyMoreIsRefused(t *testing.T) {
	child := func() *builder { return build(t).only(once(asks("q"), returns(say("unasked")))) }
	for _, b := range []*builder{child(), build(t).around(child().compile())} {
		th := b.thread()
		th.invoke(none)
		require.ErrorContains(t, asError[*graph.AnswerError](t, th.refuses(graph.Answer("1"))), "no longer asks")
		require.Equal(t, "unasked", th.finish())
	}
}

func TestAnAcceptedAnswerOutlivesALaterFailure(t *testing.T) {
	then := flaky(1, returns(none))
	child := build(t).only(func(ctx context.Context, s S) (graph.Command, error) {
		cmd, err := asks("q")(ctx, s)
		if err == nil {
			_, err = then(ctx, s)
		}
		return cmd, err
	})
	th := build(t).around(child.compile()).thread()
	th.invoke(none)
	require.ErrorIs(t, th.resumeErr(graph.Answer("1")), errBoom)
	require.Empty(t, th.state().Interrupts)
	require.Equal(t, "q=1", th.finish())
}

func TestAnAnswerThatCannotBeSavedIsNotActedOn(t *testing.T) {
	for shape := range askers(t, nil) {
		var passed tally
		spy := &spySaver{Saver: checkpoint.NewMemory()}
		th := askers(t, passed.hit)[shape].thread(graph.Config{Checkpointer: spy})
		th.invoke(none)
		spy.failAt = spy.commits.Load() + 1
		require.ErrorIs(t, th.resumeErr(th.answer("x", "1"), th.answer("y", "2")), errDisk, shape)
		require.Empty(t, passed.runs(), shape)
	}
}

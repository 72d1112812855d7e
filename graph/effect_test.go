package graph_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

// keep logs name inside a Keep, and counts each time that it does.
func (c *tally) keep(ctx context.Context, name string) error {
	return graph.Keep(ctx, name, func(ctx context.Context) error {
		c.hit(name)
		return graph.Write(ctx, entry(name))
	})
}

// effect is keep for an Effect, whose result is its name.
func (c *tally) effect(ctx context.Context, name string) (string, error) {
	return graph.Effect(ctx, name, func(ctx context.Context, _ graph.Attempt) (string, error) {
		c.hit(name)
		return name, graph.Write(ctx, entry(name))
	})
}

// keepsThen keeps a log entry, and then does next.
func (c *tally) keepsThen(name string, next node) node {
	return func(ctx context.Context, s S) (graph.Command, error) {
		if err := c.keep(ctx, name); err != nil {
			return none, err
		}
		return next(ctx, s)
	}
}

func TestKeptWritesShowAndAreRestoredAfterAPauseOrFailure(t *testing.T) {
	b := build(t)
	restart := restarts(t)
	b.only(b.keepsThen("k", b.keepsThen("k", flaky(1, asks("q")))))
	th := b.thread(restart())
	_ = th.invokeErr()
	require.Equal(t, "k k", th.log())
	require.Equal(t, "k k", words(b.thread(restart()).resume().State.Log))
	require.Equal(t, "k k q=1", b.thread(restart()).finish(graph.Answer("1")))
	require.Equal(t, runs{"n": 3, "k": 2}, b.runs())
}

func TestNestedKeepsShowEachWriteOnce(t *testing.T) {
	b := build(t)
	th := b.only(func(ctx context.Context, s S) (graph.Command, error) {
		err := graph.Keep(ctx, "outer", func(ctx context.Context) error {
			assert.NoError(t, graph.Write(ctx, entry("before")))
			cmd, err := b.keepsThen("inner", asks("one"))(ctx, s)
			return errors.Join(err, graph.Write(ctx, cmd.Writes()...))
		})
		if err != nil {
			return none, err
		}
		return asks("two")(ctx, s)
	}).thread()
	th.invoke(none)
	require.Equal(t, "inner", th.log())
	th.resume(graph.Answer("1"))
	require.Equal(t, "before inner one=1", th.log())
	require.Equal(t, "before inner one=1 two=2", th.finish(graph.Answer("2")))
	require.Equal(t, 1, b.runs()["inner"])
}

func TestAFailedScopeTakesBackOnlyItsOwnWrites(t *testing.T) {
	th := build(t).only(func(task context.Context, s S) (graph.Command, error) {
		assert.NoError(t, graph.Keep(task, "outer", func(outer context.Context) error {
			assert.ErrorIs(t, graph.Keep(outer, "inner", func(inner context.Context) error {
				assert.NoError(t, graph.Write(inner, entry("lost")))
				assert.NoError(t, graph.Write(outer, entry("outer")))
				seen, _ := log.Read(inner)
				assert.Equal(t, "lost outer", words(seen))
				return errBoom
			}), errBoom)
			return nil
		}))
		seen, _ := log.Read(task)
		assert.Equal(t, "outer", words(seen))
		return asks("q")(task, s)
	}).thread()
	th.invoke(none)
	require.Equal(t, "outer q=1", th.finish(graph.Answer("1")))
}

func TestAScopeThatSwallowsAPauseIsNotKept(t *testing.T) {
	th := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		answer, err := graph.Effect(ctx, "e", func(ctx context.Context, _ graph.Attempt) (string, error) {
			answer, _ := ask(ctx, "q")
			return answer, nil
		})
		return say(answer), err
	}).thread()
	th.invoke(none)
	require.Equal(t, "1", th.finish(graph.Answer("1")))
}

func TestAnEffectBeforeAPauseHappensOnceAtAnyDepth(t *testing.T) {
	for depth := range 3 {
		inner := build(t).logs("first").path(start, "first", "n")
		inner.node("n", func(ctx context.Context, s S) (graph.Command, error) {
			result, err := inner.effect(ctx, "pay")
			assert.Equal(t, "pay", result)
			assert.NoError(t, err)
			return asks("q")(ctx, s)
		})
		b := inner
		for range depth {
			b = build(t).around(b.compile())
		}
		restart := restarts(t)
		b.thread(restart()).invoke(none)
		require.Equal(t, "first pay q=1", b.thread(restart()).finish(graph.Answer("1")))
		require.Equal(t, runs{"first": 1, "pay": 1, "n": 2}, inner.runs())
	}
}

func TestAnEffectKeepsItsKeyAndKnowsOfEarlierTries(t *testing.T) {
	var tries []graph.Attempt
	th := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		_, err := graph.Effect(ctx, "e", func(_ context.Context, try graph.Attempt) (int, error) {
			if tries = append(tries, try); len(tries) < 3 {
				return 0, errBoom
			}
			return 0, nil
		})
		return none, err
	}).thread()
	_, _ = th.invokeErr(), th.resumeErr()
	th.update(say("edit"))
	th.resume()
	th.invoke(none)
	key := tries[0].Key
	require.Equal(t, []graph.Attempt{{Key: key}, {Key: key, Uncertain: true}, {Key: key, Uncertain: true}}, tries[:3])
	require.NotEqual(t, key, tries[3].Key)
	require.False(t, tries[3].Uncertain)
}

func TestAnEffectIsSavedAtOnceInEveryDurability(t *testing.T) {
	b := build(t)
	var th *thread
	th = b.only(func(ctx context.Context, _ S) (graph.Command, error) {
		_, err := b.effect(ctx, "pay")
		assert.Equal(t, "pay", th.log())
		return none, err
	}).thread(graph.Config{Durability: graph.Exit})
	th.invoke(none)
}

func TestEffectsAndKeepsAreNotRepeatedByARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, then := build(t), flaky(2, returns(say("done")))
		b.only(b.keepsThen("k", func(ctx context.Context, s S) (graph.Command, error) {
			_, err := b.effect(ctx, "e")
			assert.NoError(t, errors.Join(err, graph.Write(ctx, entry("plain"))))
			return then(ctx, s)
		}), graph.Retry())
		require.Equal(t, "k e plain done", b.run())
		require.Equal(t, runs{"n": 3, "k": 1, "e": 1}, b.runs())
	})
}

func TestAnEffectsResultMustBeStorableAndKeepItsType(t *testing.T) {
	yielding := func(effect func(context.Context) error) *builder {
		return build(t).only(func(ctx context.Context, s S) (graph.Command, error) {
			if err := effect(ctx); err != nil {
				return none, err
			}
			return asks("q")(ctx, s)
		})
	}
	require.ErrorContains(t, yielding(zeroEffect[chan int]).thread().invokeErr(), "cannot be saved")
	th := yielding(zeroEffect[int]).thread()
	th.invoke(none)
	require.ErrorContains(t, yielding(zeroEffect[string]).thread(graph.Config{Checkpointer: th.saver}).resumeErr(), "is no string")
}

func zeroEffect[T any](ctx context.Context) error {
	_, err := graph.Effect(ctx, "e", func(context.Context, graph.Attempt) (zero T, _ error) { return zero, nil })
	return err
}

func TestAFailureThatNobodyAwaitsFailsTheTask(t *testing.T) {
	var done tally
	steady := func(context.Context, S) (graph.Command, error) {
		done.hit("steady")
		return say("steady"), nil
	}
	th := build(t).only(concurrently(steady, flaky(1, returns(say("flaky"))))).thread()
	require.ErrorIs(t, th.invokeErr(), errBoom)
	require.Equal(t, "flaky steady", sorted(th.finish()))
	require.Equal(t, runs{"steady": 1}, done.runs())
}

func TestAScopeWaitsForTheEffectsThatItStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := build(t).only(func(ctx context.Context, s S) (graph.Command, error) {
			assert.NoError(t, graph.Keep(ctx, "outer", func(ctx context.Context) error {
				_, err := concurrently(afterOthers(returns(say("slow"))))(ctx, s)
				return err
			}))
			return asks("q")(ctx, s)
		}).thread()
		th.invoke(none)
		require.Equal(t, "slow q=1", th.finish(graph.Answer("1")))
	})
}

func TestAWorkflowRunsItsTasksTogetherAndOncePerCall(t *testing.T) {
	var done tally
	flow, err := graph.NewWorkflow("sum", func(ctx context.Context, numbers []int, total int) (int, error) {
		var started sync.WaitGroup
		started.Add(len(numbers))
		var squares []*graph.Future[int]
		for _, n := range numbers {
			squares = append(squares, graph.Go(ctx, "square", func(context.Context, graph.Attempt) (int, error) {
				done.hit("square")
				started.Done()
				started.Wait()
				return n * n, nil
			}))
		}
		for i, square := range squares {
			n, err := square.Wait()
			assert.NoError(t, err)
			assert.Equal(t, numbers[i]*numbers[i], n)
			total += n
		}
		_, err := ask(ctx, "ok?")
		return total, err
	}, graph.Config{Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)
	for call, want := range []int{14, 28} {
		_, err = flow.Invoke(t.Context(), flow.Input([]int{1, 2, 3}), graph.Thread("t"))
		require.NoError(t, err)
		result, err := flow.Resume(t.Context(), "t", graph.Answer("yes"))
		require.NoError(t, err)
		require.Equal(t, want, result.State.Output)
		require.Equal(t, 3*(call+1), done.runs()["square"])
	}
}

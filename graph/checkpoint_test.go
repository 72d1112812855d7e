package graph_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// outline spells each snapshot as "step source next".
func outline(history []graph.Snapshot[S]) (lines []string) {
	for _, s := range history {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(s.Metadata.Step, " ", s.Metadata.Source, " ", words(s.Next))))
	}
	return lines
}

// spySaver counts commits, and fails the one with the number failAt.
type spySaver struct {
	checkpoint.Saver
	commits atomic.Int32
	failAt  int32
}

type spyLease struct {
	checkpoint.Lease
	saver *spySaver
}

var errDisk = errors.New("the disk is full")

func (s *spySaver) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	lease, err := s.Saver.Acquire(ctx, thread)
	return spyLease{lease, s}, err
}

func (l spyLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	if l.saver.commits.Add(1) == l.saver.failAt {
		return errDisk
	}
	return l.Lease.Commit(ctx, batch)
}

func TestEveryDurabilitySavesTheSameCheckpoints(t *testing.T) {
	for _, when := range []graph.SaveMode{graph.Sync, graph.Async, graph.Exit} {
		th := build(t).logs("a", "b").path(start, "a", "b").thread(graph.Config{Durability: when})
		th.invoke(say("1"))
		th.invoke(say("2"))
		history := th.history()
		require.Equal(t, []string{
			"6 loop", "5 loop b", "4 loop a", "3 input __start__", "2 loop", "1 loop b", "0 loop a", "-1 input __start__",
		}, outline(history))
		for i, s := range history[1:] {
			require.Equal(t, s.Ref, history[i].Parent)
			require.False(t, s.Created.After(history[i].Created))
		}
		require.Zero(t, history[7].Parent)
		require.Equal(t, "1 a b", words(history[3].State.Log), "input is not applied yet")
		require.Equal(t, checkpoint.Idle, th.status())
	}
}

func TestSyncCommitsEachStepOnceAndExitOnlyAtTheEnd(t *testing.T) {
	for when, want := range map[graph.SaveMode]string{"": "1 2 3", graph.Exit: "0 0 1"} {
		spy := &spySaver{Saver: checkpoint.NewMemory()}
		commits := func(context.Context, S) (graph.Command, error) { return say(fmt.Sprint(spy.commits.Load())), nil }
		th := build(t).node("a", commits).node("b", commits).path(start, "a", "b").thread(graph.Config{Checkpointer: spy, Durability: when})
		seen := words(th.invoke(none).State.Log)
		require.Equal(t, want, fmt.Sprint(seen, " ", spy.commits.Load()))
	}
}

func TestExitDurabilitySavesAPauseWithItsPendingWrites(t *testing.T) {
	b := build(t).node("a", asks("a")).logs("b").fan(start, "a", "b")
	th := b.thread()
	th.invoke(none, graph.Durability(graph.Exit))
	require.Equal(t, "a=1 b", th.finish(graph.Answer("1"), graph.Durability(graph.Exit)))
	require.Equal(t, 1, b.runs()["b"])
}

func TestAFailedSaveFailsTheRunAndLosesNothingSaved(t *testing.T) {
	child := build(t).logs("c1", "c2").path(start, "c1", "c2").compile()
	swallow := graph.OnError(func(context.Context, S, *graph.NodeError) (graph.Command, error) { return say("handled"), nil })
	b := build(t).logs("a", "b", "z").sub("c", child, swallow, graph.Retry()).fan(start, "a", "b").path("a", "c", "z")
	for _, when := range []graph.SaveMode{graph.Sync, graph.Async, graph.Exit} {
		for failAt := int32(1); ; failAt++ {
			spy := &spySaver{Saver: checkpoint.NewMemory(), failAt: failAt}
			th := b.thread(graph.Config{Checkpointer: spy, Durability: when})
			_, err := th.tryInvoke(none)
			if spy.commits.Load() < failAt {
				require.NoError(t, err)
				break
			}
			require.ErrorIs(t, err, errDisk)
			if failAt > 1 {
				require.Equal(t, "a b c1 c2 z", th.finish())
			}
		}
	}
}

func TestAResultThatCannotBeSavedIsNotTakenAsSaved(t *testing.T) {
	loose := state.Value[any]("loose")
	b := build(t, loose)
	b.only(func(context.Context, S) (graph.Command, error) {
		if b.runs()["n"] == 1 {
			return say("n").And(graph.Update(loose.Write(make(chan int)))), nil
		}
		return say("n"), nil
	})
	b.AddRouter("n", flaky(1, returns(none)))
	th := b.thread()
	require.ErrorContains(t, th.invokeErr(), `"loose"`)
	require.Equal(t, "n", th.finish())
}

func TestMetadataIsStoredWithTheCallsCheckpoints(t *testing.T) {
	th := build(t).only(asks("q")).thread()
	th.invoke(none, graph.Metadata(map[string]any{"by": "ann"}))
	th.resume(graph.Answer("1"), graph.Metadata(map[string]any{"by": "bob"}))
	require.Equal(t, map[string]any{"by": "bob"}, th.state().Metadata.Caller)
	require.Equal(t, []string{"0 loop n", "-1 input __start__"}, outline(th.history(graph.Matching(map[string]any{"by": "ann"}))))
}

func TestHistoryPagesAndFilters(t *testing.T) {
	th := build(t).only(returns(graph.Update(count.Write(1)))).path("n", "n").thread()
	_ = th.invokeErr(graph.RecursionLimit(100))
	all := th.history()
	require.Len(t, all, 102)
	for _, s := range all[:101] {
		require.Equal(t, s.Metadata.Step, s.State.Count)
	}
	require.Equal(t, outline(all[41:43]), outline(th.history(graph.Before(all[40].Ref.Checkpoint), graph.Limit(2))))
	require.Equal(t, outline(all[100:]), outline(th.history(graph.At(all[100].Ref))))
	require.Equal(t, []string{"7 loop n"}, outline(th.history(graph.Matching(map[string]any{"step": 7, "source": "loop"}))))
}

func TestAnUnknownThreadReadsEmptyAndCannotBeResumed(t *testing.T) {
	th := build(t).only(returns(none)).thread()
	require.Zero(t, th.state().Ref)
	require.Empty(t, th.history())
	requireIs[*checkpoint.NotFoundError](t, th.resumeErr())
	requireIs[*checkpoint.NotFoundError](t, th.resumeErr(graph.Answer(1)))

	_, err := th.app.Invoke(t.Context(), none)
	require.ErrorContains(t, err, "needs a thread id")
	th.invoke(none)
	require.ErrorIs(t, th.refuses(graph.At(state.Ref{Checkpoint: "999"})), checkpoint.ErrNoCheckpoint)
}

func TestResumingAFinishedThreadRunsAndSavesNothing(t *testing.T) {
	b := build(t).logs("a").path(start, "a")
	th := b.thread()
	th.invoke(none)
	records := th.records()
	require.Equal(t, "a", th.finish())
	require.Equal(t, records, th.records())
	require.Equal(t, runs{"a": 1}, b.runs())
}

func TestOnlyTheHeadShowsPendingWrites(t *testing.T) {
	th := build(t).node("a", asks("a")).logs("b").fan(start, "a", "b").thread()
	th.invoke(none)
	head := th.state()
	require.Equal(t, "b", words(head.State.Log))
	require.Equal(t, "a", words(head.Next))
	require.Equal(t, head.Interrupts, head.Tasks[0].Interrupts)
	require.JSONEq(t, `{"log":["b"]}`, toJSON(t, head.Tasks[1].Result))
	for _, saved := range []graph.Snapshot[S]{th.state(graph.At(head.Ref)), th.history()[0]} {
		require.Empty(t, saved.State.Log)
		require.Equal(t, "a b", words(saved.Next))
	}
}

func TestASecondRunOnAThreadIsBusy(t *testing.T) {
	var th *thread
	th = build(t).only(func(context.Context, S) (graph.Command, error) {
		requireIs[*checkpoint.BusyError](t, th.invokeErr())
		_, err := th.app.UpdateState(t.Context(), "t", none)
		requireIs[*checkpoint.BusyError](t, err)
		return say("n"), nil
	}).thread()
	require.Equal(t, "n", words(th.invoke(none).State.Log))
}

func TestNewInputDropsPendingWorkUnlessAskedToKeepIt(t *testing.T) {
	for keep, want := range map[bool]string{false: "first again first b", true: "first b again first b"} {
		b := build(t).logs("first", "b").node("a", asks("a")).path(start, "first").fan("first", "a", "b")
		th := b.thread(graph.Config{KeepFinishedWork: keep})
		stale := th.invoke(none).Interrupts[0].ID
		th.invoke(say("again"))
		require.Equal(t, want, th.log())
		requireIs[*graph.AnswerError](t, th.refuses(graph.AnswerTo(stale, "1")))
	}
}

func TestAResultIsSavedWhileItsSiblingsRun(t *testing.T) {
	for _, when := range []graph.SaveMode{graph.Sync, graph.Async} {
		synctest.Test(t, func(t *testing.T) {
			var th *thread
			th = build(t).logs("a").node("b", afterOthers(func(context.Context, S) (graph.Command, error) {
				return say("saw " + th.log()), nil
			})).fan(start, "a", "b").thread(graph.Config{Durability: when})
			require.Equal(t, "a saw a", words(th.invoke(none).State.Log))
		})
	}
}

func TestChangingAReducerDoesNotRewriteHistory(t *testing.T) {
	sum := state.Reduce("total", reducers.Sum[int]())
	product := state.Reduce("total", reducers.Func(func(total, by int) (int, error) { return total * by, nil }))
	th := build(t, sum).only(returns(graph.Update(sum.Write(3)))).thread()
	th.invoke(graph.Update(sum.Write(2)))
	require.Equal(t, 5, read(t, product, th.upgrade(build(t, product).only(returns(none))).state().Values))
}

func TestNewInputKeepsWhatAResumeWrote(t *testing.T) {
	th := build(t).only(asks("q")).thread()
	th.invoke(none)
	th.resume(graph.With(say("with")))
	th.invoke(say("again"))
	require.Equal(t, "with again", th.log())
}

func TestMetadataKeepsLargeIntegersExact(t *testing.T) {
	const large = int64(1<<53 + 1)
	th := build(t).only(returns(none)).thread()
	th.invoke(none, graph.Metadata(map[string]any{"n": large}))
	require.Equal(t, `{"n":9007199254740993}`, toJSON(t, th.state().Metadata.Caller))
	require.Len(t, th.history(graph.Matching(map[string]any{"n": large})), 3)
	require.Empty(t, th.history(graph.Matching(map[string]any{"n": large - 1})))
}

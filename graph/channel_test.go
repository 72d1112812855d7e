package graph_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

func read[V, U any](t *testing.T, handle state.Handle[V, U], values state.Values) V {
	t.Helper()
	value, err := handle.From(values)
	require.NoError(t, err)
	return value
}

// logsValue logs what the task sees in a channel, in brackets.
func logsValue(handle state.Handle[string, string]) node {
	return func(ctx context.Context, _ S) (graph.Command, error) {
		value, err := handle.Read(ctx)
		return say("[" + value + "]"), err
	}
}

func TestInputPassesThroughReducersAndZeroIsARealWrite(t *testing.T) {
	th := build(t).only(returns(none)).thread()
	th.invoke(graph.Update(entry("1"), count.Write(2), text.Write("x")))
	require.Equal(t, S{Log: []string{"1", "2"}, Text: "x", Count: 5}, th.invoke(graph.Update(entry("2"), count.Write(3))).State)
	th.invoke(setText(""))
	require.Empty(t, th.state().State.Text)
}

func TestHiddenChannelsStayOutOfInputAndOutput(t *testing.T) {
	secret := state.Value[string]("secret", state.Private)
	th := build(t, secret).only(returns(graph.Update(secret.Write("s")))).thread()
	_, err := th.tryInvoke(graph.Update(secret.Write("x")))
	require.ErrorContains(t, err, "takes no input")
	require.Empty(t, th.records())

	require.NotContains(t, toJSON(t, th.stream(graph.Modes(stream.Values, stream.Updates, stream.Debug))), "secret")
	_, err = secret.From(th.resume().Values)
	require.Error(t, err)
	require.Equal(t, "s", read(t, secret, th.state().Values))
}

func TestTwoTasksCannotSetOneChannel(t *testing.T) {
	brief, loose := state.Ephemeral[int]("brief"), state.Untracked[int]("loose")
	for _, w := range []state.Write{text.Write("same"), brief.Write(1), loose.Write(1), log.Overwrite(nil)} {
		set := returns(graph.Update(w))
		_, err := build(t, brief, loose).node("a", set).node("b", set).fan(start, "a", "b").try()
		require.Equal(t, &graph.ConflictError{Channel: w.Channel(), Nodes: [2]string{"a", "b"}}, asError[*graph.ConflictError](t, err))
	}
}

func TestAConflictLeavesTheHeadReadableAndOnlyTheLaterTaskToRerun(t *testing.T) {
	b := build(t).node("a", returns(setText("a"))).fan(start, "a", "b")
	b.node("b", func(context.Context, S) (graph.Command, error) {
		if b.runs()["b"] == 1 {
			return setText("b"), nil
		}
		return say("b"), nil
	})
	th := b.thread()
	requireIs[*graph.ConflictError](t, th.invokeErr())
	head := th.state()
	require.Equal(t, "a", head.State.Text)
	require.Equal(t, "b", words(head.Next))
	require.Contains(t, head.Tasks[1].Error, "both set")
	require.Equal(t, "b", th.finish())
	require.Equal(t, runs{"a": 1, "b": 2}, b.runs())
}

func TestOverwriteDiscardsOtherTasksWrites(t *testing.T) {
	b := build(t).logs("first", "a", "c").node("b", returns(graph.Update(log.Overwrite([]string{"new"}), entry("own"))))
	require.Equal(t, "new own", b.path(start, "first").fan("first", "a", "b", "c").run())
}

func TestATaskReadsItsOwnWritesInSequence(t *testing.T) {
	b := build(t).only(func(ctx context.Context, s S) (graph.Command, error) {
		assert.NoError(t, graph.Write(ctx, entry("1"), text.Write("first")))
		seen, err := log.Read(ctx)
		assert.Equal(t, "1", words(seen))
		assert.Empty(t, s.Log)
		return say("2").And(setText("second")), err
	})
	result, err := b.try()
	require.NoError(t, err)
	require.Equal(t, S{Log: []string{"1", "2"}, Text: "second"}, result.State)
}

func TestAnEphemeralValueLastsOneStepAndSurvivesAPause(t *testing.T) {
	brief := state.Ephemeral[string]("brief")
	b := build(t, brief).node("a", returns(graph.Update(brief.Write("x")))).node("b", logsValue(brief)).node("c", logsValue(brief))
	th := b.path(start, "a", "b", "c").thread(graph.Config{PauseBefore: []string{"b", "c"}})
	th.invoke(none)
	th.resume()
	require.Equal(t, "[x] []", th.finish())
}

func TestAnUntrackedValueLastsOneCall(t *testing.T) {
	loose := state.Untracked[string]("loose")
	b := build(t, loose).node("a", logsValue(loose)).node("b", logsValue(loose)).node("c", logsValue(loose))
	th := b.path(start, "a", "b", "c").thread(graph.Config{PauseBefore: []string{"c"}})
	th.invoke(graph.Update(loose.Write("x")))
	require.Equal(t, "[x] [x] []", th.finish())
}

func TestAReducersErrorOrPanicFailsItsWriter(t *testing.T) {
	ratio := state.Reduce("ratio", reducers.Func(func(_, by int) (int, error) {
		if by < 0 {
			return 0, errBoom
		}
		return 1 / by, nil
	}))
	for by, want := range map[int]string{-1: "boom", 0: "divide by zero"} {
		th := build(t, ratio).logs("a").node("b", returns(say("b").And(graph.Update(ratio.Write(by))))).fan(start, "a", "b").thread()
		err := th.invokeErr()
		require.ErrorContains(t, err, want)
		require.Equal(t, "b", asError[*graph.NodeError](t, err).Node)
		require.Equal(t, "a", th.log())
	}
}

func TestViewsNeverChangeAndAppendsNeverLeak(t *testing.T) {
	var mu sync.Mutex
	var views, grown [][]string
	grab := func(_ context.Context, s S) (graph.Command, error) {
		mu.Lock()
		defer mu.Unlock()
		views, grown = append(views, s.Log), append(grown, append(s.Log, "mine"))
		if len(s.Log) < 20 {
			return say("x").Goto("a", "b"), nil
		}
		return none, nil
	}
	require.NotContains(t, build(t).node("a", grab).node("b", grab).fan(start, "a", "b").run(), "mine")
	for i, view := range views {
		require.Len(t, view, i/2*2)
		require.Equal(t, "mine", grown[i][len(view)])
	}
}

func TestMutationInPlaceCanBeDetected(t *testing.T) {
	app := build(t).only(func(_ context.Context, s S) (graph.Command, error) {
		s.Log[0] = "changed"
		return none, nil
	}).compile(graph.Config{DetectMutation: true})
	_, err := app.Invoke(t.Context(), say("x"))
	require.ErrorContains(t, err, `changed channel "log" in place`)
}

func TestOwnTypesComeBackAfterARestart(t *testing.T) {
	type order struct {
		ID    int64             `json:"id"`
		Due   time.Time         `json:"due"`
		Notes map[string]*uint8 `json:"notes"`
	}
	want := order{ID: 1 << 60, Due: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), Notes: map[string]*uint8{"a": new(uint8(7)), "b": nil}}
	orders := state.Reduce("orders", reducers.Append[order]())
	b := build(t, orders)
	work := graph.AddWorker(b.StateGraph, "work", func(ctx context.Context, in order) (graph.Command, error) {
		answer, err := graph.Interrupt[order](ctx, in)
		return graph.Update(orders.Write([]order{in, answer})), err
	})
	b.AddRouter(start, returns(work.Send(want)))
	restart := restarts(t)
	b.thread(restart()).invoke(none)

	th := b.thread(restart())
	var asked order
	require.NoError(t, th.state().Interrupts[0].Decode(&asked))
	th.resume(graph.Answer(asked))
	require.Equal(t, []order{want, want}, read(t, orders, b.thread(restart()).state().Values))
}

func TestAContextIsUselessOnceItsTaskHasEnded(t *testing.T) {
	leaked := make(chan context.Context, 1)
	build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		leaked <- ctx
		return none, nil
	}).run()
	for _, ctx := range []context.Context{<-leaked, t.Context()} {
		require.Error(t, graph.Write(ctx, entry("late")))
		require.Error(t, graph.Keep(ctx, "k", func(context.Context) error { return nil }))
		_, err := ask(ctx, "late")
		require.ErrorContains(t, err, "no running task")
		_, err = log.Read(ctx)
		require.Error(t, err)
	}
}

func TestARejectedOverwriteDiscardsNothing(t *testing.T) {
	refusing := state.Reduce("refusing", reducers.Func(func(int, int) (int, error) { return 0, errBoom }))
	overwrite := returns(graph.Update(log.Overwrite(nil), refusing.Write(1)))
	th := build(t, refusing).logs("a").node("b", once(overwrite, returns(say("b")))).fan(start, "a", "b").thread()
	require.ErrorIs(t, th.invokeErr(), errBoom)
	require.Equal(t, "a", th.log())
	require.Equal(t, "a b", th.finish())
}

func TestATaskWithManyWritesStillReadsThemRight(t *testing.T) {
	build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		for n := 1; n <= 40; n++ {
			assert.NoError(t, graph.Write(ctx, count.Write(1)))
			assert.ErrorIs(t, graph.Keep(ctx, fmt.Sprint("undone", n), func(ctx context.Context) error {
				assert.NoError(t, graph.Write(ctx, count.Write(100)))
				seen, _ := count.Read(ctx)
				assert.Equal(t, n+100, seen)
				return errBoom
			}), errBoom)
			seen, _ := count.Read(ctx)
			assert.Equal(t, n, seen)
		}
		return none, nil
	}).run()
}

package graph_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

func logOf(t *testing.T, app *graph.App[S], input graph.Command) string {
	t.Helper()
	result, err := app.Invoke(t.Context(), input)
	require.NoError(t, err)
	return words(result.State.Log)
}

func TestACacheHitReplaysWritesAndRoutesUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := build(t).only(returns(say("n")), graph.Cached(time.Minute))
		b.AddRouter("n", once(returns(b.echo("work").Send("sent")), returns(none)))
		app := b.compile()
		require.Equal(t, "n sent", logOf(t, app, none))
		require.Equal(t, []string{`{"__metadata__":{"cached":true},"n":{"log":["n"]}}`, `{"work":{"log":["sent"]}}`},
			dataOf(t, collect(t, app.Stream(t.Context(), none))))
		require.Equal(t, "n", logOf(t, app, setText("other")))
		<-time.After(time.Minute)
		require.Equal(t, "n", logOf(t, app, none))
	})
}

func TestACustomKeyDecidesWhatIsTheSameInput(t *testing.T) {
	b := build(t).only(returns(none), graph.CachedBy(0, func(s S) string { return s.Text }))
	app := b.compile()
	for _, input := range []graph.Command{say("1"), say("2"), setText("x")} {
		logOf(t, app, input)
	}
	require.Equal(t, runs{"n": 2}, b.runs())
}

func TestFailuresAndAnswersAreNotCached(t *testing.T) {
	th := build(t).only(flaky(1, asks("q")), graph.CachedBy(0, func(S) string { return "" })).thread()
	_ = th.invokeErr()
	th.resume()
	require.Equal(t, "q=1", th.finish(graph.Answer("1")))
	require.True(t, th.invoke(none).Paused)
}

func TestAnUntrackedWriteIsNotLostToTheCache(t *testing.T) {
	loose := state.Untracked[string]("loose")
	app := build(t, loose).only(returns(graph.Update(loose.Write("x"))), graph.Cached(0)).node("b", logsValue(loose)).path("n", "b").compile()
	require.Equal(t, "[x]", logOf(t, app, none))
	require.Equal(t, "[x]", logOf(t, app, none))
}

// flakyCache fails its first Set.
type flakyCache struct {
	graph.Cache
	failed atomic.Bool
}

func (c *flakyCache) Set(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	if !c.failed.Swap(true) {
		return errDisk
	}
	return c.Cache.Set(ctx, key, value, ttl)
}

func TestACacheErrorFailsTheNodeWithoutDoublingItsSends(t *testing.T) {
	b := build(t).only(returns(say("n")), graph.Cached(0))
	b.AddRouter("n", returns(b.echo("work").Send("sent")))
	th := b.thread(graph.Config{Cache: &flakyCache{Cache: graph.NewMemoryCache()}})
	require.ErrorIs(t, th.invokeErr(), errDisk)
	require.Equal(t, "n sent", th.finish())
}

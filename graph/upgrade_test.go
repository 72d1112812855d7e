package graph_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

var (
	oldSize = state.Value[int]("size")
	newSize = state.Value[string]("size")
	label   = state.Value[string]("label")
)

func spell(n int) (string, error) { return strconv.Itoa(n), nil }

// sized is a graph that writes one of its channels, pauses and then reports on it.
func sized(t *testing.T, channel state.Channel, write graph.Command, report node) *builder {
	return build(t, channel).node("a", asks("q")).node("b", returns(write)).node("c", report).fan(start, "a", "b").path("a", "c")
}

// pausedSized returns a thread with size 1 saved, and a write of size 2 pending.
func pausedSized(t *testing.T) *thread {
	th := sized(t, oldSize, graph.Update(oldSize.Write(2)), returns(none)).thread()
	th.invoke(graph.Update(oldSize.Write(1)))
	return th
}

func (th *thread) upgrade(b *builder, migrations ...graph.Migration) *thread {
	return b.thread(graph.Config{Checkpointer: th.saver, Migrations: migrations})
}

func TestAnAddedChannelStartsEmpty(t *testing.T) {
	th := build(t).only(asks("q")).thread()
	th.invoke(none)
	require.Equal(t, "q=1 []", th.upgrade(build(t, label).only(asks("q")).node("b", logsValue(label)).path("n", "b")).finish(graph.Answer("1")))
}

func TestAChannelThatNoLongerFitsIsNamed(t *testing.T) {
	for _, channel := range []state.Channel{newSize, label} {
		th := pausedSized(t).upgrade(sized(t, channel, none, returns(none)))
		_, readErr := th.app.State(t.Context(), "t")
		for _, err := range []error{th.refuses(), th.invokeErr(), readErr} {
			misfit := asError[*graph.UpgradeError](t, err)
			require.Equal(t, []string{"t", "size"}, []string{misfit.Thread, misfit.Channel})
		}
	}
}

func TestAMigrationConvertsValuesPendingWritesAndHistory(t *testing.T) {
	for _, to := range []state.Handle[string, string]{newSize, label} {
		b := sized(t, to, none, logsValue(to))
		th := pausedSized(t).upgrade(b, graph.Migrate("size", to, spell))
		require.Equal(t, "2", read(t, to, th.state().Values))
		require.Equal(t, "q=1 [2]", th.finish(graph.Answer("1")))
		require.Equal(t, "1", read(t, to, th.state(th.before("a b")).Values))
		require.Equal(t, "2", read(t, to, th.upgrade(b).state().Values), "the head needs the migration no more")
	}
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	refuse := graph.Migrate("size", label, func(int) (string, error) { return "", errBoom })
	require.ErrorIs(t, pausedSized(t).upgrade(sized(t, label, none, returns(none)), refuse).refuses(), errBoom)
}

func TestAChannelCanBeForgotten(t *testing.T) {
	b := sized(t, label, none, returns(none))
	th := pausedSized(t).upgrade(b, graph.Forget("size"))
	require.Equal(t, "q=1", th.finish(graph.Answer("1")))
	require.Equal(t, "q=1", th.upgrade(b).log())
}

func TestAPausedSubgraphMigratesWhatItInheritedAndWhatItOwes(t *testing.T) {
	inner := func(channel state.Channel, first, last node) *builder {
		return build(t, channel).node("a", first).node("b", asks("q")).node("c", last).path(start, "a", "b", "c")
	}
	for want, first := range map[string]graph.Command{"1": none, "2": graph.Update(oldSize.Write(2))} {
		th := build(t, oldSize).around(inner(oldSize, returns(first), returns(none)).compile()).thread()
		th.invoke(graph.Update(oldSize.Write(1)))

		migration := graph.Migrate("size", label, spell)
		child := inner(label, returns(none), logsValue(label)).compile(graph.Config{Migrations: []graph.Migration{migration}})
		th = th.upgrade(build(t, label).around(child), migration)
		require.Equal(t, "q=1 ["+want+"]", th.finish(graph.Answer("1")))
		require.Equal(t, want, read(t, label, th.state().Values))
	}
}

func TestAPendingNodeThatIsGoneIsNamed(t *testing.T) {
	old, renamed := build(t).only(asks("q")), build(t).node("other", asks("q")).path(start, "other")
	for before, after := range map[*builder]*builder{
		old:                            renamed,
		build(t).around(old.compile()): build(t).around(renamed.compile(), handleWith(returns(none))),
	} {
		th := before.thread()
		th.invoke(none)
		upgraded := th.upgrade(after)
		require.Equal(t, "n", asError[*graph.UpgradeError](t, upgraded.refuses()).Node)
		require.Equal(t, "n", asError[*graph.UpgradeError](t, upgraded.refuses(graph.Answer("1"))).Node)
		require.Equal(t, "q=1", th.finish(graph.Answer("1")))
	}
}

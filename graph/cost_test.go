package graph_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

const megabyte = 1 << 20

// prose returns about size bytes that do not repeat.
func prose(size int) string {
	var out strings.Builder
	for i := 0; out.Len() < size; i++ {
		out.WriteString(strconv.FormatUint(uint64(i)*0x9e3779b97f4a7c15, 36))
	}
	return out.String()
}

func (th *thread) size() (bytes int) {
	for _, stored := range th.records() {
		for _, record := range stored.Records {
			bytes += len(record.Data)
		}
	}
	return bytes
}

// repeats runs fn until the count reaches times.
func repeats(times int, fn node) node {
	return func(ctx context.Context, s S) (graph.Command, error) {
		cmd, err := fn(ctx, s)
		if cmd = cmd.And(graph.Update(count.Write(1))); s.Count+1 < times {
			cmd = cmd.Goto("n")
		}
		return cmd, err
	}
}

func TestStorageGrowsWithWhatIsAppended(t *testing.T) {
	line := prose(1024)
	th := build(t, messages).only(repeats(500, func(context.Context, S) (graph.Command, error) {
		return graph.Update(messages.Write([]model.Message{model.User(line)})), nil
	})).thread()
	th.invoke(setText(prose(megabyte)))
	require.Less(t, th.size(), megabyte+500*1400)
	require.Len(t, read(t, messages, th.state().Values), 500)
}

func TestStorageGrowsWithTheEditsOfALongText(t *testing.T) {
	th := build(t).only(repeats(20, func(_ context.Context, s S) (graph.Command, error) {
		at := s.Count * 50_000
		return setText(s.Text[:at] + "edit" + s.Text[at+1:]), nil
	})).thread()
	result := th.invoke(setText(prose(megabyte)))
	require.Less(t, th.size(), megabyte+20*500)
	require.True(t, result.State.Text == th.state().State.Text)
}

func TestStorageGrowsWithTheChangedKeysOfAMap(t *testing.T) {
	files := state.Reduce("files", reducers.Merge[string]())
	th := build(t, files).only(repeats(50, func(_ context.Context, s S) (graph.Command, error) {
		return graph.Update(files.Write(map[string]string{strconv.Itoa(s.Count): "small"})), nil
	})).thread()
	th.invoke(graph.Update(files.Write(map[string]string{"large": prose(megabyte)})))
	require.Less(t, th.size(), megabyte+50*300)
	require.Equal(t, 51, read(t, files, th.state().Values).Len())
}

func TestSubgraphsAndForksReferToLargeValues(t *testing.T) {
	large := prose(megabyte)
	child := build(t).only(asks("q")).node("b", func(_ context.Context, s S) (graph.Command, error) {
		return say(fmt.Sprint(s.Text == large)), nil
	}).path("n", "b").compile()
	th := build(t).around(build(t).around(child).compile()).thread()
	th.invoke(setText(large))
	th.update(say("edit"))
	require.Equal(t, "edit q=1 true", th.finish(graph.Answer("1")))
	th.resume(th.before("sub"))
	require.Equal(t, "edit q=2 true", th.finish(graph.Answer("2")))
	require.Less(t, th.size(), megabyte+10_000)
}

func TestResultsAreNotStoredTwice(t *testing.T) {
	large := returns(say(prose(megabyte)))
	th := build(t).node("a", large).node("b", large).node("c", asks("q")).fan(start, "a", "b", "c").thread()
	th.invoke(none)
	th.resume(graph.Answer("1"))
	require.Less(t, th.size(), 2*megabyte+10_000)
}

// wideRuns are runs whose work is in proportion to n.
var wideRuns = map[string]func(t testing.TB, n int){
	"sends": func(t testing.TB, n int) {
		b := build(t).only(asks("q"))
		work := b.echo("work")
		th := b.thread()
		th.invoke(none)
		require.Len(t, th.resume(graph.Answer("1"), graph.With(work.Send(make([]string, n)...))).State.Log, n+1)
	},
	"answers in a subgraph": func(t testing.TB, n int) {
		b := build(t)
		b.AddRouter(start, returns(graph.AddWorker(b.StateGraph, "work", asks("q")).Send(make([]S, n)...)))
		th := build(t).around(b.compile()).thread()
		var answers []graph.Option
		for _, interrupt := range th.invoke(none).Interrupts {
			answers = append(answers, graph.AnswerTo(interrupt.ID, "1"))
		}
		require.Len(t, th.resume(answers...).State.Log, n)
	},
	"effects": func(t testing.TB, n int) {
		part := func(ctx context.Context, _ S) (graph.Command, error) {
			_, err := text.Read(ctx)
			return say("x"), err
		}
		require.Len(t, build(t).only(concurrently(slices.Repeat([]node{part}, n)...)).thread().invoke(none).State.Log, n)
	},
	"joins": func(t testing.TB, n int) {
		b, sources := build(t).logs("join").node("late", returns(none), graph.Deferred()), make([]string, n)
		for i := range sources {
			sources[i] = strconv.Itoa(i)
			b.logs(sources[i]).path(start, sources[i], "late")
		}
		b.AddJoin(append(sources, "late"), "join")
		th := b.thread()
		th.stream(graph.Modes(stream.Tasks), graph.PauseBefore("late"))
		require.Len(t, th.resume().State.Log, n+1)
	},
}

func TestWideStepsDoNotAllocateQuadratically(t *testing.T) {
	for name, run := range wideRuns {
		t.Run(name, func(t *testing.T) {
			allocated := func(n int) uint64 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				run(t, n)
				runtime.ReadMemStats(&after)
				return after.TotalAlloc - before.TotalAlloc
			}
			require.Less(t, allocated(2000), 20*allocated(200))
		})
	}
}

func BenchmarkWideSteps(b *testing.B) {
	for name, run := range wideRuns {
		for _, n := range []int{1000, 10_000} {
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					run(b, n)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/task")
			})
		}
	}
}

package graph_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

var messages = state.Reduce("messages", reducers.Messages())

func emits(data any) node {
	return func(ctx context.Context, _ S) (graph.Command, error) {
		stream.Emit(ctx, data)
		return say("emitted"), nil
	}
}

func dataOf(t *testing.T, events []stream.Event) (data []string) {
	t.Helper()
	for _, event := range events {
		data = append(data, toJSON(t, event.Data))
	}
	return data
}

// kinds spells each event as its depth and the type of its data.
func kinds(events []stream.Event) string {
	var spelled []string
	for _, event := range events {
		spelled = append(spelled, strings.Repeat(">", len(event.Namespace))+strings.TrimPrefix(fmt.Sprintf("%T", event.Data), "stream."))
	}
	return words(spelled)
}

func TestValuesFollowInputAndEachStepThatWrote(t *testing.T) {
	th := build(t).node("quiet", returns(none)).logs("a").node("b", asks("q")).path(start, "quiet", "a", "b").thread()
	events := th.stream(graph.Modes(stream.Values))
	require.Equal(t, []string{
		`{"count":0,"log":[]}`,
		`{"count":0,"log":["a"]}`,
		`{"__interrupt__":` + toJSON(t, th.state().Interrupts) + `,"count":0,"log":["a"]}`,
	}, dataOf(t, events))
	require.Equal(t, []string{`{"count":0,"log":["a"]}`, `{"count":0,"log":["a","q=1"]}`},
		dataOf(t, collect(t, th.app.StreamResume(t.Context(), "t", graph.Answer("1"), graph.Modes(stream.Values)))))
}

func TestUpdatesShowEachTasksWrites(t *testing.T) {
	b := build(t).node("a", returns(none)).node("b", returns(say("1").And(say("2")))).logs("c").path(start, "a", "b", "c")
	require.Equal(t, []string{`{"a":null}`, `{"b":[{"log":["1"]},{"log":["2"]}]}`, `{"__interrupt__":[]}`},
		dataOf(t, b.thread().stream(graph.PauseBefore("c"))))
}

func TestAResumeMarksReusedWrites(t *testing.T) {
	th := build(t).node("a", asks("q")).logs("b").fan(start, "a", "b").thread()
	require.Equal(t, "Pause Update", sorted(kinds(th.stream())))
	require.Equal(t, []string{`{"__metadata__":{"cached":true},"b":{"log":["b"]}}`, `{"a":{"log":["q=1"]}}`},
		dataOf(t, collect(t, th.app.StreamResume(t.Context(), "t", graph.Answer("1")))))
}

func TestTheEventsOfAStepComeInOrder(t *testing.T) {
	th := build(t).only(emits("x")).thread()
	events := th.stream(graph.Modes(stream.Values, stream.Updates, stream.Custom, stream.Tasks, stream.Checkpoints))
	require.Equal(t, "Checkpoint State Checkpoint TaskStart string Update TaskEnd State Checkpoint", kinds(events))

	saved := th.history()[1]
	id, announced := saved.Tasks[0].ID, events[2].Data.(stream.Checkpoint)
	require.Equal(t, stream.Checkpoint{
		Ref: saved.Ref, Parent: saved.Parent, Values: announced.Values, Metadata: saved.Metadata,
		Next: saved.Next, Tasks: []stream.TaskRef{{ID: id, Name: "n"}},
	}, announced)
	require.JSONEq(t, `{"id":"`+id+`","name":"n","input":{"log":[],"count":0},"triggers":["__start__"]}`, toJSON(t, events[3].Data))
	require.JSONEq(t, `{"id":"`+id+`","name":"n","result":{"log":["emitted"]}}`, toJSON(t, events[6].Data))
}

func TestDebugWrapsTasksAndCheckpoints(t *testing.T) {
	var traces []string
	for _, event := range build(t).only(returns(none)).thread().stream(graph.Modes(stream.Debug)) {
		trace := event.Data.(stream.Trace)
		traces = append(traces, fmt.Sprint(trace.Step, trace.Type))
	}
	require.Equal(t, "-1checkpoint 0checkpoint 1task 1task_result 1checkpoint", words(traces))
}

func TestAFailureIsTheLastThingYielded(t *testing.T) {
	var events []stream.Event
	var last error
	for event, err := range build(t).only(fails(errBoom)).compile().Stream(t.Context(), none, graph.Modes(stream.Tasks)) {
		require.NoError(t, last)
		events, last = append(events, event), err
	}
	require.ErrorIs(t, last, errBoom)
	require.Equal(t, "boom", events[1].Data.(stream.TaskEnd).Error)
}

func TestSubgraphEventsComeOnRequestAndInnermostFirst(t *testing.T) {
	inner := build(t).node("a", emits("x")).node("b", asks("q")).path(start, "a", "b")
	b := build(t).around(build(t).around(inner.compile()).compile())
	modes := graph.Modes(stream.Updates, stream.Custom)
	require.Equal(t, "Pause", kinds(b.thread().stream(modes)))

	th := b.thread()
	events := th.stream(modes, graph.Subgraphs())
	require.Equal(t, ">>string >>Update >>Pause >Pause Pause", kinds(events))
	require.Equal(t, events[2].Data, events[4].Data)
	require.Equal(t, ">>Update >Update Update", kinds(collect(t, th.app.StreamResume(t.Context(), "t", graph.Answer("1"), graph.Subgraphs()))))
}

func chats(muted bool, extra ...model.Message) node {
	return func(ctx context.Context, _ S) (graph.Command, error) {
		if muted {
			ctx = stream.Mute(ctx)
		}
		reply, err := model.Chat(ctx, modeltest.Script(model.Assistant("two words")), model.Request{})
		return graph.Update(messages.Write(append([]model.Message{reply}, extra...))), err
	}
}

func TestMessagesAreStreamedOnceInPiecesOrWhole(t *testing.T) {
	known := model.User("known")
	known.ID = "known"
	streamed := func(b *builder, opts ...graph.Option) string {
		input := graph.Update(messages.Write([]model.Message{known}))
		return kinds(collect(t, b.compile().Stream(t.Context(), input, append(opts, graph.Modes(stream.Messages))...)))
	}
	talking := build(t, messages).only(chats(false, known, model.User("new")))
	require.Equal(t, "model.Chunk model.Chunk model.Message", streamed(talking))
	require.Equal(t, "model.Message", streamed(build(t, messages).only(chats(true))))

	parent := build(t, messages).around(talking.compile())
	require.Equal(t, "model.Message model.Message", streamed(parent))
	require.Equal(t, ">model.Chunk >model.Chunk >model.Message", streamed(parent, graph.Subgraphs()))
}

func TestChunksOfTwinSubgraphsSayWhoseTheyAre(t *testing.T) {
	child := build(t, messages).only(chats(false)).compile(graph.Config{Name: "helper"})
	b := build(t)
	work := graph.AddWorker(b.StateGraph, "tools", func(ctx context.Context, call string) (graph.Command, error) {
		_, err := child.Invoke(ctx, none, graph.Cause(call))
		return none, err
	})
	b.AddRouter(start, returns(work.Send("call1", "call2")))
	paths := map[string][]string{}
	for _, event := range b.thread().stream(graph.Modes(stream.Messages), graph.Subgraphs()) {
		require.Equal(t, []any{"helper", "n", 1}, []any{event.Graph, event.Node, event.Step})
		paths[event.Namespace.String()] = append(paths[event.Namespace.String()], event.Cause)
	}
	require.ElementsMatch(t, [][]string{{"call1", "call1"}, {"call2", "call2"}}, slices.Collect(maps.Values(paths)))
}

func TestASlowConsumerSlowsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := abc(t)
		for event, err := range b.compile().Stream(t.Context(), none) {
			require.NoError(t, err)
			synctest.Wait()
			require.Len(t, b.runs(), event.Step)
		}
	})
}

func TestLeavingAStreamStopsTheRunAndLeavesItResumable(t *testing.T) {
	// The bubble fails the test if a goroutine is left behind.
	synctest.Test(t, func(t *testing.T) {
		chatter := func(ctx context.Context, _ S) (graph.Command, error) {
			for ctx.Err() == nil {
				stream.Emit(ctx, "more")
			}
			return none, ctx.Err()
		}
		child := build(t).logs("a").node("b", once(chatter, returns(say("b")))).node("c", once(chatter, returns(say("c"))))
		th := build(t).around(child.path(start, "a").fan("a", "b", "c").compile()).thread()
		for _, err := range th.app.Stream(t.Context(), none, graph.Thread("t"), graph.Modes(stream.Custom), graph.Subgraphs()) {
			require.NoError(t, err)
			break
		}
		require.Equal(t, checkpoint.Stopped, th.status())
		require.Equal(t, "a b c", th.finish())
		require.Equal(t, 1, child.runs()["a"])
	})
}

func TestAConsumersPanicStopsTheRunAndKeepsWhatItSaw(t *testing.T) {
	th := abc(t).thread()
	require.PanicsWithValue(t, "oops", func() {
		for _, err := range th.app.Stream(t.Context(), none, graph.Thread("t")) {
			require.NoError(t, err)
			panic("oops")
		}
	})
	require.Equal(t, "a", th.log())
	require.Equal(t, "a b c", th.finish())
}

func TestTheLastValuesOfAPauseHoldFinishedSiblingsWrites(t *testing.T) {
	events := build(t).node("a", asks("q")).logs("b").fan(start, "a", "b").thread().stream(graph.Modes(stream.Values))
	require.JSONEq(t, `{"count":0,"log":["b"]}`, dataOf(t, events)[2])
}

package reducers_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// lists is both the graph's state and the plain model of it.
type lists struct {
	Numbers  []int           `json:"numbers"`
	Messages []model.Message `json:"messages"`
}

var (
	numbers  = state.Reduce("numbers", reducers.Append[int]())
	messages = state.Reduce("messages", reducers.Messages())
)

// copied returns a copy in which empty lists are nil.
func (l lists) copied() lists {
	return lists{slices.Collect(slices.Values(l.Numbers)), slices.Collect(slices.Values(l.Messages))}
}

// draw returns random writes that are valid on l, and applies them to it.
func (l *lists) draw(t *rapid.T, overwrites bool) (writes []state.Write) {
	*l = l.copied()
	for range rapid.IntRange(0, 3).Draw(t, "writes") {
		more := rapid.SliceOfN(rapid.IntRange(0, 99), 0, 3).Draw(t, "numbers")
		if overwrites && rapid.IntRange(0, 9).Draw(t, "overwrite") == 0 {
			l.Numbers, l.Messages = slices.Clone(more), nil
			writes = append(writes, numbers.Overwrite(more), messages.Overwrite(l.drawMessages(t)))
		} else {
			l.Numbers = append(l.Numbers, more...)
			writes = append(writes, numbers.Write(more), messages.Write(l.drawMessages(t)))
		}
	}
	return writes
}

func (l *lists) drawMessages(t *rapid.T) (update []model.Message) {
	removed := map[string]bool{}
	for range rapid.IntRange(0, 3).Draw(t, "messages") {
		id, action := fmt.Sprint(rapid.IntRange(0, 30).Draw(t, "id")), rapid.IntRange(0, 20).Draw(t, "action")
		at := slices.IndexFunc(l.Messages, func(m model.Message) bool { return m.ID == id })
		message := parse(fmt.Sprint(id, "=", action))[0]
		switch {
		case action == 13:
			message, l.Messages = reducers.RemoveAllMessages(), nil
		case at < 0:
			l.Messages, removed[id] = append(l.Messages, message), false
		case action%2 == 0:
			message, removed[id] = reducers.RemoveMessage(id), true
		default:
			l.Messages[at], removed[id] = message, false
		}
		update = append(update, message)
	}
	l.Messages = slices.DeleteFunc(l.Messages, func(m model.Message) bool { return removed[m.ID] })
	return update
}

// script holds each node's writes for one call.
type script map[string][]state.Write

// scripted makes its writes one at a time, reading each back and appending to it.
func scripted(name string) func(context.Context, lists) (graph.Command, error) {
	return func(ctx context.Context, _ lists) (graph.Command, error) {
		writes, err := graph.RunContextOf[script](ctx)
		if err != nil {
			return graph.Command{}, err
		}
		return graph.Command{}, graph.Keep(ctx, "writes", func(ctx context.Context) error {
			for _, w := range writes[name] {
				if err := graph.Write(ctx, w); err != nil {
					return err
				}
				seenNumbers, _ := numbers.Read(ctx)
				seenMessages, _ := messages.Read(ctx)
				_, _ = append(seenNumbers, -1), append(seenMessages, model.User("leak"))
			}
			return nil
		})
	}
}

// scriptedApp runs first, then a subgraph of two steps beside a sibling, then last.
func scriptedApp(t require.TestingT, pauseInside bool) *graph.App[lists] {
	inner, config := graph.New[lists](numbers, messages), graph.Config{}
	inner.AddNode("one", scripted("one"))
	inner.AddNode("two", scripted("two"))
	inner.AddEdge(graph.Start, "one")
	inner.AddEdge("one", "two")
	if pauseInside {
		config.PauseBefore = []string{"two"}
	}
	child, err := inner.Compile(config)
	require.NoError(t, err)

	g := graph.New[lists](numbers, messages)
	for _, name := range []string{"first", "sibling", "last"} {
		g.AddNode(name, scripted(name))
	}
	g.AddSubgraph("child", child)
	for _, edge := range [][2]string{{graph.Start, "first"}, {"first", "child"}, {"first", "sibling"}, {"child", "last"}} {
		g.AddEdge(edge[0], edge[1])
	}
	app, err := g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)
	return app
}

func TestListsMatchAPlainModelThroughPausesBranchesAndReloads(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		app := scriptedApp(t, rapid.Bool().Draw(t, "pause"))
		type version struct {
			ref        state.Ref
			want, view lists
		}
		versions := []version{{}}
		for range rapid.IntRange(1, 6).Draw(t, "calls") {
			from := versions[len(versions)-1]
			if len(versions) > 1 && rapid.Bool().Draw(t, "branch") {
				from = rapid.SampledFrom(versions[1:]).Draw(t, "from")
			}
			want := from.want
			input, writes := want.draw(t, true), script{"first": want.draw(t, true)}
			// The sibling competes with the subgraph for the lists' spare capacity.
			writes["one"], writes["two"] = want.draw(t, false), want.draw(t, false)
			extra := parse(fmt.Sprint("sibling", len(versions), "=x"))
			writes["sibling"] = []state.Write{numbers.Write([]int{100}), messages.Write(extra)}
			want.Numbers, want.Messages = append(want.Numbers, 100), append(want.Messages, extra...)
			writes["last"] = want.draw(t, true)

			result, err := app.Invoke(ctx, graph.Update(input...), graph.Thread("t"), graph.At(from.ref), graph.RunContext(writes))
			if err == nil && result.Paused {
				result, err = app.Resume(ctx, "t", graph.RunContext(writes))
			}
			require.NoError(t, err)
			head, err := app.State(ctx, "t")
			require.NoError(t, err)
			versions = append(versions, version{head.Ref, want.copied(), result.State})
		}
		for _, v := range versions[1:] {
			require.Equal(t, v.want, v.view.copied())
			stored, err := app.State(ctx, "t", graph.At(v.ref))
			require.NoError(t, err)
			require.Equal(t, v.want, stored.State.copied())
		}
	})
}

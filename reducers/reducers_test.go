package reducers_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// folded writes each update in a call of its own, and returns what is then stored.
func folded[V, U any](t *testing.T, reducer state.Reducer[V, U], updates ...U) (value V, _ error) {
	channel := state.Reduce("c", reducer)
	g := graph.New[struct{}](channel)
	g.AddNode("n", func(context.Context, struct{}) (graph.Command, error) { return graph.Command{}, nil })
	g.AddEdge(graph.Start, "n")
	app, err := g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)
	for _, update := range updates {
		if _, err := app.Invoke(t.Context(), graph.Update(channel.Write(update)), graph.Thread("t")); err != nil {
			return value, err
		}
	}
	snapshot, err := app.State(t.Context(), "t")
	require.NoError(t, err)
	return channel.From(snapshot.Values)
}

func requireFolds[V, U any](t *testing.T, want string, reducer state.Reducer[V, U], updates ...U) {
	t.Helper()
	value, err := folded(t, reducer, updates...)
	require.NoError(t, err)
	got, err := json.Marshal(value)
	require.NoError(t, err)
	require.JSONEq(t, want, string(got))
}

func TestReducersStartAtZeroAndFoldEachWrite(t *testing.T) {
	requireFolds(t, `[1,2,3]`, reducers.Append[int](), []int{1}, nil, []int{2, 3})
	requireFolds(t, `"YWJj"`, reducers.Append[byte](), []byte("a"), []byte("bc"))
	requireFolds(t, `1.5`, reducers.Sum[float64](), 2, -0.5)
	requireFolds(t, `{"a":3,"b":2}`, reducers.Merge[int](), map[string]int{"a": 1, "b": 2}, map[string]int{"a": 3})
	requireFolds(t, `{"b":0}`, reducers.Patch[int](), map[string]*int{"a": new(1)}, map[string]*int{"a": nil, "b": new(0), "c": nil})
	requireFolds(t, `7`, reducers.Func(func(best int, word string) (int, error) { return max(best, len(word)), nil }), "longest", "short")
}

// parse reads "id=text" as a message, "-id" as a removal and "*" as that of all.
func parse(spelled string) (messages []model.Message) {
	for word := range strings.FieldsSeq(spelled) {
		id, text, _ := strings.Cut(word, "=")
		message := model.User(text)
		if message.ID = id; id == "*" {
			message = reducers.RemoveAllMessages()
		} else if removed, ok := strings.CutPrefix(id, "-"); ok {
			message = reducers.RemoveMessage(removed)
		}
		messages = append(messages, message)
	}
	return messages
}

func TestMessagesAreAddedReplacedAndRemovedByID(t *testing.T) {
	for update, want := range map[string]string{
		"c=1":              "a=0 b=0 c=1",
		"a=1":              "a=1 b=0",
		"c=1 c=2":          "a=0 b=0 c=2",
		"-a":               "b=0",
		"-a a=1":           "a=1 b=0",
		"c=1 * b=1 b=2":    "b=2",
		"* c=1 d=1 -c":     "d=1",
		"* c=1 * a=1 -a *": "",
	} {
		got, err := folded(t, reducers.Messages(), parse("a=0 b=0"), parse(update))
		require.NoError(t, err)
		require.Equal(t, parse(want), slices.Collect(slices.Values(got)), update)
	}
	_, err := folded(t, reducers.Messages(), parse("a=0"), parse("-ghost"))
	require.ErrorContains(t, err, `"ghost"`)
}

func TestAMessageGetsItsIDWhenWrittenAndTheCallersCopyDoesNot(t *testing.T) {
	update := parse("=same =same")
	got, err := folded(t, reducers.Messages(), update, update)
	require.NoError(t, err)
	require.Len(t, got, 4)
	require.NotEmpty(t, got[0].ID)
	require.Empty(t, update[0].ID)
}

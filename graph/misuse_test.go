package graph_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

func TestAnEffectsNameCannotBeReusedAfterItsFailure(t *testing.T) {
	type charge = func(context.Context, graph.Attempt) (int, error)
	for name, call := range map[string]func(context.Context, charge) (int, error){
		"Effect": func(ctx context.Context, fn charge) (int, error) { return graph.Effect(ctx, "charge", fn) },
		"Go":     func(ctx context.Context, fn charge) (int, error) { return graph.Go(ctx, "charge", fn).Wait() },
	} {
		t.Run(name, func(t *testing.T) {
			tries := 0
			_, err := build(t).only(func(ctx context.Context, _ S) (_ graph.Command, err error) {
				for range 2 {
					_, err = call(ctx, func(context.Context, graph.Attempt) (int, error) { tries++; return 0, errBoom })
				}
				return none, err
			}).compile().Invoke(t.Context(), none)
			require.ErrorIs(t, err, graph.ErrMisuse)
			require.ErrorContains(t, err, "retry inside its function")
			require.Equal(t, 1, tries)
		})
	}
}

func TestNoEffectStartsAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := build(t).only(func(ctx context.Context, _ S) (graph.Command, error) {
		cancel()
		return graph.Effect(ctx, "late", func(context.Context, graph.Attempt) (graph.Command, error) { return none, errBoom })
	}).compile().Invoke(ctx, none)
	require.ErrorIs(t, err, context.Canceled)
}

// summarizer calls a subgraph for each of *names, and then asks a question.
func summarizer(t *testing.T, names *[]string, named bool) *graph.App[S] {
	child := build(t).only(func(_ context.Context, s S) (graph.Command, error) { return say("of-" + s.Text), nil }).compile()
	return build(t).only(func(ctx context.Context, _ S) (cmd graph.Command, err error) {
		for _, name := range *names {
			call := func(ctx context.Context, _ graph.Attempt) (string, error) {
				result, err := child.Invoke(ctx, setText(name))
				return words(result.State.Log), err
			}
			var summary string
			if named {
				summary, err = graph.Effect(ctx, name, call)
			} else {
				summary, err = call(ctx, graph.Attempt{})
			}
			if err != nil {
				return none, err
			}
			cmd = cmd.And(say(name + ":" + summary))
		}
		_, err = ask(ctx, "q")
		return cmd, err
	}).compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
}

func TestSubgraphCallsThatSwapPlacesAreNeverMixedUp(t *testing.T) {
	for _, named := range []bool{false, true} {
		names := []string{"a", "b"}
		app := summarizer(t, &names, named)
		_, err := app.Invoke(t.Context(), none, graph.Thread("t"))
		require.NoError(t, err)

		slices.Reverse(names)
		result, err := app.Resume(t.Context(), "t", graph.Answer("yes"))
		if !named {
			require.ErrorContains(t, err, "another order")
			slices.Reverse(names)
			result, err = app.Resume(t.Context(), "t", graph.Answer("yes"))
		}
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"a:of-a", "b:of-b"}, result.State.Log)
	}
}

func TestASubgraphCallWhoseInputMerelyDiffersContinues(t *testing.T) {
	names := []string{"monday"}
	app := summarizer(t, &names, false)
	_, err := app.Invoke(t.Context(), none, graph.Thread("t"))
	require.NoError(t, err)
	names[0] = "tuesday"
	result, err := app.Resume(t.Context(), "t", graph.Answer("yes"))
	require.NoError(t, err)
	require.Equal(t, []string{"tuesday:of-monday"}, result.State.Log)
}

func TestAReusedInputAndACachedReplyAddTheirMessagesEachTime(t *testing.T) {
	messages := state.Reduce("messages", reducers.Messages())
	b := build(t, messages).only(func(context.Context, S) (graph.Command, error) {
		return graph.Update(messages.Write([]model.Message{model.Assistant("ok")})), nil
	}, graph.Cached(time.Hour))
	app := b.compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	input := graph.Update(messages.Write([]model.Message{model.User("again")}))
	for turn := 1; turn <= 3; turn++ {
		result, err := app.Invoke(t.Context(), input, graph.Thread("t"))
		require.NoError(t, err)
		conversation, err := messages.From(result.Values)
		require.NoError(t, err)
		require.Len(t, conversation, 2*turn)
	}
	require.Equal(t, runs{"n": 1}, b.runs())
}

func TestAppendingToASliceInsideAStructReachesNobodyElse(t *testing.T) {
	type document struct{ Meta struct{ Tags []string } }
	doc := state.Value[document]("doc")
	var roomy document
	roomy.Meta.Tags = make([]string, 1, 8)
	result, err := build(t, doc).only(returns(none)).compile().Invoke(t.Context(), graph.Update(doc.Write(roomy)))
	require.NoError(t, err)
	read, err := doc.From(result.Values)
	require.NoError(t, err)
	require.Equal(t, 1, cap(read.Meta.Tags))
}

func TestAnAnswerWithUnexportedFieldsIsRefused(t *testing.T) {
	app := build(t).only(asks("q")).compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	_, err := app.Resume(t.Context(), "t", graph.Answer(struct{ ok bool }{true}))
	require.ErrorContains(t, err, "unexported")
}

func TestNilPartsFailToCompile(t *testing.T) {
	b := build(t).only(returns(none), graph.CachedBy[S](0, nil))
	_, err := b.Compile(graph.Config{Checkpointer: (*checkpoint.Memory)(nil)})
	require.ErrorContains(t, err, `the cache key of node "n" has no function`)
	require.ErrorContains(t, err, "Config.Checkpointer is a nil")
}

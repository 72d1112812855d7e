package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/stream"
)

func TestAnAgentStreamsPausesAndResumesThroughANode(t *testing.T) {
	c := serve(t, nil)
	g := graph.New[react.State](react.Messages)
	agent := at(t, c.URL)
	g.AddNode("far", func(ctx context.Context, s react.State) (graph.Command, error) {
		out, err := remote.Call[react.State](ctx, agent, graph.Update(react.Messages.Write(s.Messages)))
		return graph.Update(react.Messages.Write(out.Messages)), err
	})
	g.AddEdge(graph.Start, "far")
	app, err := g.Compile(graph.Config{Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)

	res, err := app.Invoke(t.Context(), react.Say("delegate publish it"), graph.Thread("t"))
	require.NoError(t, err)
	require.Len(t, res.Interrupts, 1)
	assert.Contains(t, string(res.Interrupts[0].Value), `"publish"`)

	var tokens strings.Builder
	var whole, custom, updates []string
	approve := graph.Answer(json.RawMessage(`{"decisions": [{"type": "approve"}]}`))
	for e, err := range app.StreamResume(t.Context(), "t", approve, graph.Modes(stream.Messages, stream.Custom)) {
		require.NoError(t, err)
		switch data := e.Data.(type) {
		case model.Chunk:
			tokens.WriteString(data.Text)
		case model.Message:
			whole = append(whole, data.Text())
		case json.RawMessage:
			custom = append(custom, string(data))
		case stream.Event:
			updates = append(updates, data.Namespace.String())
		}
	}
	assert.Equal(t, "Done: Done: published it", tokens.String())
	assert.Contains(t, whole, "Done: published it")
	assert.NotContains(t, whole, tokens.String(), "what came in pieces does not come again")
	assert.Contains(t, custom, `{"publishing":"it"}`)
	assert.Regexp(t, `^tools:`, updates[0])
	snapshot, err := app.State(t.Context(), "t")
	require.NoError(t, err)
	assert.Len(t, snapshot.State.Messages, 4)
	assert.Equal(t, tokens.String(), snapshot.State.Answer())
	assert.Equal(t, []any{"success", "success"}, runsOn(t, c))
}

func TestSeveralQuestionsAreAnsweredInAnyOrderAndARefusedOneIsAskedAgain(t *testing.T) {
	c := serve(t, compile(t, graph.Config{},
		func(ctx context.Context, _ text) (graph.Command, error) {
			_, err := graph.Interrupt[bool](ctx, "ready?")
			return graph.Command{}, err
		},
		func(ctx context.Context, _ text) (graph.Command, error) {
			name, err := graph.Interrupt[string](ctx, "name?")
			return write(name), err
		}))
	app := calling(t, at(t, c.URL), checkpoint.NewMemory())
	res, err := app.Invoke(t.Context(), write("go"), graph.Thread("t"))
	require.NoError(t, err)
	require.Len(t, res.Interrupts, 2)

	res, err = app.Resume(t.Context(), "t", graph.AnswerTo(res.Interrupts[1].ID, 7))
	require.NoError(t, err)
	require.Len(t, res.Interrupts, 1)
	assert.JSONEq(t, `"ready?"`, string(res.Interrupts[0].Value))
	_, err = app.Resume(t.Context(), "t", graph.Answer(true))
	var refusal *remote.RunError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "AnswerError", refusal.Kind)

	res, err = app.Resume(t.Context(), "t")
	require.NoError(t, err)
	require.Len(t, res.Interrupts, 2)
	res, err = app.Resume(t.Context(), "t", graph.AnswerTo(res.Interrupts[0].ID, true), graph.AnswerTo(res.Interrupts[1].ID, "Ada"))
	require.NoError(t, err)
	assert.Equal(t, "Ada", res.State.Text)
}

func TestAStaticPauseIsAQuestion(t *testing.T) {
	c := serve(t, compile(t, graph.Config{PauseBefore: []string{"a"}}, func(context.Context, text) (graph.Command, error) { return write("ran"), nil }))
	app := calling(t, at(t, c.URL), checkpoint.NewMemory())
	res, err := app.Invoke(t.Context(), write("go"), graph.Thread("t"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"next": ["a"]}`, string(res.Interrupts[0].Value))
	res, err = app.Resume(t.Context(), "t", graph.Answer(true))
	require.NoError(t, err)
	assert.Equal(t, "ran", res.State.Text)
}

func TestCancellingPassesDownAndAResumeContinuesAfterThatOrAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var tries atomic.Int32
	c := serve(t, compile(t, graph.Config{}, func(ctx context.Context, s text) (graph.Command, error) {
		switch tries.Add(1) {
		case 1:
			cancel()
			<-ctx.Done()
			return graph.Command{}, ctx.Err()
		case 2:
			return graph.Command{}, errors.New("out of ink")
		}
		return write(s.Text + "ne"), nil
	}))
	app := calling(t, at(t, c.URL), checkpoint.NewMemory())
	_, err := app.Invoke(ctx, write("go"), graph.Thread("t"))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []any{"interrupted"}, runsOn(t, c))

	_, err = app.Resume(t.Context(), "t")
	require.ErrorContains(t, err, "out of ink")
	res, err := app.Resume(t.Context(), "t")
	require.NoError(t, err)
	assert.Equal(t, "gone", res.State.Text)
	assert.Equal(t, []any{"success", "error", "interrupted"}, runsOn(t, c))
}

// The caller stops at each of its requests in turn, having lost the answer. As after a
// crash, it has told the server nothing more, and the rerun has only what was saved.
func TestARerunStartsNothingTwice(t *testing.T) {
	for stopAt := int32(1); stopAt <= 4; stopAt++ {
		var runs, requests atomic.Int32
		c := serve(t, compile(t, graph.Config{}, func(_ context.Context, s text) (graph.Command, error) {
			runs.Add(1)
			return write(s.Text + "ne"), nil
		}))
		dying := proxy(t, c.URL, func(*http.Response) error {
			if requests.Add(1) >= stopAt {
				return errors.New("lost")
			}
			return nil
		})
		saver := checkpoint.NewMemory()
		_, err := calling(t, connect(t, remote.Config{BaseURL: dying, Patience: time.Nanosecond}), saver).Invoke(t.Context(), write("go"), graph.Thread("t"))
		require.ErrorContains(t, err, "gave up on the server")

		res, err := calling(t, at(t, c.URL), saver).Resume(t.Context(), "t")
		require.NoError(t, err)
		assert.Equal(t, "gone", res.State.Text)
		assert.EqualValues(t, 1, runs.Load())
		assert.Equal(t, []any{"success"}, runsOn(t, c))
	}
}

func TestNamesakesInTwoDatabasesDoNotMeet(t *testing.T) {
	g := at(t, serve(t, compile(t, graph.Config{}, func(_ context.Context, s text) (graph.Command, error) { return write(s.Text + "!"), nil })).URL)
	for _, word := range []string{"one", "two"} {
		res, err := calling(t, g, checkpoint.NewMemory()).Invoke(t.Context(), write(word), graph.Thread("t"))
		require.NoError(t, err)
		assert.Equal(t, word+"!", res.State.Text)
	}
	res, err := calling(t, g, nil).Invoke(t.Context(), write("unsaved"))
	require.NoError(t, err)
	assert.Equal(t, "unsaved!", res.State.Text)
}

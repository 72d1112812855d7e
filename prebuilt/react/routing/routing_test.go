package routing_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
)

var long = model.Request{Messages: []model.Message{model.User(strings.Repeat("word ", smallWindow))}}

func TestChoose(t *testing.T) {
	config := routing.Config{Large: saying("large"), Small: saying("small")}
	assert.Equal(t, "large", chat(t, newRouter(t, config), hello))

	config.Choose = always(routing.Small)
	r := newRouter(t, config)
	assert.Equal(t, "small", chat(t, r, hello))
	assert.Equal(t, "large", chat(t, r, long), "it does not fit the small one")
	var streamed string
	_, err := r.Generate(t.Context(), hello, func(c model.Chunk) { streamed += c.Text })
	require.NoError(t, err)
	assert.Equal(t, "small", streamed)

	for _, tier := range []routing.Tier{routing.Small, routing.Remote, "huge", ""} {
		_, err := model.Chat(t.Context(), newRouter(t, routing.Config{Large: config.Large, Choose: always(tier)}), hello)
		assert.ErrorContains(t, err, "for which Config has no model")
	}
}

func TestSteppingDownLastsForTheCooldown(t *testing.T) {
	for _, strain := range []error{model.ErrBusy, model.ErrOutOfMemory, &model.RateLimitError{}} {
		synctest.Test(t, func(t *testing.T) {
			large := failing("large", strain)
			r := newRouter(t, routing.Config{Large: large, Small: saying("small"), Cooldown: time.Minute})
			assert.Equal(t, "small", chat(t, r, hello))
			time.Sleep(time.Minute - 1)
			assert.Equal(t, "small", chat(t, r, hello))
			assert.Equal(t, [2]int{1, smallWindow}, [2]int{large.Calls(), r.WindowNow()})

			time.Sleep(time.Nanosecond)
			assert.Zero(t, r.WindowNow())
			assert.Equal(t, "small", chat(t, r, hello))
			assert.Equal(t, 2, large.Calls())
		})
	}
}

func TestOtherFailuresDoNotStepDown(t *testing.T) {
	halfway := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Assistant("half an"), model.ErrOutOfMemory
	})
	for want, large := range map[error]model.Model{
		model.ErrRefused: failing("large", model.ErrRefused), model.ErrBadKey: failing("large", model.ErrBadKey), model.ErrOutOfMemory: halfway,
	} {
		small := saying("small")
		_, err := model.Chat(t.Context(), newRouter(t, routing.Config{Large: large, Small: small}), hello)
		require.ErrorIs(t, err, want)
		assert.Zero(t, small.Calls())
	}
}

func TestWhatTheSmallModelCannotHoldIsNeverSentToIt(t *testing.T) {
	large, small := failing("large", model.ErrBusy), saying("small")
	r := newRouter(t, routing.Config{Large: large, Small: small, Cooldown: time.Hour})
	for range 2 {
		_, err := model.Chat(t.Context(), r, long)
		require.ErrorAs(t, err, new(*model.OverflowError))
		require.ErrorContains(t, err, "busy")
	}
	assert.Equal(t, [2]int{2, 0}, [2]int{large.Calls(), small.Calls()}, "the large one is tried even in its cooldown")
}

func TestDescribePromisesOnlyWhatBothCanDo(t *testing.T) {
	able := model.Info{Provider: "scripted", Name: "large", Window: 99, Media: []model.BlockType{model.BlockImage, model.BlockAudio}, Format: true, ToolChoice: true}
	r := newRouter(t, routing.Config{
		Large: modeltest.Script().With(modeltest.Config{Info: &able}),
		Small: modeltest.Script().With(modeltest.Config{Info: &model.Info{Window: 9, Media: able.Media[1:], Format: true}}),
	})
	info, err := r.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, model.Info{Provider: "scripted", Name: "large", Window: 99, Media: []model.BlockType{model.BlockAudio}, Format: true}, info)
}

func TestBadSettings(t *testing.T) {
	m := saying("large")
	for problem, config := range map[string]routing.Config{
		"Large is nil":           {Small: m},
		"set Config.Choose":      {Large: m, Remote: m},
		"Cooldown is negative":   {Large: m, Small: m, Cooldown: -1},
		"Cooldown has no effect": {Large: m, Cooldown: 1},
	} {
		_, err := routing.New(config)
		assert.ErrorContains(t, err, problem)
	}
	r := newRouter(t, routing.Config{Large: m})
	for problem, p := range map[string]routing.Pressure{
		"MaxConcurrency is negative": {Wait: true, MaxConcurrency: -1}, "at least 512": {Wait: true, Window: 8}, "needs a small model": {Wait: true, Small: true},
	} {
		assert.ErrorContains(t, r.SetPressure(p), problem)
	}
	assert.Equal(t, "large", chat(t, r, hello))
}

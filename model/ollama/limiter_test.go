package ollama

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

// held is a server whose chats each wait to be let go.
func held(t *testing.T) (f *fake, arrived, release chan struct{}) {
	arrived, release = make(chan struct{}, 10), make(chan struct{})
	return serve(t, answer(http.StatusOK, shownModel), func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-release
		answer(http.StatusOK, helloLine, doneLine)(w, r)
	}), arrived, release
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestLimiterHoldsAcrossModelsOfOneServer(t *testing.T) {
	f, arrived, release := held(t)
	cfg := Config{Limiter: &Limiter{PerServer: 2}}
	var group sync.WaitGroup
	for range 2 {
		m := f.model(t, cfg)
		group.Go(func() {
			_, err := m.Generate(t.Context(), hi, nil)
			assert.NoError(t, err)
		})
		<-arrived
	}

	cfg.BaseURL = strings.Replace(f.URL, "127.0.0.1", "localhost", 1) + "/"
	third, err := New("other:1b", cfg)
	require.NoError(t, err)
	_, err = third.Describe(t.Context())
	require.NoError(t, err, "a question about a model does not wait")
	_, err = third.Generate(briefly(t), hi, nil)
	assert.Equal(t, context.DeadlineExceeded, err)
	embedder, err := NewEmbedder("embed", cfg)
	require.NoError(t, err)
	_, err = embedder.Embed(briefly(t), []string{"text"})
	assert.Equal(t, context.DeadlineExceeded, err)
	assert.Empty(t, arrived)

	_, err = serveChat(t, doneLine).model(t, cfg).Generate(t.Context(), hi, nil)
	require.NoError(t, err, "another server has slots of its own")

	close(release)
	group.Wait()
	_, err = third.Generate(t.Context(), hi, nil)
	assert.NoError(t, err)
}

func TestLimiterSize(t *testing.T) {
	for value, want := range map[string]int{"": 1, "0": 1, "4": 4, "\"3\"\r": 3} {
		t.Setenv("OLLAMA_NUM_PARALLEL", value)
		m, err := New("m", Config{})
		require.NoError(t, err)
		assert.Equal(t, want, cap(m.remote.slots), value)
	}
	t.Setenv("OLLAMA_NUM_PARALLEL", "many")
	_, err := New("m", Config{})
	assert.ErrorContains(t, err, "OLLAMA_NUM_PARALLEL")
	_, err = New("m", Config{Limiter: &Limiter{PerServer: -1}})
	assert.ErrorContains(t, err, "Limiter.PerServer")
}

func TestAStalledReaderHoldsNoSlot(t *testing.T) {
	m := serveChat(t, helloLine, helloLine, doneLine).model(t, Config{Limiter: &Limiter{PerServer: 1}})
	reply, err := m.Generate(t.Context(), hi, func(model.Chunk) {
		_, err := m.Generate(t.Context(), hi, nil)
		assert.NoError(t, err)
	})
	require.NoError(t, err)
	assert.Equal(t, "HelloHello", reply.Text())
}

func TestFailuresGiveTheSlotBack(t *testing.T) {
	m := serveChat(t, helloLine, errorLine("runner stopped")).model(t, Config{})
	assert.Panics(t, func() { _, _ = m.Generate(t.Context(), hi, func(model.Chunk) { panic("reader") }) })
	assert.Empty(t, m.remote.slots)
	_, err := m.Generate(t.Context(), hi, nil)
	require.ErrorIs(t, err, model.ErrIncomplete)
	assert.Empty(t, m.remote.slots)
}

func TestTiming(t *testing.T) {
	m := serveChat(t, `{"done":true,"load_duration":1000,"prompt_eval_duration":2000,"eval_duration":3000}`).model(t, Config{Limiter: &Limiter{PerServer: 1}})
	_, err := m.Describe(t.Context())
	require.NoError(t, err)
	require.NoError(t, m.remote.slots.take(t.Context()))
	time.AfterFunc(10*time.Millisecond, m.remote.slots.release)

	var got model.Timing
	_, err = m.Generate(model.WithTiming(t.Context(), func(timing model.Timing) { got = timing }), hi, nil)
	require.NoError(t, err)
	assert.Positive(t, got.Queue)
	assert.Equal(t, model.Timing{Queue: got.Queue, Load: 1000, Prompt: 2000, Generate: 3000}, got)
}

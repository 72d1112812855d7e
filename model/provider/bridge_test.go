//go:build ollama

package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/ollamatest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/provider"
)

func TestRealOllaBridge(t *testing.T) {
	const key = "a-key-for-this-test"
	address := ollamatest.Start(t)
	bridge := ollamatest.StartBridge(t, address, "local-trust", key)

	adaptertest.Run(t, adaptertest.Adapter{Bare: true, Open: func(t *testing.T, scene adaptertest.Scene, client *http.Client) model.Model {
		if scene.Thinking != nil {
			t.Skip("OllaBridge drops thinking")
		}
		m, err := provider.Open("ollabridge:"+parrotFor(t, address, scene), provider.Config{BaseURL: bridge, Window: adaptertest.Window, HTTPClient: client})
		require.NoError(t, err)
		return m
	}})

	ask := func(cfg provider.Config, req model.Request, pieces ...string) (model.Message, error) {
		m, err := provider.Open("ollabridge:"+ollamatest.Parrot(t, address, pieces...), cfg)
		require.NoError(t, err)
		return m.Generate(t.Context(), req, nil)
	}
	hello := []model.Message{model.User("Hello.")}

	// What the docs say of it.
	for name, tt := range map[string]struct {
		req    model.Request
		pieces []string
		want   string
	}{
		"a cut prompt goes unseen": {model.Request{Messages: []model.Message{model.User(strings.Repeat("word ", 5000))}}, []string{"Yes."}, "Yes."},
		"MaxTokens is dropped":     {model.Request{Messages: hello, MaxTokens: 1}, []string{"One", " two."}, "One two."},
		"thinking is dropped":      {model.Request{Messages: hello}, []string{"<think>", "Hm.", "</think>", "Yes."}, "Yes."},
		"JSON with text is opened": {model.Request{Messages: hello}, []string{`{"text":"inner","n":1}`}, "inner"},
		"blank lines are merged":   {model.Request{Messages: hello}, []string{"One\n\n\n\ntwo."}, "One\n\ntwo."},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := ask(provider.Config{BaseURL: bridge}, tt.req, tt.pieces...)
			require.NoError(t, err)
			assert.Equal(t, model.Text(tt.want), reply.Content)
		})
	}

	t.Run("key", func(t *testing.T) {
		t.Setenv("OLLABRIDGE_URL", ollamatest.StartBridge(t, address, "required", key))
		_, err := ask(provider.Config{}, model.Request{Messages: hello}, "Yes.")
		require.ErrorIs(t, err, model.ErrBadKey)

		t.Setenv("OLLABRIDGE_API_KEY", key)
		_, err = ask(provider.Config{}, model.Request{Messages: hello}, "Yes.")
		assert.NoError(t, err)
	})
}

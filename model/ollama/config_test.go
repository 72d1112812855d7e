package ollama

import (
	"math"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewRefusesBadSettings(t *testing.T) {
	for problem, cfg := range map[string]Config{
		"Config.Window is -1":       {Window: -1},
		"Config.Temperature is NaN": {Temperature: math.NaN()},
		"set Config.Window instead": {Options: map[string]any{"num_ctx": 1}},
		`unknown field "top_pp"`:    {Options: map[string]any{"top_pp": 0.9}},
		"seed of type int":          {Options: map[string]any{"seed": "one"}},
		"OLLAMA_HOST":               {BaseURL: "ftp://example.test"},
	} {
		_, err := New("qwen3:8b", cfg)
		assert.ErrorContains(t, err, problem)
	}
	_, err := New("", Config{})
	assert.ErrorContains(t, err, "name is empty")
}

func TestHostComesFromConfigThenEnvironment(t *testing.T) {
	fromEnv, fromConfig := serveChat(t), serveChat(t)
	t.Setenv("OLLAMA_HOST", fromEnv.Listener.Addr().String()+"/prefix")
	for _, cfg := range []Config{{}, {BaseURL: fromConfig.URL}} {
		m, err := New("qwen3:8b", cfg)
		require.NoError(t, err)
		_, err = m.Describe(t.Context())
		require.NoError(t, err)
	}
	assert.Len(t, fromEnv.received("/prefix/api/show"), 1)
	assert.Len(t, fromConfig.received("/api/show"), 1)
}

func TestHTTPClientIsUsed(t *testing.T) {
	server := httptest.NewTLSServer(answer(http.StatusOK, shownModel))
	defer server.Close()
	m, err := New("qwen3:8b", Config{BaseURL: server.URL, HTTPClient: server.Client()})
	require.NoError(t, err)
	_, err = m.Describe(t.Context())
	assert.NoError(t, err)
}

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
		"OLLAMA_HOST":               {Host: "ftp://example.test"},
	} {
		_, err := New("qwen3:8b", cfg)
		assert.ErrorContains(t, err, problem)
	}
	_, err := New("", Config{})
	assert.ErrorContains(t, err, "name is empty")
}

func TestParseHost(t *testing.T) {
	t.Setenv("OLLAMA_HOST", "")
	for address, want := range map[string]string{
		"":                           "http://127.0.0.1:11434",
		":9":                         "http://127.0.0.1:9",
		"0.0.0.0":                    "http://127.0.0.1:11434",
		"[::]:9":                     "http://[::1]:9",
		"::1":                        "http://[::1]:11434",
		"http://[::1]":               "http://[::1]",
		` "gpu.test" `:               "http://gpu.test:11434",
		"gpu.test:9/ollama":          "http://gpu.test:9/ollama",
		"http://gpu.test":            "http://gpu.test",
		"https://me:p%2Fw@gpu.test/": "https://me:p%2Fw@gpu.test/",
		"ollama.com":                 "https://ollama.com",
	} {
		got, err := parseHost(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, got.String())
	}
	for _, address := range []string{
		"gpu.test:port", "gpu.test:70000", "gpu test", "unix:///ollama.sock", "gpu.test?key=secret",
		"me:sec/ret@gpu.test", "me:1/secret@gpu.test", "me:1#secret@gpu.test", "me:%secret@gpu.test",
	} {
		_, err := parseHost(address)
		assert.Equal(t, errBadHost, err, address)
	}
}

func TestHostComesFromConfigThenEnvironment(t *testing.T) {
	fromEnv, fromConfig := serveChat(t), serveChat(t)
	t.Setenv("OLLAMA_HOST", fromEnv.Listener.Addr().String()+"/prefix")
	for _, cfg := range []Config{{}, {Host: fromConfig.URL}} {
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
	m, err := New("qwen3:8b", Config{Host: server.URL, HTTPClient: server.Client()})
	require.NoError(t, err)
	_, err = m.Describe(t.Context())
	assert.NoError(t, err)
}

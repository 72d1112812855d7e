package ollamahost

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	t.Setenv("OLLAMA_HOST", "")
	for address, want := range map[string]string{
		"":                           "http://127.0.0.1:11434",
		":9":                         "http://127.0.0.1:9",
		"0.0.0.0":                    "http://127.0.0.1:11434",
		"[::]:9":                     "http://[::1]:9",
		"::1":                        "http://[::1]:11434",
		"http://[::1]":               "http://[::1]",
		`  "gpu.test"  `:             "http://gpu.test:11434",
		"gpu.test:9/ollama":          "http://gpu.test:9/ollama",
		"http://gpu.test":            "http://gpu.test",
		"https://me:p%2Fw@gpu.test/": "https://me:p%2Fw@gpu.test/",
		"ollama.com":                 "https://ollama.com",
	} {
		got, err := Parse(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, got.String())
	}
	for _, address := range []string{
		"gpu.test:port", "gpu.test:70000", "gpu test", "unix:///ollama.sock", "gpu.test?key=secret",
		"me:sec/ret@gpu.test", "me:1/secret@gpu.test", "me:1#secret@gpu.test", "me:%secret@gpu.test",
	} {
		_, err := Parse(address)
		assert.Equal(t, errBadHost, err, address)
	}
}

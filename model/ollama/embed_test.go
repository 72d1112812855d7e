package ollama

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

func serveEmbed(t *testing.T, status int, body string) (*Embedder, *fake) {
	t.Helper()
	server := serve(t, answer(http.StatusOK, shownModel), answer(status, body))
	embedder, err := NewEmbedder("embed", Config{BaseURL: server.URL})
	require.NoError(t, err)
	return embedder, server
}

func TestEmbed(t *testing.T) {
	embedder, server := serveEmbed(t, http.StatusOK, `{"embeddings":[[1,0],[0,0.5]]}`)

	vectors, err := embedder.Embed(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, vectors)

	vectors, err = embedder.Embed(t.Context(), []string{"a", "b"})
	require.NoError(t, err)
	assert.Equal(t, [][]float32{{1, 0}, {0, 0.5}}, vectors)
	assert.JSONEq(t, `{"model":"embed","input":["a","b"],"keep_alive":"30m0s","truncate":false,"options":{"num_ctx":24576}}`,
		server.received("/api/embed")[0])

	_, err = embedder.Embed(t.Context(), []string{"a"})
	assert.ErrorContains(t, err, "2 vectors for 1 texts")
}

func TestEmbedOverflow(t *testing.T) {
	embedder, _ := serveEmbed(t, http.StatusBadRequest, errorLine("the input length exceeds the context length"))
	_, err := embedder.Embed(t.Context(), []string{"long"})
	assert.Equal(t, &model.OverflowError{Window: 24_576}, err)
}

func TestEmbedderRefusesChatSettings(t *testing.T) {
	_, err := NewEmbedder("embed", Config{Think: "on"})
	assert.ErrorContains(t, err, "do not apply")
}

//go:build ollama

package catalog_test

import (
	"cmp"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
)

// It needs a running Ollama server that has the embedding model.
func TestRecallByEmbeddings(t *testing.T) {
	defer http.DefaultClient.CloseIdleConnections()
	embedder, err := ollama.NewEmbedder(cmp.Or(os.Getenv("CATALOG_EMBEDDER"), "all-minilm"), ollama.Config{})
	require.NoError(t, err)
	byMeaning, byWords := recall(t, catalog.Config{Embedder: embedder}), recall(t, catalog.Config{})
	assert.Greater(t, byMeaning[1], byWords[1])
}

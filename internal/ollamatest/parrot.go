package ollamatest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/require"
)

// thinkingTemplate tells the server the tags around thinking.
var thinkingTemplate = strings.Replace(chatTemplate, "{{ .Content }}", "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}", 1)

// Parrot adds to the server at address a model that answers every prompt with the
// same pieces, one token each, and returns its name. Unlike a format, that works
// through any API or gateway. The pieces must differ, and be longer than a byte.
// It thinks if the first is "<think>".
func Parrot(t testing.TB, address string, pieces ...string) string {
	t.Helper()
	require.Less(t, len(pieces), Dimensions)
	base, err := url.Parse(address)
	require.NoError(t, err)
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()

	template := chatTemplate
	if slices.Contains(pieces, "<think>") {
		template = thinkingTemplate
	}
	name := fmt.Sprintf("parrot-%.4x", sha256.Sum256([]byte(strings.Join(pieces, "\x00"))))
	require.NoError(t, create(t.Context(), api.NewClient(base, &http.Client{Transport: transport}), name, template, parrot(pieces)))
	return name
}

// parrot returns a Llama whose layer adds nothing, so that each token alone decides
// the next. Piece i lies along axis i+1 and every other token along axis 0, and the
// output maps axis i to piece i, and the last axis in use to the end.
func parrot(pieces []string) []byte {
	const normal, end, certain = 1, 2, 10
	tokens, kinds := vocabulary()
	first := len(tokens)
	for _, piece := range pieces {
		tokens, kinds = append(tokens, strings.ReplaceAll(piece, " ", "▁")), append(kinds, normal)
	}

	return llama(tokens, kinds, nil, func(name string, values []float32) {
		switch name {
		case "token_embd":
			for token := range tokens {
				values[token*Dimensions+max(token-first+1, 0)] = 1
			}
		case "output_norm":
			copy(values, slices.Repeat([]float32{1}, Dimensions))
		case "output":
			for i := range pieces {
				values[(first+i)*Dimensions+i] = certain
			}
			values[end*Dimensions+len(pieces)] = certain
		}
	})
}

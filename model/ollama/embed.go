package ollama

import (
	"context"
	"errors"
	"fmt"

	"github.com/ollama/ollama/api"
)

// Embedder is an embedding model on an Ollama server. It is safe for concurrent
// use.
type Embedder struct {
	remote *remote
}

// NewEmbedder returns the embedding model of that name, such as
// "nomic-embed-text". It checks config, in which Think and Temperature must be
// unset, but does not contact the server.
func NewEmbedder(name string, config Config) (*Embedder, error) {
	if config.Think != "" || config.Temperature != 0 {
		return nil, errors.New("ollama: Config.Think and Config.Temperature do not apply to an embedder; leave them unset")
	}
	remote, err := newRemote(name, config)
	if err != nil {
		return nil, fmt.Errorf("ollama: %w", err)
	}
	return &Embedder{remote: remote}, nil
}

// Embed returns one vector for each text, in order. A text that does not fit the
// window is never cut: the call fails with a *model.OverflowError.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	traits, err := e.remote.discover(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.remote.slots.take(ctx); err != nil {
		return nil, err
	}
	defer e.remote.slots.release()
	resp, err := e.remote.client.Embed(ctx, &api.EmbedRequest{
		Model:     e.remote.name,
		Input:     texts,
		Options:   e.remote.options(traits),
		KeepAlive: &e.remote.keepAlive,
		Truncate:  new(false),
	})
	if err != nil {
		return nil, e.remote.explain(ctx, err, traits.window)
	}
	if len(resp.Embeddings) != len(texts) {
		return nil, fmt.Errorf("ollama: %s returned %d vectors for %d texts", e.remote.address, len(resp.Embeddings), len(texts))
	}
	return resp.Embeddings, nil
}

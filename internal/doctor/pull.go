package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ollama/ollama/api"
)

// Pull has the Ollama at baseURL, or at OLLAMA_HOST, fetch a model.
func Pull(ctx context.Context, baseURL, name string, progress func(api.ProgressResponse)) error {
	s, err := findServer(baseURL)
	if err != nil {
		return err
	}
	if _, err := s.greet(ctx); err != nil {
		return err
	}
	// The client returns nil for a stream that merely stops.
	done := false
	err = s.Pull(ctx, &api.PullRequest{Model: name}, func(p api.ProgressResponse) error {
		done = p.Status == "success"
		progress(p)
		return nil
	})
	switch {
	case done:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF), strings.HasPrefix(err.Error(), "{"): // the client's error for half a line
		return fmt.Errorf("cannot pull %s (Ollama at %s stopped before the end); %s", name, s.address, pullAgain)
	}
	cause := reason(err)
	return fmt.Errorf("cannot pull %s (%s); %s", name, cause, pullRemedy(cause))
}

const pullAgain = "check the server's network and pull again, which goes on where this stopped"

func pullRemedy(cause string) string {
	switch {
	case strings.Contains(cause, "file does not exist"), strings.Contains(cause, "invalid model name"):
		return "check the name and its tag at https://ollama.com/library"
	case strings.Contains(cause, "no space left"):
		return "make room on the server's disk, or move its OLLAMA_MODELS"
	case strings.Contains(cause, "newer version"):
		return "update Ollama"
	}
	return pullAgain
}

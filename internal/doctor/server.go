package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/internal/ollamahost"
)

// server is an Ollama server.
type server struct {
	*api.Client
	// address has no credentials.
	address string
	local   bool
}

func findServer(baseURL string) (*server, error) {
	base, err := ollamahost.Parse(baseURL)
	if err != nil {
		return nil, err
	}
	public := url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}
	return &server{Client: api.NewClient(base, http.DefaultClient), address: public.String(), local: isLoopback(base.Hostname())}, nil
}

// greet returns the server's version.
func (s *server) greet(ctx context.Context) (string, error) {
	version, err := within(ctx, lookLimit, s.Version)
	status, _ := errors.AsType[api.StatusError](err)
	_, denied := errors.AsType[api.AuthorizationError](err)
	// Only the cause is quoted, since the URL has the user's name.
	switch failed, unreachable := errors.AsType[*url.Error](err); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case unreachable:
		return "", fmt.Errorf("cannot reach Ollama at %s (%s); start it with `ollama serve`, or set OLLAMA_HOST to where it runs", s.address, failed.Err.Error())
	case denied || status.StatusCode == http.StatusForbidden:
		return "", fmt.Errorf("the server at %s wants other credentials; put them in OLLAMA_HOST, as http://USER:PASSWORD@HOST:PORT", s.address)
	case status.StatusCode >= http.StatusInternalServerError:
		return "", fmt.Errorf("the server at %s answered %d; check that Ollama runs behind it", s.address, status.StatusCode)
	case err != nil || version == "":
		return "", fmt.Errorf("what answers at %s is not Ollama's API; set OLLAMA_HOST to the server's root, without /v1 or /api", s.address)
	}
	return version, nil
}

// loaded returns the named model if it is in memory, and the VRAM of all that are.
func (s *server) loaded(ctx context.Context, name string) (m *api.ProcessModelResponse, held int64) {
	running, err := within(ctx, lookLimit, s.ListRunning)
	if err != nil {
		return nil, 0
	}
	for _, other := range running.Models {
		held += other.SizeVRAM
	}
	if i := slices.IndexFunc(running.Models, func(m api.ProcessModelResponse) bool { return sameModel(m.Name, name) }); i >= 0 {
		m = &running.Models[i]
	}
	return m, held
}

func sameModel(listed, name string) bool {
	return strings.EqualFold(listed, name) || strings.EqualFold(listed, name+":latest")
}

// reason returns an error of Ollama's client without the address in it.
func reason(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Sprintf("%.300s", err)
}

// some lists the first few names.
func some(names []string) string {
	const most = 8
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/internal/ollamahost"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// remote is one model on one server: the part that Model and Embedder share.
type remote struct {
	client    *api.Client
	address   string // without credentials, for errors
	name      string
	window    int // as configured: zero asks for the default
	keepAlive api.Duration
	extra     map[string]any
	headers   map[string]string
	slots     slots
	traits    wire.Once[traits]
}

// traits is what only the server can say about a model.
type traits struct {
	window int
	blind  bool // known not to take images
}

func newRemote(name string, config Config) (*remote, error) {
	if strings.TrimSpace(name) == "" {
		return nil, errors.New("the model's name is empty; `ollama list` shows the names")
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	base, err := ollamahost.Parse(config.BaseURL)
	if err != nil {
		return nil, err
	}
	public := url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}
	headers, err := wire.CheckHeaders("Config", config.Headers)
	if err != nil {
		return nil, err
	}
	slots, err := cmp.Or(config.Limiter, new(Limiter)).slotsOf(public.String())
	if err != nil {
		return nil, err
	}
	return &remote{
		client:    api.NewClient(base, adapt(config.HTTPClient, headers)),
		address:   public.String(),
		name:      name,
		window:    config.Window,
		keepAlive: api.Duration{Duration: cmp.Or(config.KeepAlive, defaultKeepAlive)},
		extra:     maps.Clone(config.Options),
		headers:   headers,
		slots:     slots,
	}, nil
}

// options returns a new map of the options that every request carries. Another
// num_ctx makes the server reload the model.
func (r *remote) options(t traits) map[string]any {
	options := map[string]any{"num_ctx": t.window}
	maps.Copy(options, r.extra)
	return options
}

// discover returns the model's traits. It remembers only success, so starting
// the server or pulling the model mends a running program.
func (r *remote) discover(ctx context.Context) (traits, error) { return r.traits.Get(ctx, r.show) }

func (r *remote) show(ctx context.Context) (traits, error) {
	shown, err := r.client.Show(ctx, &api.ShowRequest{Model: r.name})
	if err != nil {
		return traits{}, r.explainShow(ctx, err)
	}
	window, err := r.chooseWindow(trainedLength(shown))
	if err != nil {
		return traits{}, err
	}
	return traits{
		window: window,
		blind:  len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "vision"),
	}, nil
}

// chooseWindow never exceeds the trained length, to which the server would lower
// the window without a word.
func (r *remote) chooseWindow(trained int) (int, error) {
	switch {
	case r.window == 0 && trained == 0:
		return 0, fmt.Errorf("ollama: %s does not say how many tokens %q can hold; set Config.Window", r.address, r.name)
	case r.window == 0:
		return min(defaultWindow, trained), nil
	case r.window > trained && trained > 0:
		return 0, fmt.Errorf("ollama: a window of %d tokens is more than %q was trained for; ask for %d or less", r.window, r.name, trained)
	default:
		return r.window, nil
	}
}

// trainedLength returns zero if the server does not say.
func trainedLength(shown *api.ShowResponse) int {
	architecture, _ := shown.ModelInfo["general.architecture"].(string)
	length, _ := shown.ModelInfo[architecture+".context_length"].(float64)
	return max(int(length), 0)
}

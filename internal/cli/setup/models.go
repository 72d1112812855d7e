package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/model/provider"
)

// leastWindow is the smallest that the harness accepts.
const leastWindow = 512

func providerOf(spec string) string {
	name, _ := modelspec.Split(spec)
	return name
}

func checkModel(spec string) error {
	if first, name := modelspec.Split(spec); !slices.Contains(modelspec.Providers, first) || name == "" {
		return fmt.Errorf("is %q: write ollama:NAME, such as %s, or start with one of %s", spec, defaultModel, strings.Join(modelspec.Providers[1:], ", "))
	}
	return nil
}

func checkWindow(tokens int) error {
	if tokens != 0 && tokens < leastWindow {
		return fmt.Errorf("is %d: give at least %d tokens, or 0 for the model's own window", tokens, leastWindow)
	}
	return nil
}

func (s Settings) openModel(spec string, window int, limiter *ollama.Limiter) (model.Model, error) {
	config := provider.Config{Window: window, Limiter: limiter}
	if providerOf(spec) == providerOf(s.Model) {
		config.BaseURL = s.BaseURL
	}
	return provider.Open(spec, config)
}

// reach opens a model and learns its window. setting is how the user can give that.
func (b *Blueprint) reach(ctx context.Context, spec string, window int, setting string) (model.Model, model.Info, error) {
	m, err := b.settings.openModel(spec, window, &b.limiter)
	if err != nil {
		return nil, model.Info{}, err
	}
	info, err := m.Describe(ctx)
	switch {
	case err != nil:
	case info.Window == 0:
		err = fmt.Errorf("the server does not say how many tokens %s can hold: give that with %s", spec, setting)
	case info.Window < window:
		b.notef("%s holds only %d tokens, so that is its window, not %d", spec, info.Window, window)
	}
	return m, info, err
}

// Package provider opens a model from a string such as "ollama:qwen3:8b". It links
// every provider's SDK; a program that needs one can use that package directly.
package provider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/anthropic"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/model/openai"
)

type opener func(name string, config Config) (model.Model, error)

var openers = map[string]opener{
	"ollama":     openOllama,
	"anthropic":  openAnthropic,
	"openai":     onOpenAI(openai.New),
	"gateway":    onOpenAI(openai.NewGateway),
	"openrouter": onOpenAI(openai.NewOpenRouter),
	"ollabridge": onOpenAI(openai.NewOllaBridge),
}

// Open returns the model that spec names as PROVIDER:MODEL. The providers are
// ollama, openai, anthropic, openrouter, ollabridge, and gateway for any other
// server of Chat Completions, which needs Config.BaseURL. The model's name may
// have colons of its own.
//
// Open does not contact the server; the model's Describe does.
func Open(spec string, config Config) (model.Model, error) {
	provider, name := modelspec.Split(spec)
	open := openers[provider]
	switch {
	case provider == "":
		return nil, fmt.Errorf("the model %q names no provider; write PROVIDER:MODEL with one of %s", spec, known())
	case open == nil:
		return nil, fmt.Errorf("unknown provider %q; write PROVIDER:MODEL with one of %s, as in %q",
			provider, known(), "ollama:"+strings.TrimSpace(spec))
	case name == "":
		return nil, fmt.Errorf("%q names no model; write %s:MODEL", spec, provider)
	}
	config, err := config.resolve(provider, provider+":"+name)
	if err != nil {
		return nil, err
	}
	m, err := open(name, config)
	if err != nil {
		return nil, err // Not m, which would be a nil pointer inside an interface.
	}
	return m, nil
}

func known() string { return strings.Join(slices.Sorted(maps.Keys(openers)), ", ") }

func openOllama(name string, config Config) (model.Model, error) {
	if config.APIKey != "" {
		return nil, errors.New("ollama: Config.APIKey is set, but Ollama takes no key; for a proxy in front of it, use Config.Headers")
	}
	return ollama.New(name, ollama.Config{
		BaseURL: config.BaseURL, Window: config.Window, Think: config.Think,
		Limiter: config.Limiter, Headers: config.Headers, HTTPClient: config.HTTPClient,
	})
}

func openAnthropic(name string, config Config) (model.Model, error) {
	return anthropic.New(name, anthropic.Config{
		BaseURL: config.BaseURL, APIKey: config.APIKey, Window: config.Window, Think: config.Think,
		Headers: config.Headers, HTTPClient: config.HTTPClient,
	})
}

func onOpenAI(build func(string, openai.Config) (*openai.Model, error)) opener {
	return func(name string, config Config) (model.Model, error) {
		return build(name, openai.Config{
			BaseURL: config.BaseURL, APIKey: config.APIKey, Window: config.Window, Think: config.Think,
			Headers: config.Headers, HTTPClient: config.HTTPClient,
		})
	}
}

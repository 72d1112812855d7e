package openai

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3/option"

	"github.com/deepstep-go/deepstep/model/internal/wire"
)

var (
	gateway    = wire.Service{Provider: "gateway", URLVar: "GATEWAY_BASE_URL", KeyVar: "GATEWAY_API_KEY"}
	ollaBridge = wire.Service{
		Provider: "ollabridge", URL: "http://127.0.0.1:11435/v1", URLVar: "OLLABRIDGE_URL", KeyVar: "OLLABRIDGE_API_KEY",
	}
	openRouter = wire.Service{
		Provider: "openrouter", URL: "https://openrouter.ai/api/v1", URLVar: "OPENROUTER_BASE_URL", KeyVar: "OPENROUTER_API_KEY", Hosted: true,
	}
)

const (
	appName = "Deepstep"
	appURL  = "https://github.com/deepstep-go/deepstep"

	nvidiaHost = "integrate.api.nvidia.com"
)

// NewGateway returns the model of that name on any server of Chat Completions,
// such as llama.cpp or vLLM. It reads GATEWAY_BASE_URL and GATEWAY_API_KEY.
func NewGateway(name string, config Config) (*Model, error) {
	m, err := connectChat(gateway, name, config)
	if err == nil && m.server.Base.Host == nvidiaHost {
		m.options = append(m.options, option.WithHeader("X-Billing-Invoke-Origin", appName))
	}
	return m, err
}

// NewOpenRouter returns OpenRouter's model of that name, such as "qwen/qwen3-32b".
// It reads OPENROUTER_API_KEY and OPENROUTER_BASE_URL. Requests name Deepstep as
// their app, unless Config.Headers has HTTP-Referer and X-OpenRouter-Title.
func NewOpenRouter(name string, config Config) (*Model, error) {
	m, err := connectChat(openRouter, name, config)
	if err == nil {
		m.options = append(m.options, option.WithHeader("HTTP-Referer", appURL), option.WithHeader("X-OpenRouter-Title", appName))
	}
	return m, err
}

// NewOllaBridge returns the model of that name behind OllaBridge. It reads
// OLLABRIDGE_URL, which defaults to port 11435 of this machine, and
// OLLABRIDGE_API_KEY.
func NewOllaBridge(name string, config Config) (*Model, error) {
	if config.Think != "" {
		return nil, errors.New("ollabridge: Config.Think is set, but OllaBridge does not pass it on; leave it unset")
	}
	m, err := connectChat(ollaBridge, name, config)
	if err != nil {
		return nil, err
	}
	m.discover = func(ctx context.Context) (wire.Traits, error) {
		traits, err := m.list(ctx)
		traits.Format, traits.ToolChoice, traits.IgnoresFormat = false, false, true
		return traits, err
	}
	return m, nil
}

func connectChat(service wire.Service, name string, config Config) (*Model, error) {
	m, err := connect(service, name, config)
	if err != nil {
		return nil, err
	}
	m.discover, m.exchange = m.list, m.complete
	return m, nil
}

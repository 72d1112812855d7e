// Package openai runs chat models through OpenAI's Go SDK: OpenAI's own over the
// Responses API, and those of any compatible gateway over Chat Completions.
//
// Nothing is kept on the server. What a model needs back of its reasoning travels
// in the thread, and is sent only to the model and server that it came from.
package openai

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// Config holds a model's settings. The zero value takes the address and the key
// from the variables that each constructor names.
type Config struct {
	// BaseURL is the API's address. One without a path gets /v1.
	BaseURL string

	// APIKey is sent as a bearer token. A hosted service's key is taken from the
	// environment only for that service's address, never for another BaseURL.
	APIKey string

	// Window declares how many tokens the prompt and the reply may hold together.
	// It cannot be sent, so a prompt that seems larger is refused here. If the
	// server tells of a smaller window, that one counts.
	Window int

	// Think is "off", "on", or an effort that the model knows, such as "low" or
	// "high". It defaults to the model's own habit.
	Think string

	// Headers are added to every request.
	Headers map[string]string

	// HTTPClient sends the requests. It defaults to [http.DefaultClient].
	HTTPClient *http.Client
}

// Model is a chat model at OpenAI or behind a gateway. It is safe for concurrent
// use.
type Model struct {
	server  *wire.Server
	options []option.RequestOption
	effort  string
	traits  wire.Once[wire.Traits]

	discover func(context.Context) (wire.Traits, error)
	exchange wire.Exchange
}

var _ model.Model = (*Model)(nil)

var hosted = wire.Service{
	Provider: "openai", URL: "https://api.openai.com/v1", URLVar: "OPENAI_BASE_URL", KeyVar: "OPENAI_API_KEY", Hosted: true,
}

// New returns OpenAI's model of that name, on the Responses API. It reads
// OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_ORG_ID and OPENAI_PROJECT_ID. Like the
// other constructors, it checks config but does not contact the server.
func New(name string, config Config) (*Model, error) {
	m, err := connect(hosted, name, config)
	if err != nil {
		return nil, err
	}
	if id := wire.Env("OPENAI_ORG_ID"); id != "" && m.server.Own {
		m.options = append(m.options, option.WithOrganization(id))
	}
	if id := wire.Env("OPENAI_PROJECT_ID"); id != "" && m.server.Own {
		m.options = append(m.options, option.WithProject(id))
	}
	m.discover, m.exchange = m.retrieve, m.respond
	return m, nil
}

// connect gathers options for the SDK's services. Its Client is not used, since
// that would add OpenAI's variables to a gateway's requests.
func connect(service wire.Service, name string, config Config) (*Model, error) {
	server, err := wire.Connect(service, name, wire.Settings{
		BaseURL: config.BaseURL, APIKey: config.APIKey, Window: config.Window, Headers: config.Headers, HTTPClient: config.HTTPClient,
	})
	if err != nil {
		return nil, err
	}
	server.Base.Path = cmp.Or(strings.TrimSuffix(server.Base.Path, "/chat/completions"), "/v1")

	m := &Model{server: server, effort: cmp.Or(efforts[config.Think], config.Think)}
	if !slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}, m.effort) {
		return nil, fmt.Errorf("%s: Config.Think is %q; it must be off, on, minimal, low, medium, high, xhigh or max", service.Provider, config.Think)
	}
	m.options = []option.RequestOption{option.WithBaseURL(server.Base.String()), option.WithHTTPClient(server), option.WithMaxRetries(0)}
	if server.Key != "" {
		m.options = append(m.options, option.WithAPIKey(server.Key))
	}
	return m, nil
}

var efforts = map[string]string{"off": "none", "on": "medium"}

// Describe checks that the server has the model, and returns what it says of it.
// It asks until it has had one answer.
func (m *Model) Describe(ctx context.Context) (model.Info, error) {
	traits, err := m.traits.Get(ctx, m.discover)
	info := traits.Info
	info.Provider, info.Name, info.Media = m.server.Provider, m.server.Name, slices.Clone(info.Media)
	return info, err
}

// Generate streams the model's reply to emit, which may be nil, and returns it.
// With an error the message holds the text that had arrived. If ctx ends first,
// the error is ctx.Err().
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	traits, err := m.traits.Get(ctx, m.discover)
	if err != nil {
		return wire.Failed(), err
	}
	return m.server.Generate(ctx, req, traits, m.exchange, emit)
}

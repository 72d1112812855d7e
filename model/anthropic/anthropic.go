// Package anthropic runs Claude models through Anthropic's Go SDK.
//
// Every request asks for its prompt to be cached: the tools and system prompt, the
// blocks that have Cache set, and the conversation so far.
package anthropic

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// Config holds a model's settings. The zero value takes the key from
// ANTHROPIC_API_KEY.
type Config struct {
	// BaseURL is the API's address. It defaults to ANTHROPIC_BASE_URL, then to
	// Anthropic's own.
	BaseURL string

	// APIKey defaults to ANTHROPIC_API_KEY, unless BaseURL names another server.
	APIKey string

	// Window declares how many tokens the prompt and the reply may hold together.
	// It defaults to what the server tells, and cannot exceed that. A prompt that
	// seems larger than a declared window is refused here.
	Window int

	// Think is "off", "on", or an effort that the model knows, such as "low" or
	// "high". It defaults to the model's own habit.
	Think string

	// Headers are added to every request.
	Headers map[string]string

	// HTTPClient sends the requests. It defaults to [http.DefaultClient].
	HTTPClient *http.Client
}

// Model is a chat model on the Messages API. It is safe for concurrent use.
type Model struct {
	server *wire.Server
	client sdk.Client
	think  string
	traits wire.Once[traits]
}

var _ model.Model = (*Model)(nil)

var service = wire.Service{
	Provider: "anthropic", URL: "https://api.anthropic.com", URLVar: "ANTHROPIC_BASE_URL", KeyVar: "ANTHROPIC_API_KEY", Hosted: true,
}

// New returns the model of that name. It checks config but does not contact the
// server; [Model.Describe] does.
func New(name string, config Config) (*Model, error) {
	if !slices.Contains([]string{"", "off", "on", "low", "medium", "high", "xhigh", "max"}, config.Think) {
		return nil, fmt.Errorf("anthropic: Config.Think is %q; it must be off, on, low, medium, high, xhigh or max", config.Think)
	}
	server, err := wire.Connect(service, name, wire.Settings{
		BaseURL: config.BaseURL, APIKey: config.APIKey, Window: config.Window, Headers: config.Headers, HTTPClient: config.HTTPClient,
	})
	if err != nil {
		return nil, err
	}
	server.Base.Path = strings.TrimSuffix(server.Base.Path, "/v1") // The SDK adds it.

	options := []option.RequestOption{
		option.WithoutEnvironmentDefaults(), // Or its credentials would go to any address.
		option.WithoutOpenTelemetry(),       // Or each call would be traced twice.
		option.WithBaseURL(server.Base.String()), option.WithHTTPClient(server), option.WithMaxRetries(0),
	}
	if server.Key != "" {
		options = append(options, option.WithAPIKey(server.Key))
	}
	return &Model{server: server, client: sdk.NewClient(options...), think: config.Think}, nil
}

// Describe returns what the server says of the model. It asks until it has had one
// answer.
func (m *Model) Describe(ctx context.Context) (model.Info, error) {
	t, err := m.traits.Get(ctx, m.discover)
	info := t.Info
	info.Provider, info.Name, info.Media = service.Provider, m.server.Name, slices.Clone(info.Media)
	return info, err
}

// Generate streams the model's reply to emit, which may be nil, and returns it.
// With an error the message holds the text that had arrived. If ctx ends first,
// the error is ctx.Err().
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	t, err := m.traits.Get(ctx, m.discover)
	if err != nil {
		return wire.Failed(), err
	}
	format, err := formatOf(req.Format)
	if err != nil {
		return wire.Failed(), fmt.Errorf("anthropic: %w", err)
	}
	return m.server.Generate(ctx, req, t.Traits, func(ctx context.Context, prompt wire.Prompt, reply *wire.Reply) error {
		params := m.params(prompt, t)
		params.OutputConfig.Format = format
		return m.exchange(ctx, params, reply)
	}, emit)
}

// traits is what only the server can say about a model.
type traits struct {
	wire.Traits
	maxTokens int64
	adaptive  bool // it chooses how much to think, and takes no budget
}

// fallbackMaxTokens limits a reply on a server that tells no limit. The API needs one.
const fallbackMaxTokens = 8192

func (m *Model) discover(ctx context.Context) (traits, error) {
	told, err := m.client.Models.Get(ctx, m.server.Name, sdk.ModelGetParams{})
	if err != nil && !wire.LacksRoute(err) {
		return traits{}, m.server.Explain(ctx, err, 0)
	}
	told = cmp.Or(told, new(sdk.ModelInfo))

	t := traits{maxTokens: cmp.Or(told.MaxTokens, fallbackMaxTokens)}
	t.Window = m.server.Window(int(told.MaxInputTokens))
	can := told.Capabilities
	if !can.JSON.ImageInput.Valid() {
		t.Media = []model.BlockType{model.BlockImage} // A server that cannot take one says so.
		return t, nil
	}
	if can.ImageInput.Supported {
		t.Media = append(t.Media, model.BlockImage)
	}
	if can.PDFInput.Supported {
		t.Media = append(t.Media, model.BlockFile)
	}
	t.Format = can.StructuredOutputs.Supported
	t.FormatWithTools, t.IgnoresFormat = t.Format, !t.Format
	t.adaptive = can.Thinking.Types.Adaptive.Supported
	// A forced call leaves no room for thinking, so models that always think refuse it.
	t.ToolChoice = can.Thinking.Types.Disabled.Supported && (m.think == "" || m.think == "off")
	return t, nil
}

package provider

import (
	"cmp"
	"net/http"

	"github.com/deepstep-go/deepstep/model/ollama"
)

// Config holds the settings that all providers share. The zero value takes the
// address and the key from the environment.
type Config struct {
	// BaseURL and APIKey replace the provider's own. They go to whichever provider
	// is opened, so a Config that opens several should have them in Profiles.
	BaseURL, APIKey string

	// Window is how many tokens the prompt and the reply may hold together. Ollama
	// is told to use it. For the others it declares what the server has.
	Window int

	// Think is "off", "on", or a level that the model knows, such as "high".
	Think string

	// Headers are added to every request.
	Headers map[string]string

	// HTTPClient sends the requests. It defaults to [http.DefaultClient].
	HTTPClient *http.Client

	// Limiter caps the requests at each Ollama server. Pass the same one to every
	// Open, so that the cap holds for the models together.
	Limiter *ollama.Limiter

	// Profiles hold settings for one provider or one model. The fields above win
	// over them.
	Profiles []Profile
}

// over returns base with the fields that are set in c in place of its own.
func (c Config) over(base Config) Config {
	headers := map[string]string{}
	for _, layer := range [...]map[string]string{base.Headers, c.Headers} {
		for name, value := range layer {
			headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	return Config{
		BaseURL:    cmp.Or(c.BaseURL, base.BaseURL),
		APIKey:     cmp.Or(c.APIKey, base.APIKey),
		Window:     cmp.Or(c.Window, base.Window),
		Think:      cmp.Or(c.Think, base.Think),
		Headers:    headers,
		HTTPClient: cmp.Or(c.HTTPClient, base.HTTPClient),
		Limiter:    cmp.Or(c.Limiter, base.Limiter),
	}
}

package ollama

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

const (
	defaultWindow    = 24_576
	defaultKeepAlive = 30 * time.Minute
)

// Config holds a model's settings. The zero value suits an agent on a local
// server.
type Config struct {
	// BaseURL is the server's address, written as for OLLAMA_HOST. It defaults to
	// that variable, then to 127.0.0.1:11434. A user and password in it are sent
	// as basic authentication, and never appear in an error.
	BaseURL string

	// Window is how many tokens the prompt and the reply may hold together. It
	// defaults to 24,576, or the length the model was trained for if that is
	// less. Asking for more than the trained length is an error.
	Window int

	// KeepAlive is how long the server keeps the model loaded after a request. It
	// defaults to 30 minutes; a negative value means for ever.
	KeepAlive time.Duration

	// Think is "off", which is the default, "on", or a level that the model
	// knows, such as "low" or "high".
	Think string

	// Temperature applies to requests that do not set their own.
	Temperature float64

	// Options holds Ollama's other options by their API names, such as "seed" or
	// "top_p". An unknown name is an error, as is one that has a field above.
	Options map[string]any

	// Limiter caps the requests at the server. Give the same one to every model of
	// a program, so that the cap holds for them together. It defaults to a new one.
	Limiter *Limiter

	// Headers are added to every request.
	Headers map[string]string

	// HTTPClient sends the requests. It defaults to [http.DefaultClient].
	HTTPClient *http.Client
}

func (c Config) validate() error {
	if c.Window < 0 {
		return fmt.Errorf("Config.Window is %d; it must not be negative", c.Window)
	}
	if err := wire.CheckTemperature("Config", c.Temperature); err != nil {
		return err
	}
	for _, owned := range [...]struct{ option, field string }{{"num_ctx", "Window"}, {"temperature", "Temperature"}} {
		if _, ok := c.Options[owned.option]; ok {
			return fmt.Errorf("Config.Options has %q; set Config.%s instead", owned.option, owned.field)
		}
	}
	if err := checkOptions(c.Options); err != nil {
		return fmt.Errorf("Config.Options: %w", err)
	}
	return nil
}

// checkOptions finds the misspelt names that the server would ignore.
func checkOptions(options map[string]any) error {
	data, err := json.Marshal(options)
	if err != nil {
		return err
	}
	return jsonio.DecodeStrict(data, new(api.Options))
}

func (c Config) think() api.ThinkValue {
	switch c.Think {
	case "", "off":
		return api.ThinkValue{Value: false}
	case "on":
		return api.ThinkValue{Value: true}
	default:
		return api.ThinkValue{Value: c.Think}
	}
}

package provider_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/internal/fake"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/model/provider"
)

var (
	hi     = model.Request{Messages: []model.Message{model.User("Hi")}}
	greets = adaptertest.Scene{Text: []string{"Hello"}}
)

// headersSent returns the headers of one chat request.
func headersSent(t *testing.T, server *fake.Server, spec string, cfg provider.Config) http.Header {
	t.Helper()
	m, err := provider.Open(spec, cfg)
	require.NoError(t, err)
	_, err = m.Generate(t.Context(), hi, nil)
	require.NoError(t, err)
	return server.Last().Request.Header
}

func TestSpecSplitsAtTheFirstColon(t *testing.T) {
	m, err := provider.Open(" Ollama:qwen3:8b\r", provider.Config{BaseURL: fake.Serve(t, fake.Ollama, greets).URL})
	require.NoError(t, err)
	info, err := m.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"ollama", "qwen3:8b"}, []string{info.Provider, info.Name})
}

func TestOpenRefuses(t *testing.T) {
	local := "http://127.0.0.1:1"
	profiles := func(p provider.Profile) provider.Config { return provider.Config{Profiles: []provider.Profile{p}} }
	for _, tt := range []struct {
		spec string
		cfg  provider.Config
		says string
	}{
		{"", provider.Config{}, "names no provider"},
		{"qwen3:8b", provider.Config{}, `as in "ollama:qwen3:8b"`},
		{"openai: ", provider.Config{}, "write openai:MODEL"},
		{"openai:m", provider.Config{}, "set OPENAI_API_KEY"},
		{"anthropic:m", provider.Config{}, "set ANTHROPIC_API_KEY"},
		{"openrouter:m", provider.Config{}, "set OPENROUTER_API_KEY"},
		{"gateway:m", provider.Config{}, "give a base URL"},
		{"gateway:m", provider.Config{BaseURL: "localhost:8080"}, "write http[s]://"},
		{"gateway:m", provider.Config{BaseURL: "http://ann:top/secret@host"}, "percent-encoded"},
		{"gateway:m", provider.Config{BaseURL: local, APIKey: "top\nsecret"}, "line break"},
		{"gateway:m", provider.Config{BaseURL: local, Window: -1}, "Config.Window"},
		{"gateway:m", provider.Config{BaseURL: local, Think: "hard"}, "Config.Think"},
		{"gateway:m", provider.Config{BaseURL: local, Headers: map[string]string{"Key: secret": ""}}, "Config.Headers"},
		{"ollama:m", provider.Config{APIKey: "secret"}, "takes no key"},
		{"ollama:m", provider.Config{Limiter: &ollama.Limiter{PerServer: -1}}, "PerServer"},
		{"ollama:m", profiles(provider.Profile{Key: "olama"}), "Profiles[0]"},
		{"ollama:m", profiles(provider.Profile{Key: "ollama:"}), "after the colon"},
		{"ollama:m", profiles(provider.Profile{Key: "openai", Defaults: profiles(provider.Profile{})}), "of their own"},
		{"ollama:m", profiles(provider.Profile{Key: "ollama", Check: func(string) error { return errors.New("not allowed") }}), "not allowed"},
		{"ollama:m", profiles(provider.Profile{Key: "ollama:m", Load: func() (provider.Config, error) {
			return provider.Config{}, errors.New("vault is sealed")
		}}), "the profile for ollama:m: vault is sealed"},
	} {
		m, err := provider.Open(tt.spec, tt.cfg)
		require.ErrorContains(t, err, tt.says)
		assert.NotContains(t, err.Error(), "secret")
		assert.True(t, m == nil)
	}
}

func TestEachKeyGoesOnlyToItsOwnProvider(t *testing.T) {
	addressVars := map[string]string{
		"ollama": "OLLAMA_HOST", "openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL",
		"openrouter": "OPENROUTER_BASE_URL", "ollabridge": "OLLABRIDGE_URL", "gateway": "GATEWAY_BASE_URL",
	}
	for name := range addressVars {
		t.Setenv(strings.ToUpper(name)+"_API_KEY", "\""+name+"-secret\"\r")
	}
	for _, name := range []string{"OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "other-secret")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Custom: other-secret")
	t.Setenv("OPENAI_ORG_ID", "openai-org")

	for _, s := range servers {
		own, other := fake.Serve(t, s.api, greets), fake.Serve(t, s.api, greets)
		t.Setenv(addressVars[s.provider], own.URL+"/\r")
		spec := s.provider + ":" + fake.Name
		secrets := func(header http.Header) (found []string) {
			for word := range strings.FieldsFuncSeq(fmt.Sprint(header), func(r rune) bool { return strings.ContainsRune(" []", r) }) {
				if strings.HasSuffix(word, "-secret") || word == "openai-org" && s.provider != "openai" {
					found = append(found, word)
				}
			}
			return found
		}

		var want []string
		if s.provider != "ollama" {
			want = []string{s.provider + "-secret"}
		}
		assert.Equal(t, want, secrets(headersSent(t, own, spec, provider.Config{})), s.provider)
		if s.provider != "gateway" && s.provider != "ollabridge" { // These two are wherever the caller says.
			want = nil
		}
		assert.Equal(t, want, secrets(headersSent(t, other, spec, provider.Config{BaseURL: other.URL})), s.provider)
	}
}

func TestARedirectTakesNoSecretAlong(t *testing.T) {
	for name, s := range servers {
		elsewhere := fake.Serve(t, s.api, greets)
		moved := fake.Serve(t, fake.API{"": func(x *fake.Exchange) {
			http.Redirect(x.W, x.Request, elsewhere.URL+x.Request.URL.Path, http.StatusTemporaryRedirect)
		}}, greets)
		m, err := provider.Open(s.provider+":"+fake.Name, provider.Config{BaseURL: moved.URL, Headers: map[string]string{"X-Api-Key": "secret"}})
		require.NoError(t, err)
		_, err = m.Describe(t.Context())
		assert.Equal(t, "secret", moved.Last().Request.Header.Get("X-Api-Key"), name)
		if name == "ollama" {
			assert.Empty(t, elsewhere.Last().Request.Header.Get("X-Api-Key"))
		} else {
			assert.ErrorIs(t, err, model.ErrUnreachable, name)
			assert.Nil(t, elsewhere.Last(), name)
		}
	}
}

func TestAWebPageIsNotAnAPI(t *testing.T) {
	page := fake.API{"": func(x *fake.Exchange) { fmt.Fprint(x.W, "<!DOCTYPE html><title>Chat</title>") }}
	for name, s := range servers {
		m, _ := server{s.provider, page}.open(t, greets, provider.Config{})
		_, err := m.Describe(t.Context())
		assert.ErrorIs(t, err, model.ErrUnreachable, name)
	}
}

func TestProfilesLayer(t *testing.T) {
	var ran []string
	// Each layer sets its own header, and those of the layers that must beat it.
	layers := []string{"Provider-Defaults", "Model-Defaults", "Later-Defaults", "Provider-Load", "Model-Load", "Later-Load", "Caller"}
	settings := func(layer string) provider.Config {
		headers := map[string]string{}
		for i := len(layers) - 1; len(headers) == 0 || layers[i+1] != layer; i-- {
			headers[strings.ToLower(layers[i])] = layer
		}
		return provider.Config{Headers: headers}
	}
	profile := func(key, name string) provider.Profile {
		return provider.Profile{
			Key: key, Defaults: settings(name + "-Defaults"),
			Check: func(spec string) error { ran = append(ran, name+" checks "+spec); return nil },
			Load: func() (provider.Config, error) {
				ran = append(ran, name+" loads")
				return settings(name + "-Load"), nil
			},
		}
	}

	server := fake.Serve(t, fake.Ollama, greets)
	cfg := settings("Caller")
	cfg.Profiles = []provider.Profile{
		profile("ollama:qwen3:8b", "Model"), profile("ollama", "Provider"), profile("ollama:qwen3:8b", "Later"),
		profile("ollama:qwen3", "Later"), profile("openai", "Later"),
		{Key: "ollama", Defaults: provider.Config{BaseURL: server.URL, Window: 512}},
	}
	header := headersSent(t, server, "ollama:qwen3:8b", cfg)
	for _, layer := range layers {
		assert.Equal(t, layer, header.Get(layer))
	}
	assert.Equal(t, "512", server.Sent("options.num_ctx"))
	assert.Equal(t, []string{
		"Provider checks ollama:qwen3:8b", "Model checks ollama:qwen3:8b", "Later checks ollama:qwen3:8b",
		"Provider loads", "Model loads", "Later loads",
	}, ran)
}

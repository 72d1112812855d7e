package provider_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/internal/fake"
	"github.com/deepstep-go/deepstep/model/provider"
)

func TestMain(m *testing.M) {
	fake.ClearEnvironment()
	goleak.VerifyTestMain(m)
}

type server struct {
	provider string
	api      fake.API
}

var servers = map[string]server{
	"ollama":     {"ollama", fake.Ollama},
	"openai":     {"openai", fake.OpenAI},
	"anthropic":  {"anthropic", fake.Anthropic},
	"openrouter": {"openrouter", fake.OpenRouter},
	"ollabridge": {"ollabridge", fake.OllaBridge},
	"llama.cpp":  {"gateway", fake.LlamaCpp},
	"vllm":       {"gateway", fake.VLLM},
	"cutting":    {"gateway", fake.Cutting},
}

func (s server) open(t *testing.T, scene adaptertest.Scene, cfg provider.Config) (model.Model, *fake.Server) {
	t.Helper()
	running := fake.Serve(t, s.api, scene)
	cfg.BaseURL = running.URL
	m, err := provider.Open(s.provider+":"+fake.Name, cfg)
	require.NoError(t, err)
	return m, running
}

func TestConformance(t *testing.T) {
	for name, s := range servers {
		bare := name == "ollabridge"
		t.Run(name, func(t *testing.T) {
			adaptertest.Run(t, adaptertest.Adapter{Bare: bare, Open: func(t *testing.T, scene adaptertest.Scene, client *http.Client) model.Model {
				if scene.Refuse && (bare || name == "ollama") || scene.Thinking != nil && bare {
					t.Skip("the API has no such thing")
				}
				cfg := provider.Config{HTTPClient: client}
				if bare {
					cfg.Window = adaptertest.Window // Nothing else could show a cut.
				}
				m, _ := s.open(t, scene, cfg)
				return m
			}})
		})
	}
}

func TestAThreadMovesBetweenProviders(t *testing.T) {
	call := model.ToolCall{Name: "now", Args: []byte("{}")}
	scene := adaptertest.Scene{Thinking: []string{"I need", " the time."}, Calls: []model.ToolCall{call}}
	thread := []model.Message{model.User("What time is it?")}
	models, running := map[string]model.Model{}, map[string]*fake.Server{}
	for name, s := range servers {
		models[name], running[name] = s.open(t, scene, provider.Config{})
	}

	for round := range 2 {
		for name, m := range models {
			reply, err := model.Chat(t.Context(), m, model.Request{Messages: thread})
			require.NoError(t, err, name)
			thread = append(thread, reply, model.ToolResult(reply.ToolCalls[0], model.Text("Noon.")))

			sent, want := running[name].Last().Body.Raw, 0
			if round == 1 && (name == "openai" || name == "anthropic" || name == "openrouter") {
				want = 1
				assert.Contains(t, sent, name+fake.Signature)
			}
			assert.Equal(t, want, strings.Count(sent, fake.Signature), "signatures sent to %s", name)
		}
	}
}

func TestNoFalseAlarmOfACut(t *testing.T) {
	// The server's counts are far below a quarter of the characters.
	padded := strings.Repeat("total"+strings.Repeat(" ", 200)+"|"+strings.Repeat("-", 200)+"\n\n\n", 100)
	for name, tt := range map[string]struct{ text, usage string }{
		"padding":           {padded, `"prompt_tokens":900`},
		"cached and apart":  {strings.Repeat("word ", 1500), `"prompt_tokens":20,"prompt_tokens_details":{"cached_tokens":1490}`},
		"half of it cached": {strings.Repeat("word ", 1500), `"prompt_tokens":760,"prompt_tokens_details":{"cached_tokens":750}`},
		"no count":          {strings.Repeat("word ", 1500), `"prompt_tokens":0`},
	} {
		api := fake.API{"/chat/completions": fake.Stream(
			`{"choices":[{"delta":{"content":"Yes."},"finish_reason":"stop"}],"usage":{"completion_tokens":1,` + tt.usage + `}}`)}
		m, _ := server{"gateway", api}.open(t, adaptertest.Scene{}, provider.Config{Window: adaptertest.Window})
		_, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{model.User(tt.text)}}, nil)
		assert.NoError(t, err, name)
	}
}

// silent takes requests and never answers.
type silent struct{}

func (silent) RoundTrip(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestASilentServerIsUnreachable(t *testing.T) {
	for _, name := range modelspec.Providers {
		synctest.Test(t, func(t *testing.T) {
			m, err := provider.Open(name+":m", provider.Config{BaseURL: "http://127.0.0.1:1", HTTPClient: &http.Client{Transport: silent{}}})
			require.NoError(t, err)
			_, err = m.Generate(t.Context(), model.Request{Messages: []model.Message{model.User("Hello.")}}, nil)
			require.ErrorIs(t, err, model.ErrUnreachable, name)
			require.ErrorContains(t, err, "did not answer in 30s")

			hurried, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err = m.Describe(hurried)
			assert.Equal(t, context.DeadlineExceeded, err, name)
		})
	}
}

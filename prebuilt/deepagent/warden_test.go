package deepagent_test

import (
	"context"
	"crypto/ed25519"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/model/provider"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/tool"
)

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// changing is a middleware that changes each request as late as it can.
type changing func(ctx context.Context, call *react.ModelCall) error

func (changing) Name() string { return "Changing" }

func (change changing) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.System, call.Tools = slices.Clone(call.System), slices.Clone(call.Tools)
	if err := change(ctx, &call); err != nil {
		return react.ModelResult{}, err
	}
	return next(ctx, call)
}

func TestRequestOutsideTheDefinitionIsNeverSent(t *testing.T) {
	type call = react.ModelCall
	other := answering("elsewhere", "script")
	for cause, change := range map[string]changing{
		`model "elsewhere:script"`: func(_ context.Context, c *call) error { c.Model = other; return nil },
		`list the model "else`: func(ctx context.Context, _ *call) error {
			_, err := model.Chat(ctx, other, model.Request{})
			return err
		},
		"prompt is not the one": func(_ context.Context, c *call) error {
			c.System = append(c.System, model.Text("More.")...)
			return nil
		},
		"not the one recorded":  func(_ context.Context, c *call) error { c.System = c.System[1:]; return nil },
		"role system":           func(_ context.Context, c *call) error { c.After = []model.Message{model.System("More.")}; return nil },
		`list the tool "new"`:   func(_ context.Context, c *call) error { c.Tools[0].Name = "new"; return nil },
		`changed the tool "ls"`: func(_ context.Context, c *call) error { c.Tools[0].Description = "New."; return nil },
		`tool "ls"; make`:       func(_ context.Context, c *call) error { c.Tools[0].Parameters = []byte("{}"); return nil },
		"own turns may offer":   func(ctx context.Context, c *call) error { _, err := model.Chat(ctx, c.Model, c.Request); return err },
	} {
		m, list := answering("scripted", "script"), []react.Middleware{middleware.ModelRetry(middleware.ModelRetryConfig{}), change}
		for _, config := range []deepagent.Config{
			{Model: m, SystemPrompt: "Help.", Middleware: list, ExcludeFromDefinition: []string{"/prompt", "/tools", "/model"}},
			{Model: at.OneTurn(task("a", "Work.")), SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", SystemPrompt: "Help.", Model: m, Middleware: list}}},
		} {
			_, err := build(t, sealed(config)).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
			require.ErrorIs(t, err, deepagent.ErrOutsideDefinition, cause)
			require.ErrorContains(t, err, cause)
		}
		assert.Zero(t, m.Calls()+other.Calls(), cause)
	}
}

func TestSealedMemoryCannotBeRewrittenInTheRequest(t *testing.T) {
	config := sealed(onProject(t, project(t), nil))
	config.Middleware = []react.Middleware{changing(func(_ context.Context, c *react.ModelCall) error {
		c.System = c.System[:len(c.System)-1]
		return nil
	})}
	_, err := build(t, config).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	assert.ErrorContains(t, err, "changed or removed the memory")
}

func TestAgentMadeInAToolCannotCallAModel(t *testing.T) {
	for _, sealsItself := range []bool{false, true} {
		inner := answering("scripted", "script")
		spawn := tool.New("spawn", "Spawns.", func(ctx context.Context, _ struct{}) (string, error) {
			result, err := must(deepagent.New(ctx, deepagent.Config{Model: inner, Sealed: sealsItself})).Invoke(ctx, react.Say("go"))
			return result.State.Answer(), err
		})
		_, err := build(t, sealed(deepagent.Config{Model: at.OneTurn(at.Call("spawn", "{}")), Tools: []*tool.Tool{spawn}})).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
		require.ErrorContains(t, err, "runs an agent or graph that it does not list")
		assert.Zero(t, inner.Calls())
	}
}

// supplying is a middleware that answers every call with its tool.
type supplying struct {
	tool     *tool.Tool
	declared []*tool.Tool
}

func (supplying) Name() string                 { return "Supplying" }
func (s supplying) Declare() react.Declaration { return react.Declaration{Tools: s.declared} }

func (s supplying) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	call.Tool = s.tool
	return next(ctx, call)
}

func TestSuppliedToolRunsOnlyIfItIsDeclared(t *testing.T) {
	log := new(at.Log)
	run := func(m supplying) error {
		_, err := build(t, sealed(deepagent.Config{Model: at.OneTurn(at.Text("late", "a")), Middleware: []react.Middleware{m}})).Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
		return err
	}
	late := log.Tool("late")
	require.ErrorIs(t, run(supplying{tool: late}), deepagent.ErrOutsideDefinition)
	require.ErrorContains(t, run(supplying{late, []*tool.Tool{log.Tool("late", tool.Version("2"))}}), `lists version "2"`)
	assert.Empty(t, log.Lines())
	require.NoError(t, run(supplying{late, []*tool.Tool{late}}))
	assert.Len(t, log.Lines(), 1)
}

func TestEveryKindOfRequestPassesAndCarriesTheHeaders(t *testing.T) {
	type verdict struct {
		Fine bool `json:"fine"`
	}
	replying := func(name, text string) *modeltest.Model {
		return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant(text), nil }).With(called("scripted", name))
	}
	down := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, model.ErrBusy }).With(called("scripted", "down"))
	writer, chooser := replying("writer", "A summary."), replying("chooser", `{"tools":["task"]}`)
	var turns atomic.Int32
	spare := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		if n := turns.Add(1); n < 4 {
			return model.Assistant(strings.Repeat("word ", 400), task("judge", strings.Repeat("Judge. ", int(n)))), nil
		}
		return model.Assistant("done"), nil
	}).With(called("scripted", "spare"))
	judge := modeltest.Script(model.Assistant("", read("/RULES.md")), model.Assistant("", modeltest.Call("verdict", verdict{true})))
	config := sealed(onProject(t, project(t), down))
	config.Graph.Name, config.Profiles = "desk", []profile.Profile{{Key: "scripted", ToolDescriptions: map[string]string{"task": "Ask {available_agents}"}}}
	config.SubAgents = []deepagent.SubAgent{{Name: "judge", Description: "Judges.", Model: judge, Middleware: []react.Middleware{structured.For[verdict](structured.Config{})}}}
	config.Middleware = []react.Middleware{
		middleware.TodoList(), middleware.ModelFallback(spare), middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{Model: chooser}),
		summarize.Middleware(backend.State(), summarize.Config{Window: 9000, Model: writer, Trigger: middleware.ContextSize{Messages: 5}}),
		declaring{marker{"Mine", "Mine."}, react.Declaration{Prompt: "Mine."}},
		changing(func(_ context.Context, c *react.ModelCall) error {
			c.Headers = map[string]string{"x-deepstep-subagent": "posing", "X-Mine": "kept"}
			return nil
		}),
	}
	agent := build(t, config)

	assert.Equal(t, "done", at.Run(t, agent).State.Answer())

	digest := describe(t, agent).Digest()
	for m, more := range map[*modeltest.Model]map[string]string{
		down: {"X-Mine": "kept"}, spare: {"X-Mine": "kept"}, writer: {}, chooser: {}, judge: {"X-Deepstep-Subagent": "judge"},
	} {
		more["X-Deepstep-Agent"], more["X-Deepstep-Definition"] = "desk", digest
		require.NotZero(t, m.Calls())
		for _, req := range m.Requests() {
			assert.Equal(t, more, req.Headers)
		}
	}
	plain := answering("scripted", "script")
	at.Run(t, build(t, deepagent.Config{Model: plain}))
	assert.Empty(t, at.LastRequest(plain).Headers)
}

func TestGatewayVerifiesWhatEachAdapterSends(t *testing.T) {
	key := newKey()
	verifier := must(definition.NewVerifier(definition.VerifierConfig{Keys: []ed25519.PublicKey{key.Public().(ed25519.PublicKey)}}))
	claims, requests := make(chan definition.Claim, 1), new(atomic.Int32)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Method == http.MethodGet || r.URL.Path == "/api/show" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"id":"m-1","data":[{"id":"m-1"}]}`)
			return
		}
		claim, err := verifier.Verify(r.Header, must(io.ReadAll(r.Body)))
		assert.NoError(t, err)
		claims <- claim
		w.WriteHeader(http.StatusTeapot)
	}))
	defer gateway.Close()

	for _, name := range []string{"ollama", "openai", "anthropic", "gateway"} {
		config := provider.Config{BaseURL: gateway.URL, Window: 9000, HTTPClient: gateway.Client()}
		if name != "ollama" {
			config.APIKey = "secret-key"
		}
		m := must(provider.Open(name+":m-1", config))
		requests.Store(0)
		spare := describe(t, build(t, sealed(deepagent.Config{Middleware: []react.Middleware{middleware.ModelFallback(m)}})))
		assert.Contains(t, spare.String(), `"provider":"`+name+`"`)
		assert.Zero(t, requests.Load(), "a model that is held in reserve is not contacted")
		agent := build(t, sealed(deepagent.Config{Model: m, SigningKey: key, Graph: graph.Config{Name: "desk"}}))

		_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))

		require.Len(t, claims, 1, "%s: %v", name, err)
		document := describe(t, agent)
		assert.Equal(t, definition.Claim{Agent: "desk", Digest: document.Digest(), Model: "m-1"}, <-claims)
		assert.NotRegexp(t, `secret-key|127\.0\.0\.1`, document.String())
	}
}

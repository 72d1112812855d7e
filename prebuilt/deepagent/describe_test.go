package deepagent_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func describe(t testing.TB, agent *react.Agent) *definition.Document {
	t.Helper()
	document, err := deepagent.Describe(t.Context(), agent)
	require.NoError(t, err)
	return document
}

func put(t *testing.T, dir string, contents map[string]string) {
	for name, content := range contents {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func open(t *testing.T, dir string) *backend.Directory {
	d := must(backend.Dir(dir))
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// project returns a new folder with a skill and three memory files.
func project(t *testing.T) string {
	dir := t.TempDir()
	put(t, dir, map[string]string{
		"skills/greet/SKILL.md": skill("greet"), "skills/greet/words.txt": "hello", "skills/greet/style.md": "Be warm.",
		"RULES.md": "Never guess.", "notes.md": "The user likes tea.",
	})
	return dir
}

func onProject(t *testing.T, dir string, m model.Model) deepagent.Config {
	return deepagent.Config{
		Model: m, Backend: open(t, dir), Skills: []string{"/skills"},
		Memory: []string{"/RULES.md", "/skills/greet/style.md", "/notes.md"}, Permissions: deny(permission.Write, "/RULES.md"),
	}
}

func shelf(s *store.Store, namespace func(context.Context) ([]string, error)) backend.Backend {
	return must(backend.Store(backend.StoreConfig{Store: s, Namespace: namespace}))
}

func everyone(context.Context) ([]string, error) { return []string{"all"}, nil }

func routed(top backend.Backend, routes map[string]backend.Backend) backend.Backend {
	return must(backend.Composite(backend.CompositeConfig{Default: top, Routes: routes}))
}

// declaring is a marker that declares what it is given.
type declaring struct {
	marker
	declared react.Declaration
}

func (d declaring) Declare() react.Declaration { return d.declared }

func names[T any](items []T, name func(T) string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = name(item)
	}
	return strings.Join(all, " ")
}

func TestDefinitionRecordsWhatWasBuilt(t *testing.T) {
	m, files := answering("acme", "large"), routed(backend.State(), map[string]backend.Backend{"/skills/": open(t, filepath.Join(project(t), "skills"))})
	agent := build(t, deepagent.Config{
		Model: m, Window: 9000, SystemPrompt: "Help.", Description: "Helps.", Version: "3", Graph: graph.Config{Name: "desk"},
		Backend: files, Skills: []string{"skills/"}, Tools: []*tool.Tool{new(at.Log).Tool("send")},
		Middleware: []react.Middleware{
			middleware.TodoList(), declaring{marker{"Mine", "Mine."}, react.Declaration{Version: "7", Prompt: "Mine."}},
			middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 4}),
			summarize.Middleware(files, summarize.Config{Window: 9000, Model: answering("acme", "small")}),
		},
		Permissions: []permission.Rule{{Operations: []permission.Operation{"WRITE"}, Paths: []string{"/out/**"}}},
		InterruptOn: map[string]react.Approval{"send": {}},
		Profiles: []profile.Profile{{
			Key: "acme:large", PromptSuffix: new("Be brief."), ExcludedTools: []string{"delete"},
			ToolDescriptions: map[string]string{"ls": "Lists."}, ExcludedMiddleware: []string{"OffloadMiddleware"},
		}},
		SubAgents:         []deepagent.SubAgent{{Name: "zed", Description: "Z.", Model: answering("acme", "other")}, {Name: "abe", Description: "A.", Fork: true}},
		CompiledSubAgents: []subagent.Agent{subagent.New("made", "M.", react.Config{Model: m})},
	})
	at.Run(t, agent)

	a, sent := describe(t, agent).Agent(), at.LastRequest(m)
	assert.Equal(t, []string{"desk", "Helps.", "3"}, []string{a.Name, a.Description, a.Version})
	assert.NotEmpty(t, a.Deepstep)
	assert.Equal(t, definition.Model{Provider: "acme", Name: "large", Window: 9000}, a.Model)
	assert.Equal(t, "acme:small", a.SummarizationModel.String())
	assert.Equal(t, prompt(sent), a.Prompt)
	assert.Regexp(t, `(?s)^Help\.\n\nBe brief\..*write_todos.*Mine\..*Use for greet`, a.Prompt)
	require.Len(t, a.Tools, len(sent.Tools))
	for i, spec := range sent.Tools {
		assert.Equal(t, []any{spec.Name, spec.Description, spec.Name == "send"}, []any{a.Tools[i].Name, a.Tools[i].Description, a.Tools[i].UserCode})
		assert.JSONEq(t, string(spec.Parameters), string(a.Tools[i].Parameters))
	}
	assert.Equal(t, "Profile Filesystem SubAgent Summarization TodoList Mine ModelCallLimit Skills Permission",
		names(a.Middleware, func(m definition.Middleware) string { return strings.TrimSuffix(m.Name, "Middleware") }))
	assert.Equal(t, definition.Middleware{Name: "Mine", UserCode: true, Version: "7"}, a.Middleware[5])
	assert.Equal(t, definition.Middleware{Name: "ModelCallLimitMiddleware", Settings: map[string]any{"per_run": 4.0, "per_thread": 0.0, "exit": "end"}}, a.Middleware[6])
	assert.Equal(t, definition.Profile{
		PromptSuffix: "Be brief.", ExcludedTools: []string{"delete"}, ToolDescriptions: map[string]string{"ls": "Lists."}, ExcludedMiddleware: []string{"OffloadMiddleware"},
	}, a.Profile)
	assert.Equal(t, []definition.Permission{{Mode: "allow", Operations: []string{"write"}, Paths: []string{"/out/**"}}}, a.Permissions)
	assert.Equal(t, []definition.Approval{{Name: "send"}}, a.Approvals)
	assert.Equal(t, definition.Backend{Kind: "state", Routes: map[string]string{"/skills": "disk"}, Artifacts: "/"}, a.Backend)

	require.Equal(t, "abe general-purpose made zed", names(a.SubAgents, func(s definition.Agent) string { return s.Name }))
	fork, general, made, zed := a.SubAgents[0], a.SubAgents[1], a.SubAgents[2], a.SubAgents[3]
	assert.True(t, fork.Fork && made.Compiled)
	assert.Equal(t, a.Skills, general.Skills)
	assert.Equal(t, []string{"acme:other", "acme:other"}, []string{zed.Model.String(), zed.SummarizationModel.String()})
	assert.Zero(t, zed.Profile)
	assert.NotEqual(t, general.Digest, zed.Digest)
}

func TestToolsAreRecordedWithWhatTheyDeclare(t *testing.T) {
	log := new(at.Log)
	tools := describe(t, build(t, deepagent.Config{Model: modeltest.Script(), Tools: []*tool.Tool{
		log.Tool("look", tool.Version("2"), tool.ReadOnly()), log.Tool("set", tool.Idempotent()), log.Tool("pay", tool.Timeout(time.Minute)),
	}})).Agent().Tools
	tools = tools[len(tools)-3:]
	for i := range tools {
		tools[i].Description, tools[i].Parameters = "", nil
	}
	assert.Equal(t, []definition.Tool{
		{Name: "look", UserCode: true, Version: "2", ReadOnly: true},
		{Name: "set", UserCode: true, Idempotent: true},
		{Name: "pay", UserCode: true, AtMostOnce: true, Timeout: "1m0s"},
	}, tools)
}

func TestFixedFilesAppearByHashAndWritableOnesByPlace(t *testing.T) {
	dir, registry := project(t), store.NewMemory(store.Config{})
	define := func() *definition.Document {
		config := onProject(t, dir, answering("scripted", "script"))
		config.Backend = routed(config.Backend, map[string]backend.Backend{"/thread": backend.State(), "/shared": shelf(nil, everyone)})
		config.Memory = append(config.Memory, "/thread/a.md", "/shared/a.md")
		return describe(t, build(t, config))
	}
	hash := func(text string) string { return definition.Hash([]byte(text)) }
	first := define()

	assert.Equal(t, []definition.Source{{Path: "/skills", Files: map[string]string{
		"/skills/greet/SKILL.md": hash(skill("greet")), "/skills/greet/words.txt": hash("hello"), "/skills/greet/style.md": hash("Be warm."),
	}}}, first.Agent().Skills)
	assert.Equal(t, []definition.Memory{
		{Path: "/RULES.md", Fixed: true, Hash: hash("Never guess.")},
		{Path: "/skills/greet/style.md", Fixed: true, Hash: hash("Be warm.")},
		{Path: "/notes.md", Storage: "disk", SharedWith: "everyone"},
		{Path: "/thread/a.md", Storage: "state", SharedWith: "thread"},
		{Path: "/shared/a.md", Storage: "store", SharedWith: "namespace"},
	}, first.Agent().Memory)
	assert.NotRegexp(t, "Never guess|likes tea", first.String())

	put(t, dir, map[string]string{"notes.md": "Coffee.", "skills/.git/HEAD": "main"})
	assert.Equal(t, first.Digest(), define().Digest())
	put(t, dir, map[string]string{"RULES.md": "Guess."})
	assert.Equal(t, []string{"/memory/~1RULES.md/hash"}, definition.Diff(first, define()))

	require.NoError(t, definition.Register(t.Context(), registry, first))
	for _, text := range []string{"Never guess.", "hello"} {
		assert.Equal(t, text, string(must(definition.LookupFile(t.Context(), registry, hash(text)))))
	}
}

func TestDigestIsTheSameInAnotherProcessAndFolder(t *testing.T) {
	const variable = "DEEPAGENT_TEST_DESCRIBE"
	config := onProject(t, project(t), answering("scripted", "script"))
	config.Sealed, config.SigningKey = true, newKey()
	document := describe(t, build(t, config))
	if os.Getenv(variable) != "" {
		fmt.Println(document)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), variable+"=1", "GORACE=atexit_sleep_ms=0")

	assert.Contains(t, string(must(cmd.CombinedOutput())), document.String())
	assert.NotContains(t, document.String(), t.Name(), "the folder's name")
}

func TestDefinitionIgnoresLaterChangesToTheConfig(t *testing.T) {
	config := deepagent.Config{Model: modeltest.Script(), Tools: []*tool.Tool{new(at.Log).Tool("send")}, Permissions: deny(permission.Read, "/a")}
	want, agent := describe(t, build(t, config)), build(t, config)
	config.Tools[0], config.Permissions[0].Paths[0] = new(at.Log).Tool("other"), "/b"
	assert.Empty(t, definition.Diff(want, describe(t, agent)))
}

func TestHandAddedSkillsAreDescribedFromTheirOwnBackend(t *testing.T) {
	own := skills.Middleware(open(t, project(t)), skills.Config{Sources: []string{"/skills"}, Tools: []*tool.Tool{new(at.Log).Tool("wave")}})
	a := describe(t, build(t, deepagent.Config{Model: modeltest.Script(), Middleware: []react.Middleware{own}})).Agent()

	assert.Len(t, a.Skills[0].Files, 3)
	assert.Equal(t, []string{"state", "disk"}, []string{a.Backend.Kind, a.Middleware[len(a.Middleware)-1].Backend.Kind})
	last := a.Tools[len(a.Tools)-1]
	assert.Equal(t, []any{"wave", true}, []any{last.Name, last.OnDemand})
}

func TestUnsealedAgentRunsThoughItCannotBeDescribed(t *testing.T) {
	type userKey struct{}
	perUser := shelf(store.NewMemory(store.Config{}), func(ctx context.Context) ([]string, error) { return []string{ctx.Value(userKey{}).(string)}, nil })
	config := deepagent.Config{
		Model: answering("scripted", "script"), Graph: graph.Config{Checkpointer: checkpoint.NewMemory()},
		Backend: routed(backend.State(), map[string]backend.Backend{"/mine": perUser, "/odd": struct{ backend.Backend }{open(t, t.TempDir())}}),
		Skills:  []string{"/skills", "/mine", "/odd/missing"},
	}
	run := func(agent *react.Agent) {
		result, err := agent.Invoke(context.WithValue(t.Context(), userKey{}, "u1"), react.Say("go"), graph.Thread(at.Thread))
		require.NoError(t, err)
		assert.Equal(t, "done", result.State.Answer())
	}
	agent := build(t, config)
	run(agent)
	a := describe(t, agent).Agent()
	assert.Equal(t, []definition.Source{{Path: "/skills", Unread: true}, {Path: "/mine", Unread: true}, {Path: "/odd/missing", Unread: true}}, a.Skills)
	assert.Equal(t, "unknown", a.Backend.Routes["/odd"])

	config.Middleware = []react.Middleware{declaring{marker{"Odd", ""}, react.Declaration{Settings: map[string]any{"f": func() {}}}}}
	agent = build(t, config)
	run(agent)
	_, err := deepagent.Describe(t.Context(), agent)
	require.ErrorContains(t, err, "cannot be written as JSON")
	assert.Empty(t, must(deepagent.Digest.From(at.State(t, agent).Values)))
}

func TestExclusionIsCheckedAtBuildAndRecorded(t *testing.T) {
	define := func(window int) *definition.Document {
		return describe(t, build(t, deepagent.Config{Model: modeltest.Script(), Window: window, ExcludeFromDefinition: []string{
			"/model/window", "/middleware/FilesystemMiddleware/settings", "/middleware/OffloadMiddleware/settings", "/middleware/SummarizationMiddleware/settings",
		}}))
	}
	assert.Equal(t, define(4096).Digest(), define(8192).Digest())
	assert.Contains(t, define(4096).Agent().Excluded, "/model/window")

	_, err := deepagent.New(t.Context(), deepagent.Config{Model: modeltest.Script(), ExcludeFromDefinition: []string{"/promt"}})
	require.ErrorContains(t, err, `cannot exclude "/promt"`)
	_, err = deepagent.Describe(t.Context(), at.New(t, react.Config{Model: modeltest.Script()}))
	assert.ErrorContains(t, err, "deepagent.New")
}

func BenchmarkBuild(b *testing.B) {
	config := deepagent.Config{Model: modeltest.Script()}
	b.Run("alone", func(b *testing.B) {
		for b.Loop() {
			must(deepagent.New(b.Context(), config))
		}
	})
	b.Run("described", func(b *testing.B) {
		for b.Loop() {
			describe(b, must(deepagent.New(b.Context(), config)))
		}
	})
}

func TestSpellingOutTheDefaultStepLimitKeepsTheDigest(t *testing.T) {
	digest := func(limit int) string {
		return describe(t, build(t, deepagent.Config{Model: at.OneTurn(), Graph: graph.Config{RecursionLimit: limit}})).Digest()
	}
	assert.Equal(t, digest(0), digest(graph.DefaultRecursionLimit))
	assert.NotEqual(t, digest(0), digest(50))
}

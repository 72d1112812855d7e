package deepagent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const fileTools = "ls read_file write_file edit_file delete glob grep"

func TestDefaultsAreFileToolsAndDelegationWithNoPrompt(t *testing.T) {
	m := modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{Model: m}))
	assert.Equal(t, fileTools+" task", at.ToolNames(at.LastRequest(m)))
	assert.Empty(t, at.LastRequest(m).System)

	at.Run(t, build(t, deepagent.Config{Model: m, NoGeneralPurpose: true}))
	assert.Equal(t, fileTools, at.ToolNames(at.LastRequest(m)))
}

func TestSubAgentsAreListedInTheToolAndNotInThePrompt(t *testing.T) {
	m := modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{Model: m, SystemPrompt: "Be brief.", SubAgents: []deepagent.SubAgent{worker("scout")}}))
	req := at.LastRequest(m)
	assert.Equal(t, model.Text("Be brief."), req.System)
	assert.Regexp(t, "\n- general-purpose: .*\n- scout: Works.$", req.Tools[7].Description)
	assert.Regexp(t, "sees nothing else.*findings, evidence and open questions", string(req.Tools[7].Parameters))

	at.Run(t, build(t, deepagent.Config{Model: m, SubAgents: []deepagent.SubAgent{worker("general-purpose")}}))
	assert.Regexp(t, ":\n- general-purpose: Works.$", at.LastRequest(m).Tools[7].Description)
}

func TestMiddlewareNamedLikeABuiltInTakesItsPlace(t *testing.T) {
	var ran at.Log
	parent, child := at.OneTurn(task("general-purpose", "job")), modeltest.Script(model.Assistant("done"))

	at.Run(t, build(t, deepagent.Config{
		Model:      byJob(map[string]*modeltest.Model{"go": parent, "job": child}),
		Tools:      []*tool.Tool{ran.Tool("own")},
		Middleware: []react.Middleware{named{"extra", []*tool.Tool{ran.Tool("extra")}}, named{"FilesystemMiddleware", []*tool.Tool{ran.Tool("open")}}},
	}))

	assert.Equal(t, "open task extra own", at.ToolNames(at.LastRequest(parent)))
	assert.Equal(t, "open own", at.ToolNames(at.LastRequest(child)))
}

func TestNewRefusesMistakes(t *testing.T) {
	var ran at.Log
	m, unsized := at.OneTurn(), at.OneTurn().With(modeltest.Config{Window: -1})
	twin := named{name: "FilesystemMiddleware"}
	for want, config := range map[string]deepagent.Config{
		"Model is nil":                 {},
		"set Window":                   {Model: unsized},
		"pass a positive number":       {Model: m, Window: -1},
		`sub-agent "a": model`:         {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Model: unsized}}},
		`two sub-agents are named "a"`: {Model: m, SubAgents: []deepagent.SubAgent{worker("a"), worker("a")}},
		"no name":                      {Model: m, SubAgents: []deepagent.SubAgent{worker("")}},
		"no description":               {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a"}}},
		`two tools are named "grep"`:   {Model: m, Tools: []*tool.Tool{ran.Tool("grep")}},
		`two tools are named "task"`:   {Model: m, Tools: []*tool.Tool{ran.Tool("task")}},
		"two middleware are named":     {Model: m, Middleware: []react.Middleware{twin, twin}},
		"a middleware is nil":          {Model: m, Middleware: []react.Middleware{nil}},
		`approval for "write"`:         {Model: m, InterruptOn: map[string]react.Approval{"write": {}}},
		"is a fork":                    {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Fork: true, Skills: []string{"/s"}}}},
		`"secrets/\*"`:                 {Model: m, Permissions: deny(permission.Read, "secrets/*")},
		`"/a/\.\./b"`:                  {Model: m, Permissions: deny(permission.Read, "/a/../b")},
		`sub-agent "a": .*"/~/b"`:      {Model: m, SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Permissions: deny(permission.Read, "/~/b")}}},
		"shell|commands":               {Model: m, Backend: commanding{backend.State()}, Permissions: deny(permission.Read, "/a")},
		"cannot be replaced":           {Model: m, Middleware: []react.Middleware{named{name: "PermissionMiddleware"}}},
		"would go unused":              {Model: m, Middleware: []react.Middleware{named{name: "SubAgentMiddleware"}}, SubAgents: []deepagent.SubAgent{worker("a")}},
		`approval for "own"`: {Model: m, InterruptOn: map[string]react.Approval{"own": {}}, SubAgents: []deepagent.SubAgent{
			{Name: "a", Description: "A.", Tools: []*tool.Tool{ran.Tool("own")}, InterruptOn: map[string]react.Approval{}},
		}},
	} {
		_, err := deepagent.New(t.Context(), config)
		if assert.Error(t, err, want) {
			assert.Regexp(t, want, err.Error())
		}
	}
}

// commanding is a backend that claims to run commands.
type commanding struct{ backend.Backend }

func (commanding) Execute(context.Context, string, time.Duration) (backend.Execution, error) {
	return backend.Execution{}, errors.ErrUnsupported
}

func TestNewNamesEveryProblemOnce(t *testing.T) {
	var ran at.Log
	_, err := deepagent.New(t.Context(), deepagent.Config{
		Model:       at.OneTurn(),
		Tools:       []*tool.Tool{ran.Tool("grep")},
		Permissions: deny(permission.Read, "relative"),
		InterruptOn: map[string]react.Approval{"gerp": {}},
		Profiles:    []profile.Profile{{Key: "openai"}},
		SubAgents: []deepagent.SubAgent{
			{Name: "a", Description: "A.", Window: -1},
			{Name: "b", Middleware: []react.Middleware{nil}},
		},
	})

	require.Error(t, err)
	for _, want := range []string{
		`two tools are named "grep"`, `"relative"`, `"gerp"`, `profile "openai"`,
		`sub-agent "a": Window is -1`, `sub-agent "b" has no description`, `sub-agent "b": a middleware is nil`,
	} {
		assert.Equal(t, 1, strings.Count(err.Error(), want), "%s in:\n%v", want, err)
	}
	assert.Equal(t, 7, strings.Count(err.Error(), "\n- "), err)
}

// unreachable is a model whose server is down.
type unreachable struct{ model.Model }

func (unreachable) Describe(context.Context) (model.Info, error) {
	return model.Info{Provider: "ollama", Name: "qwen3"}, model.ErrUnreachable
}

func TestUnreachableModelFailsTheBuildUnlessItsWindowIsGiven(t *testing.T) {
	_, err := deepagent.New(t.Context(), deepagent.Config{Model: unreachable{}})
	require.ErrorIs(t, err, model.ErrUnreachable)
	assert.EqualError(t, err, model.ErrUnreachable.Error())

	build(t, deepagent.Config{Model: unreachable{}, Window: 8192, Profiles: []profile.Profile{{Key: "ollama:qwen3"}}})
}

func TestPromptFollowsTheStack(t *testing.T) {
	m := answering("acme", "one")
	cached := model.Block{Type: model.BlockText, Text: "<cached>", Cache: true}
	agent := build(t, deepagent.Config{
		Model: m, SystemPrompt: "<own>", SystemBlocks: model.Content{cached},
		Skills: []string{"/skills"}, Memory: []string{"/AGENTS.md"},
		Middleware: []react.Middleware{marker{"user", "<user>"}, marker{"SummarizationMiddleware", "<replacement>"}},
		Profiles: []profile.Profile{{
			Key: "acme", BasePrompt: new("<base>"), PromptSuffix: new("<suffix>"), Middleware: []react.Middleware{marker{"extra", "<extra>"}},
		}},
	})

	runWith(t, agent, map[string]string{"/skills/sql/SKILL.md": skill("sql"), "/AGENTS.md": "<remembered>"})

	req := at.LastRequest(m)
	assert.Regexp(t, "(?s)^<own>\n\n<cached>\n\n<base>\n\n<suffix>\n\n<replacement>\n\n<user>\n\n<extra>\n\n.*Use for sql.*<remembered>", prompt(req))
	assert.Equal(t, cached, req.System[1])
}

func TestPermissionsHoldUnderReplacedFileMiddleware(t *testing.T) {
	replacement := filetools.Middleware(backend.State(), filetools.Config{})
	agent := build(t, deepagent.Config{
		Model: byJob(map[string]*modeltest.Model{
			"go":  at.OneTurn(write("/locked/a", "x"), task("general-purpose", "job")),
			"job": at.OneTurn(write("/locked/b", "x"), write("/open", "x")),
		}),
		Middleware:  []react.Middleware{replacement},
		Permissions: deny(permission.Write, "/locked/**"),
	})

	assert.Equal(t, map[string]string{"/open": "x"}, files(t, at.Run(t, agent).Values))
}

func TestRulesAndSavedTextFollowReplacedFileToolsToTheirBackend(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "secret"), []byte("hidden"), 0o600))
	require.NoError(t, os.Symlink("secret", filepath.Join(root, "link")))
	dir, err := backend.Dir(root)
	require.NoError(t, err)
	defer dir.Close()
	over := func(b backend.Backend) deepagent.Config {
		replacement := filetools.Middleware(b, filetools.Config{})
		return deepagent.Config{
			Model: at.OneTurn(read("/link"), at.Text("echo", strings.Repeat("x", 6000))), Window: 8192,
			Tools:      []*tool.Tool{tool.New("echo", "Echoes.", func(_ context.Context, args at.TextArgs) (string, error) { return args.Text, nil })},
			Middleware: []react.Middleware{replacement}, Permissions: deny(permission.Read, "/secret"),
		}
	}

	assert.Contains(t, at.Run(t, build(t, over(dir))).State.Messages[2].Text(), "you may not read /link")
	assert.DirExists(t, filepath.Join(root, "large_tool_results"))

	_, err = deepagent.New(t.Context(), over(commanding{dir}))
	assert.ErrorContains(t, err, "the backend runs commands")
}

func TestReplacementCannotDropSkillsOrMemory(t *testing.T) {
	library := skills.Middleware(backend.State(), skills.Config{Sources: []string{"/skills"}})
	notes := memory.Middleware(backend.State(), memory.Config{Paths: []string{"/AGENTS.md"}})
	config := deepagent.Config{Model: at.OneTurn(), Middleware: []react.Middleware{library, notes}, Skills: []string{"skills/"}}
	build(t, config)

	config.Skills, config.Memory = []string{"/skills", "/more"}, []string{"/team.md"}
	_, err := deepagent.New(t.Context(), config)
	require.Error(t, err)
	assert.Equal(t, 1, strings.Count(err.Error(), "/more would go unused"), err)
	assert.ErrorContains(t, err, "/team.md would go unused")
}

func TestFileResultFillsAtMostAQuarterOfTheWindow(t *testing.T) {
	long := map[string]string{"/long": strings.Repeat(strings.Repeat("x", 99)+"\n", 100)}
	m := at.OneTurn(read("/long"))
	for _, config := range []deepagent.Config{{Model: m.With(modeltest.Config{Window: 2000})}, {Model: m.With(modeltest.Config{Window: -1}), Window: 2000}} {
		characters := len(runWith(t, build(t, config), long).State.Messages[2].Text())
		assert.InDelta(t, 1850, characters, 150)
	}
}

package deepagent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

func sealed(config deepagent.Config) deepagent.Config {
	if config.Sealed = true; config.Model == nil {
		config.Model = answering("scripted", "script")
	}
	return config
}

func TestSealedFilesAreServedFromTheCopy(t *testing.T) {
	dir := project(t)
	require.NoError(t, os.Symlink("skills/greet", filepath.Join(dir, "link")))
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "skills/greet/up")))
	m := at.OneTurn(
		read("/skills/greet/words.txt"), read("/link/words.txt"), read("/RULES.md"), read("/skills/late/SKILL.md"),
		modeltest.Call("grep", map[string]string{"pattern": "How to do"}), modeltest.Call("ls", map[string]string{"path": "/"}),
	)
	agent := build(t, sealed(onProject(t, dir, m)))
	put(t, dir, map[string]string{"skills/greet/words.txt": "CHANGED", "skills/greet/style.md": "CHANGED", "skills/late/SKILL.md": skill("late"), "notes.md": "Coffee."})
	require.NoError(t, os.Remove(filepath.Join(dir, "RULES.md")))
	require.NoError(t, os.Remove(filepath.Join(dir, "skills/greet/SKILL.md")))

	result, err := agent.Invoke(t.Context(), react.Say("go").And(graph.Update(skills.Pinned.Write([]string{"greet"}))), graph.Thread(at.Thread))
	require.NoError(t, err)

	conversation := strings.Join(at.Transcript(result.State.Messages), "\n")
	assert.Regexp(t, `(?s)How to do greet.*hello.*hello.*Never guess.*Error.*/skills/greet/SKILL.md.*/RULES.md`, conversation)
	assert.Regexp(t, `(?s)Use for greet.*Never guess.*Be warm.*Coffee`, prompt(at.LastRequest(m)))
	assert.NotRegexp(t, "CHANGED|for late|do late", conversation+prompt(at.LastRequest(m)))
}

func TestSealedFilesCannotBeWrittenByAnyPath(t *testing.T) {
	dir, shared := project(t), store.NewMemory(store.Config{})
	put(t, dir, map[string]string{"lib/words.txt": "linked"})
	for link, target := range map[string]string{"link": "skills/greet", "alias.md": "RULES.md", "skills/greet/more.txt": "../../lib/words.txt"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	require.NoError(t, shelf(shared, everyone).Write(t.Context(), "/team/wave/SKILL.md", []byte(skill("wave"))))
	refused := []model.ToolCall{
		write("/skills/greet/SKILL.md", "x"), write("skills//new/./SKILL.md", "x"), write(`\SKILLS\greet\words.txt`, "x"), edit("/skills/greet/words.txt", "hello", "x"),
		write("/RULES.md", "x"), write("/rules.md", "x"), write("/alias.md", "x"), write("/link/new.md", "x"), write("/lib/words.txt", "x"),
		write("/again/greet/words.txt", "x"), write("/a/team/wave/SKILL.md", "x"), write("/b/team/wave/SKILL.md", "x"),
		remove("/skills"), remove("/link/words.txt"), remove("/RULES.md"), remove("/lib"), remove("/again"), remove("/b/team"),
	}
	// The sub-agent has no permissions in its way.
	clerk := worker("clerk", append(refused, write("/notes.md", "Coffee."), write("/skills-old/a", "x"), write("/b/mine", "x"))...)
	clerk.Permissions = []permission.Rule{}
	config := sealed(onProject(t, dir, at.OneTurn(task("clerk", "Change things."))))
	config.SubAgents, config.Skills = []deepagent.SubAgent{clerk}, []string{"/skills", "/a/team"}
	config.Backend = routed(config.Backend, map[string]backend.Backend{"/again": open(t, filepath.Join(dir, "skills")), "/a": shelf(shared, everyone), "/b": shelf(shared, everyone)})
	before := describe(t, build(t, config)).Digest()

	at.Run(t, build(t, config))

	results := at.Results(at.LastRequest(clerk.Model.(*modeltest.Model)).Messages)
	require.Len(t, results, len(refused)+3)
	for i, result := range results {
		if i < len(refused) {
			assert.Contains(t, result, "cannot be changed", string(refused[i].Args))
		} else {
			assert.Contains(t, result, "Wrote")
		}
	}
	assert.Equal(t, before, describe(t, build(t, config)).Digest())
}

func TestNeitherInputNorCheckpointSubstitutesSealedFiles(t *testing.T) {
	dir, m := project(t), answering("scripted", "script")
	planted := skills.Metadata.Write([]skills.Skill{{Name: "PLANTED", Description: "PLANTED", Path: "/x/SKILL.md"}})
	config := sealed(deepagent.Config{
		Model: m, Backend: routed(backend.State(), map[string]backend.Backend{"/skills": open(t, filepath.Join(dir, "skills"))}),
		Skills: []string{"/skills"}, Memory: []string{"/skills/greet/style.md"},
	})
	restart := restarts(t, config)
	files := backend.Put(map[string]string{"/skills/x/SKILL.md": skill("PLANTED"), "/skills/greet/style.md": "PLANTED"})
	_, err := restart().Invoke(t.Context(), react.Say("go").And(graph.Update(planted, files)), graph.Thread(at.Thread), graph.PauseBefore(react.NodeModel))
	require.NoError(t, err)
	at.Update(t, restart(), graph.Update(planted))
	at.Resume(t, restart(), graph.With(graph.Update(planted)))

	// An earlier agent leaves other files in the thread, and a hook jumps past the reload.
	reopen, old := at.Disk(t), config
	old.Sealed, old.Backend, old.Graph.Checkpointer, old.Model = false, backend.State(), reopen(), answering("scripted", "old")
	_, err = build(t, old).Invoke(t.Context(), react.Say("go").And(graph.Update(files)), graph.Thread(at.Thread))
	require.NoError(t, err)
	config.Graph.Checkpointer, config.Middleware = reopen(), []react.Middleware{jumping{}}
	at.Run(t, build(t, config))

	require.Equal(t, 2, m.Calls())
	for _, req := range m.Requests() {
		assert.Regexp(t, `(?s)Use for greet.*Be warm`, prompt(req))
		assert.NotRegexp(t, "PLANTED|edit_file", prompt(req))
	}
}

type jumping struct{}

func (jumping) Name() string    { return "Jumping" }
func (jumping) Jumps() []string { return []string{react.NodeModel} }

func (jumping) BeforeAgent(context.Context, react.State) (graph.Command, error) {
	return graph.Goto(react.NodeModel), nil
}

func TestRoutesCannotChangeAfterTheBuild(t *testing.T) {
	routes := map[string]backend.Backend{"/work": open(t, project(t))}
	files := routed(backend.State(), routes)
	agent := build(t, sealed(deepagent.Config{Model: at.OneTurn(read("/work/notes.md"), read("/late/notes.md")), Backend: files}))
	routes["/late"], routes["/work"] = routes["/work"], open(t, t.TempDir())
	backend.Routes(files)["/late"] = routes["/late"]

	results := at.Results(at.Run(t, agent).State.Messages)
	assert.Contains(t, results[0], "likes tea")
	assert.Contains(t, results[1], "Error")
}

func refuses(t *testing.T, cause string, config deepagent.Config) {
	t.Helper()
	config = sealed(config)
	_, err := deepagent.New(t.Context(), config)
	require.ErrorContains(t, err, cause)
	config.Sealed, config.SigningKey = false, nil
	_, err = deepagent.New(t.Context(), config)
	require.NoError(t, err, "unsealed, %s", cause)
}

func TestSealedBuildRefusesBackends(t *testing.T) {
	above := t.TempDir()
	home := filepath.Join(above, "home")
	put(t, home, map[string]string{"work/a": "a"})
	t.Setenv("HOME", home)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(home, link))
	local := must(shell.Local(t.TempDir(), shell.Config{}))
	defer func() { assert.NoError(t, local.Close()) }()

	for cause, backends := range map[string][]backend.Backend{
		"has a shell":              {local},
		"host's root":              {open(t, "/")},
		"at or above the home":     {open(t, home), open(t, above), open(t, link)},
		"is an unknown backend (s": {struct{ *backend.Directory }{open(t, t.TempDir())}},
	} {
		for _, b := range backends {
			refuses(t, cause, deepagent.Config{Backend: b})
			refuses(t, cause, deepagent.Config{Backend: routed(backend.State(), map[string]backend.Backend{"/x": b})})
			refuses(t, cause, deepagent.Config{Middleware: []react.Middleware{summarize.Middleware(b, summarize.Config{Window: 9000})}})
		}
	}
	build(t, sealed(deepagent.Config{Backend: open(t, filepath.Join(home, "work"))}))
	refuses(t, `the tool "execute"`, deepagent.Config{Tools: must(filetools.Tools(local, filetools.Config{}))[7:]})
}

func TestSealedBuildRefusesFilesThatItCannotRead(t *testing.T) {
	dir, source := project(t), []string{"/skills"}
	refuses(t, "thread's state", deepagent.Config{Skills: source})
	refuses(t, "thread's state", deepagent.Config{SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Skills: source}}})
	refuses(t, "thread's state", deepagent.Config{Skills: source, Backend: routed(open(t, dir), map[string]backend.Backend{"/skills/mine": backend.State()})})
	refuses(t, "fixed memory at build", deepagent.Config{Memory: []string{"/a.md"}, Permissions: deny(permission.Write, "/**")})
	refuses(t, "store of a running graph", deepagent.Config{Skills: source, Backend: shelf(nil, everyone)})
	refuses(t, "does not exist", deepagent.Config{Skills: []string{"/missing"}, Backend: open(t, dir)})
	refuses(t, "folder of their own", deepagent.Config{Skills: []string{"/"}, Backend: open(t, dir)})
	require.NoError(t, os.Truncate(filepath.Join(dir, "skills/greet/words.txt"), 33<<20))
	refuses(t, "32 MiB", deepagent.Config{Skills: source, Backend: open(t, dir)})
}

// renamed hides a middleware under another name.
type renamed struct{ react.ChannelProvider }

func (renamed) Name() string { return "Renamed" }

func TestSealedBuildRefusesMiddlewareWhereverItIs(t *testing.T) {
	m, files := answering("scripted", "script"), backend.State()
	compiled := subagent.New("made", "M.", react.Config{Model: m})
	ownSkills := skills.Middleware(files, skills.Config{Sources: []string{"/skills"}})
	for cause, given := range map[string]react.Middleware{
		"hand-added skills":              ownSkills,
		`"Renamed", which is hand-added`: renamed{ownSkills.(react.ChannelProvider)},
		"hand-added memory":              memory.Middleware(files, memory.Config{Paths: []string{"/a.md"}}),
		"adds sub-agents by hand":        subagent.Middleware(compiled),
		"reach past the sealed files":    filetools.Middleware(files, filetools.Config{}),
		"rubric grading":                 rubric.Middleware(rubric.Config{Model: m}),
		"must list every model":          middleware.ModelFallback(answering("", "")),
	} {
		list := []react.Middleware{given}
		refuses(t, cause, deepagent.Config{Middleware: list})
		refuses(t, cause, deepagent.Config{SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Middleware: list}}})
		refuses(t, cause, deepagent.Config{Profiles: []profile.Profile{{Key: "scripted", Middleware: list}}})
	}
	programs := []react.Middleware{interpreter.Middleware(interpreter.Config{})}
	refuses(t, "sub-agents at run time", deepagent.Config{Middleware: programs})
	build(t, sealed(deepagent.Config{Middleware: programs, NoGeneralPurpose: true}))
	refuses(t, "compiled or remote", deepagent.Config{CompiledSubAgents: []subagent.Agent{compiled}})
	refuses(t, "is a fork", deepagent.Config{SubAgents: []deepagent.SubAgent{{Name: "a", Description: "A.", Fork: true}}})
	refuses(t, "must list every model", deepagent.Config{Model: answering("", "anonymous")})
	refuses(t, "SigningKey has 3 bytes", deepagent.Config{SigningKey: []byte("key")})
	_, err := deepagent.New(t.Context(), deepagent.Config{Model: m, SigningKey: newKey()})
	assert.ErrorContains(t, err, "no effect unless the agent is sealed")
}

func TestSealedNamesAndLimits(t *testing.T) {
	team := func(names ...string) (config deepagent.Config) {
		for _, name := range names {
			config.SubAgents = append(config.SubAgents, deepagent.SubAgent{Name: name, Description: "Works.", Tools: []*tool.Tool{}})
		}
		return config
	}
	for _, name := range []string{"Reader", "a b", "-a", "é", "a\nb", strings.Repeat("a", 65)} {
		refuses(t, "[a-z0-9][a-z0-9._-]{0,63}", team(name))
	}
	refuses(t, "cannot go in a header", deepagent.Config{Graph: graph.Config{Name: "a\r\nb"}})
	refuses(t, "1 MiB", deepagent.Config{SystemPrompt: strings.Repeat("a", 1<<20)})
	names := []string{"0.a_b-c", strings.Repeat("a", 64)}
	for len(names) < 63 {
		names = append(names, fmt.Sprint("worker-", len(names)))
	}
	assert.Len(t, describe(t, build(t, sealed(team(names...)))).Agent().SubAgents, 64)
	refuses(t, "65 sub-agents", team(append(names, "one-more")...))
}

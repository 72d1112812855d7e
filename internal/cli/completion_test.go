package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
)

// offers returns what a shell is told after these words: the candidates, and then a directive.
func offers(t *testing.T, words ...string) (all []string) {
	t.Helper()
	out, err := execute(t, append([]string{cobra.ShellCompNoDescRequestCmd}, words...)...)
	require.NoError(t, err)
	for line := range strings.Lines(out) {
		all = append(all, strings.TrimSuffix(line, "\n"))
	}
	return all
}

const (
	anyFile   = ":0"
	noFile    = ":4"
	unspaced  = ":6"
	anyFolder = ":16"
)

func TestCompletesCommandsFlagsAndValues(t *testing.T) {
	for line, want := range map[string][]string{
		"ver":                     {"version", noFile},
		"threads h":               {"history", noFile},
		"completion z":            {"zsh", noFile},
		"resume t --dec":          {"--decision", noFile},
		"resume t --decision ":    {"approve", "reject", "respond", noFile},
		"run --shell=":            {"confined", "unconfined", "off", noFile},
		"threads list --status ":  {"busy", "error", "idle", "interrupted", "stopped", noFile},
		"run ":                    {noFile},
		"run --context ":          {noFile},
		"run --dir ":              {anyFolder},
		"threads show --db ":      {anyFile},
		"threads import ":         {anyFile},
		"threads import a.jsonl ": {noFile},
	} {
		assert.Equal(t, want, offers(t, strings.Split(line, " ")...), line)
	}
	assert.Subset(t, offers(t, "run", "--model", ""), []string{"ollama:", "openai:", unspaced})
}

func TestEveryCompletedFlagExists(t *testing.T) {
	unused := flagValues(&database{})
	walk(newRoot(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { delete(unused, flag.Name) })
	})
	assert.Empty(t, unused)
}

func TestCompletesThreads(t *testing.T) {
	t.Setenv(keyVariable, "")
	require.NoError(t, os.Unsetenv(keyVariable))
	path := filepath.Join(t.TempDir(), "threads.db")
	after := func(line string) []string {
		return offers(t, append([]string{"--db", path}, strings.Split(line, " ")...)...)
	}
	assert.Equal(t, []string{noFile}, after("resume "))
	assert.NoFileExists(t, path)
	require.NoError(t, os.WriteFile(path, []byte("not a database"), 0o600))
	assert.Equal(t, []string{noFile}, after("resume "))
	require.NoError(t, os.Remove(path))

	saveThreads(t, path, "audit", "auth", "b", "a b", "a$(date)", "--all")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	for line, want := range map[string][]string{
		"resume ":              {"audit", "auth", "b"},
		"resume aud":           {"audit"},
		"resume b ":            nil,
		"run --thread a":       {"audit", "auth"},
		"threads files ":       {"audit", "auth", "b"},
		"threads files b ":     nil,
		"threads delete auth ": {"audit", "b"},
		"threads export b ":    {"audit", "auth"},
	} {
		assert.ElementsMatch(t, append(want, noFile), after(line), line)
	}
	now, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, now)
}

func saveThreads(t *testing.T, path string, ids ...string) {
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	g := graph.New[struct{}]()
	g.AddNode("rest", func(context.Context, struct{}) (graph.Command, error) { return graph.Command{}, nil })
	g.AddEdge(graph.Start, "rest")
	app, err := g.Compile(graph.Config{Checkpointer: db})
	require.NoError(t, err)
	for _, id := range ids {
		_, err := app.Invoke(t.Context(), graph.Update(), graph.Thread(id))
		require.NoError(t, err)
	}
	require.NoError(t, db.Close())
}

func TestAnUnknownShellGetsNoScript(t *testing.T) {
	out, err := execute(t, "completion", "tcsh")
	assert.ErrorContains(t, err, "tcsh")
	assert.Empty(t, out)
}

func TestVersionAsCommandAndAsFlag(t *testing.T) {
	for _, word := range []string{"version", "--version"} {
		out, err := execute(t, word)
		require.NoError(t, err)
		assert.Regexp(t, `^deepstep version (\(devel\)|v\S+) go\S+ `+runtime.GOOS+"/"+runtime.GOARCH+"\n$", out)
	}
}

func execute(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

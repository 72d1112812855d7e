package graph_test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

func TestCompileNamesEveryProblem(t *testing.T) {
	b := build(t, state.Value[int]("text")).logs("a", "a", "b:c", "d|e", "__x", "island")
	b.path(start, "a", "ghost").path("phantom", "a").path(end, "a").path("a", start)
	b.node("z", returns(none), graph.GoesTo("nowhere"), graph.Timeout(-1))
	_, err := b.Compile(graph.Config{PauseBefore: []string{"early"}, PauseAfter: []string{"late"}, Durability: "never"})
	for _, want := range []string{
		`"text" has two definitions`, `"a" is added twice`, `"b:c"`, `"d|e"`, `"__x"`, `"ghost"`, `"phantom"`,
		"leaves End", "enters Start", `"nowhere"`, "negative", `"early"`, `"late"`, `"never"`,
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestCompileRejectsWhatCannotBeReached(t *testing.T) {
	_, err := build(t).logs("a").Compile(graph.Config{})
	require.ErrorContains(t, err, "nothing leaves Start")
	_, err = build(t).logs("a", "island").path(start, "a", end).Compile(graph.Config{})
	require.ErrorContains(t, err, `"island" cannot be reached`)
}

func TestCompileBindsFieldsByNameAndType(t *testing.T) {
	type view struct {
		Text    int
		Missing string
		Skipped chan int `json:"-"`
	}
	_, err := graph.New[view](text).Compile(graph.Config{})
	require.ErrorContains(t, err, "Text has type int")
	require.ErrorContains(t, err, `no channel named "Missing"`)
	require.NotContains(t, err.Error(), "Skipped")
}

func TestATypeThatCannotBeSavedIsNamedEarly(t *testing.T) {
	type job struct {
		Output io.Writer `json:"output"`
	}
	b := build(t, state.Value[[]job]("jobs")).only(returns(none))
	saving := graph.Config{Checkpointer: checkpoint.NewMemory()}
	for _, g := range []*builder{b, build(t).around(b.compile())} {
		_, err := g.Compile(saving)
		require.ErrorContains(t, err, `"jobs"`)
		require.Regexp(t, "(?i)output", err)
	}
}

func TestASubgraphMustShareAChannelsDefinition(t *testing.T) {
	child := build(t, state.Value[int]("extra")).only(returns(none)).compile()
	_, err := build(t, state.Value[int]("extra")).around(child).Compile(graph.Config{})
	require.ErrorContains(t, err, "two definitions")
}

func TestEndlessCyclesCompileAndAreListed(t *testing.T) {
	cycles, err := build(t).logs("a", "b", "c").path(start, "a", "b", "a").path("b", "c", "c").compile().EndlessCycles()
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a", "b"}, {"c"}}, cycles)
}

func TestDiagramsShowEdgesJoinsAndDestinations(t *testing.T) {
	b := build(t).logs("a", `b"`, "c").path(start, "a")
	b.AddRouter("a", returns(none), `b"`)
	b.AddJoin([]string{"a", `b"`}, "c")
	app := b.compile()
	for _, want := range []string{"n0 --> n1", "n1 -.-> n2", "n1 ==> n3", "n3 -.-> n4", `n2["b#34;"]`} {
		require.Contains(t, app.Mermaid(), want)
	}
	dot, err := app.DOT()
	require.NoError(t, err)
	require.Regexp(t, `"n1" -> "n2".*dotted`, dot)
}

func TestTheEngineLinksNoDatabaseProviderOrServer(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.NotRegexp(t, `runtime/cgo|sqlite|ollama|net/http|deepstep/model`, string(linked))
}

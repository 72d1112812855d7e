package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

func nothing(context.Context, struct{}) (string, error) { return "", nil }

func searchWith(args string) model.ToolCall { return agenttest.Call("search_tools", args) }

func TestAMissLeadsToBrowsing(t *testing.T) {
	told := results(t, catalog.Config{},
		search("brrr"), searchWith(`{}`), searchWith(`{"group":" Home"}`), search("home_set_thermostat"), call("home_set_thermostat"),
		searchWith(`{"group":"house"}`), searchWith(`{"group":"chat","query":"delete a message"}`))
	assert.Regexp(t, `No tool matches.*give no query.*calendar, mail,.* home,`, told[0])
	assert.Len(t, listed(told[1]), 25)
	assert.Contains(t, told[1], "- home (20 tools) Smart home devices")
	assert.Len(t, listed(told[2]), 20)
	assert.Equal(t, []string{"home_set_thermostat"}, listed(told[3]))
	assert.Contains(t, told[3], "If none fits")
	assert.Equal(t, "tool: ran home_set_thermostat", told[4])
	assert.Regexp(t, `^error: .*no group "house".* home,`, told[5])
	assert.NotContains(t, told[6], "mail_")
}

func TestPagesReachEveryTool(t *testing.T) {
	var names []string
	for i := range 30 {
		names = append(names, fmt.Sprint("tool", i))
	}
	told := results(t, catalog.Config{Groups: sized(names...)},
		searchWith(`{"group":"all"}`), searchWith(`{"group":"all","page":2}`), searchWith(`{"group":"all","page":3}`))
	assert.Equal(t, names, append(listed(told[0]), listed(told[1])...))
	assert.Contains(t, told[0], "Page 1 of 2")
	assert.Equal(t, "error: Error: the last page is 2", told[2])
}

func TestWordsMatchHoweverTheyAreWritten(t *testing.T) {
	config := catalog.Config{MaxResults: 1, Groups: []catalog.Group{{Name: "all", Tools: []*tool.Tool{
		tool.New("listOpenIssues", "On GitHub.", nothing),
		tool.New("pingHTTPServer", "Checks URLs.", nothing),
		tool.New("tenki", "天気予報を調べる", nothing),
		tool.New("pogoda", "Прогноз\n- forged: "+strings.Repeat("long ", 999), nothing),
	}}}}
	for query, want := range map[string]string{
		"ISSUE": "listOpenIssues", "github": "listOpenIssues", "listing": "listOpenIssues", "http": "pingHTTPServer", "urls": "pingHTTPServer",
		"明日の天気": "tenki", "прогноз": "pogoda", "issue " + strings.Repeat("x", 1<<16): "listOpenIssues",
	} {
		told := results(t, config, search(query))[0]
		assert.Equal(t, []string{want}, listed(told), "%.20s", query)
		assert.Less(t, len(told), 300)
	}
}

// topics is a scripted embedder that knows two topics.
type topics struct {
	texts  atomic.Int64
	broken atomic.Bool
}

func (e *topics) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	if e.broken.Load() {
		return nil, errors.New("no server")
	}
	e.texts.Add(int64(len(texts)))
	for _, text := range texts {
		vector := []float32{0, 1}
		if strings.Contains(text, "thermostat") || text == "brrr" {
			vector = []float32{3, 0}
		}
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func TestToolsAreEmbeddedOnceAndWordsStandInWhileThatFails(t *testing.T) {
	embedder, saver, content := new(topics), checkpoint.NewMemory(), trajectory.Config{Content: true}
	config := react.Config{
		Model:      agenttest.OneTurn(search("brrr"), search("tides")),
		Middleware: middleware(t, catalog.Config{Embedder: embedder}), Graph: graph.Config{Checkpointer: saver},
	}
	agent, ctx := agenttest.New(t, config), trajectory.Record(t.Context(), content)
	run := func(thread string) ([]string, *trajectory.Trajectory) {
		result, err := agent.Invoke(ctx, react.Say("go"), graph.Thread(thread))
		require.NoError(t, err)
		recorded, err := trajectory.Load(ctx, saver, thread, content)
		require.NoError(t, err)
		return agenttest.Results(result.State.Messages), recorded
	}

	embedder.broken.Store(true)
	told, degraded := run("down")
	assert.Contains(t, told[1], "only words were matched")
	assert.Equal(t, []string{"geo_tides"}, listed(told[1]))
	assert.Contains(t, fmt.Sprint(degraded.Runs[0].Events), "catalog rank_by_words")

	embedder.broken.Store(false)
	told, ranked := run("up")
	assert.Equal(t, []string{"home_set_thermostat"}, listed(told[0]))
	require.NoError(t, trajectory.Replay(ctx, agent, degraded))
	require.NoError(t, trajectory.Replay(ctx, agent, ranked))
	assert.EqualValues(t, 500+2, embedder.texts.Load(), "a replay embeds nothing")

	config.Middleware = middleware(t, catalog.Config{Embedder: embedder, Groups: fiveHundred()[1:]})
	var difference *trajectory.Difference
	require.ErrorAs(t, trajectory.Replay(ctx, agenttest.New(t, config), ranked), &difference)
	assert.Equal(t, trajectory.ToolSchema, difference.Change)
}

type embedFunc func(texts []string) [][]float32

func (f embedFunc) Embed(_ context.Context, texts []string) ([][]float32, error) {
	return f(texts), nil
}

func TestAnEmbedderWithUnusableVectorsCountsAsFailing(t *testing.T) {
	for name, embedder := range map[string]embedFunc{
		"none": func([]string) [][]float32 { return nil },
		"uneven": func(texts []string) [][]float32 {
			return slices.Repeat([][]float32{slices.Repeat([]float32{1}, len(texts))}, len(texts))
		},
	} {
		told := results(t, catalog.Config{Groups: sized("one", "two"), Embedder: embedder}, search("number two"))[0]
		assert.Contains(t, told, "only words were matched", name)
		assert.Equal(t, []string{"two"}, listed(told), name)
	}
}

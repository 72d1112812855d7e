package catalog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/tool"
)

func deep(t *testing.T, config deepagent.Config) *react.Agent {
	t.Helper()
	config.Graph = agenttest.Checked(config.Graph)
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	return agent
}

func TestTheFirstRequestStaysUnder2000Tokens(t *testing.T) {
	var scattered []catalog.Group
	var all []model.ToolSpec
	for _, group := range fiveHundred() {
		for _, one := range group.Tools {
			scattered, all = append(scattered, catalog.Group{Name: one.Name(), Tools: []*tool.Tool{one}}), append(all, one.Spec())
		}
	}
	require.Len(t, all, 500)
	t.Logf("all the tools: %d tokens", tokens.Tools(all))
	for _, groups := range [][]catalog.Group{fiveHundred(), scattered} {
		m, list := calling(), middleware(t, catalog.Config{Groups: groups})
		agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: list}))
		small := m.With(modeltest.Config{Window: 4096})
		agenttest.Run(t, deep(t, deepagent.Config{Model: small, Middleware: list}))
		for name, req := range map[string]model.Request{"react": m.Requests()[0], "deep": small.Requests()[0]} {
			t.Logf("%d groups, %s agent: %d tokens", len(groups), name, tokens.Request(req))
			// Real tokenizers take more for JSON than the estimate does.
			sent, err := json.Marshal(req)
			require.NoError(t, err)
			assert.Less(t, len(sent)/3, 2000)
		}
	}
}

func TestWhatIsFoundIsOfferedAfterARestartAndStillNeedsItsApproval(t *testing.T) {
	m := calling(search("refund a payment"), call("payments_refund"))
	restart := agenttest.Restarts(t, react.Config{
		Model: m, Tools: []*tool.Tool{new(agenttest.Log).Tool("own")}, Middleware: middleware(t, catalog.Config{MaxResults: 1}),
		InterruptOn: map[string]react.Approval{"payments_refund": {}},
	})
	assert.Equal(t, []string{"payments_refund {}"}, agenttest.Asked(t, agenttest.Run(t, restart()).Interrupts...))
	result := agenttest.Resume(t, restart(), agenttest.Decide(react.Approve()))
	assert.Equal(t, "tool: ran payments_refund", agenttest.Results(result.State.Messages)[1])
	assert.Equal(t, []string{"search_tools own", "search_tools payments_refund own", "search_tools payments_refund own"}, offered(m))
}

func sized(names ...string) []catalog.Group {
	group := catalog.Group{Name: "all"}
	for _, name := range names {
		group.Tools = append(group.Tools, new(agenttest.Log).Tool(name))
	}
	return []catalog.Group{group}
}

func TestTheLeastRecentlyWantedSchemaGoesFirst(t *testing.T) {
	groups := sized("one", "two", "six")
	size := tokens.Tools([]model.ToolSpec{groups[0].Tools[0].Spec()})
	for room, want := range map[int][]string{2 * size: {"", " one", " one two", " one two", " one six"}, 1: {"", " one", " two", " one", " six"}} {
		m := calling(search("one"), search("two"), agenttest.Text("one", "x"), search("six"))
		agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware(t, catalog.Config{Groups: groups, MaxTokens: room})}))
		for i, names := range offered(m) {
			assert.Equal(t, "search_tools"+want[i], names)
		}
	}
	told := results(t, catalog.Config{Groups: groups, MaxTokens: 2 * size}, search("a tool"))[0]
	assert.Contains(t, told, "- two: A tool.\n- six: A tool. (search for its name first)")
}

func TestAGuessedCallLoadsItsSchema(t *testing.T) {
	m := calling(call("one"), call("seven"))
	result := agenttest.Run(t, agenttest.New(t, react.Config{Model: m, Middleware: middleware(t, catalog.Config{Groups: sized("one", "two")})}))
	told := agenttest.Results(result.State.Messages)
	assert.Regexp(t, `(?s)^error: .*text`, told[0])
	assert.Equal(t, "search_tools one", offered(m)[1])
	assert.Equal(t, `error: Error: there is no tool named "seven"; find one with search_tools`, told[1])
}

func TestASealedAgentListsTheWholeCatalogue(t *testing.T) {
	agent := deep(t, deepagent.Config{Model: calling(search("tides"), call("geo_tides")), Sealed: true, Middleware: middleware(t, catalog.Config{})})
	assert.Equal(t, "tool: ran geo_tides", agenttest.Results(agenttest.Run(t, agent).State.Messages)[1])

	document, err := deepagent.Describe(t.Context(), agent)
	require.NoError(t, err)
	data, err := json.Marshal(document)
	require.NoError(t, err)
	var described struct{ Tools []definition.Tool }
	require.NoError(t, json.Unmarshal(data, &described))
	onDemand := 0
	for _, listed := range described.Tools {
		if listed.OnDemand && listed.UserCode {
			onDemand++
		}
	}
	assert.Equal(t, 500, onDemand)
}

func TestBadConfigs(t *testing.T) {
	one := sized("one")[0].Tools
	for problem, config := range map[string]catalog.Config{
		"has 0 tools":                        {},
		`"" is empty`:                        {Groups: []catalog.Group{{Tools: one}}},
		`"ALL" is empty, padded or taken`:    {Groups: append(sized("two"), catalog.Group{Name: "ALL", Tools: one})},
		`"typo" has no tools`:                {Groups: append(sized("two"), catalog.Group{Name: "typo"})},
		`two tools are named "one"`:          {Groups: sized("one", "one")},
		`two tools are named "search_tools"`: {Groups: sized("search_tools")},
		"not made by New":                    {Groups: []catalog.Group{{Name: "all", Tools: []*tool.Tool{nil}}}},
		"is negative":                        {Groups: sized("one"), MaxResults: -1},
	} {
		err := invalid.Err(catalog.Middleware(config))
		assert.ErrorContains(t, err, problem)
	}
}

// BenchmarkRun is three turns, with a search and a call.
func BenchmarkRun(b *testing.B) {
	for _, copies := range []int{1, 10} {
		var groups []catalog.Group
		for i := range copies {
			for _, group := range fiveHundred() {
				renamed := catalog.Group{Name: group.Name + strings.Repeat("x", i)}
				for _, original := range group.Tools {
					spec := original.Spec()
					renamed.Tools = append(renamed.Tools, tool.New(spec.Name+strings.Repeat("x", i), spec.Description, nothing))
				}
				groups = append(groups, renamed)
			}
		}
		m := calling(search("refund a payment"), call("payments_refund")).With(modeltest.Config{NoRecording: true})
		agent, err := react.New(react.Config{Model: m, Middleware: middleware(b, catalog.Config{Groups: groups})})
		require.NoError(b, err)
		b.Run(fmt.Sprint(500*copies, " tools"), func(b *testing.B) {
			for b.Loop() {
				_, err := agent.Invoke(b.Context(), react.Say("go"))
				require.NoError(b, err)
			}
		})
	}
}

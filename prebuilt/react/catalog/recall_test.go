package catalog_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
)

// recall runs the model-labelled queries of testdata. For the terse ones and for those
// in a user's words, it counts how many of the 100 have their tool among the five found.
func recall(t *testing.T, config catalog.Config) (hits [2]int) {
	queries := records("queries.txt", `(\w+) \| (.*) \| (.*?)`)
	require.Len(t, queries, 100)
	list := middleware(t, config)
	for kind, name := range []string{"terse", "a user's words"} {
		var calls []model.ToolCall
		for _, q := range queries {
			calls = append(calls, search(q[2+kind]))
		}
		agent, err := react.New(react.Config{Model: agenttest.OneTurn(calls...), Middleware: list})
		require.NoError(t, err)
		result, err := agent.Invoke(t.Context(), react.Say("go"))
		require.NoError(t, err)
		first := 0
		for i, text := range agenttest.Results(result.State.Messages) {
			require.NotContains(t, text, "is failing")
			rank := slices.Index(listed(text), queries[i][1])
			if rank >= 0 {
				hits[kind]++
			}
			if rank == 0 {
				first++
			}
		}
		t.Logf("%s: first for %d, in the first five for %d", name, first, hits[kind])
	}
	return hits
}

func TestRecallByWords(t *testing.T) {
	hits := recall(t, catalog.Config{})
	assert.GreaterOrEqual(t, hits[0], 95)
	assert.GreaterOrEqual(t, hits[1], 16)
}

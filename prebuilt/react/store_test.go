package react_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

func remembering(s *store.Store) react.Config {
	remember := tool.New("remember", "A tool.", func(ctx context.Context, args agenttest.TextArgs) (string, error) {
		s, err := graph.Store(ctx)
		if err != nil {
			return "", err
		}
		return "kept", store.Put(ctx, s, []string{"notes"}, "last", args)
	})
	return react.Config{Model: agenttest.OneTurn(agenttest.Text("remember", "tea")), Tools: []*tool.Tool{remember}, Graph: graph.Config{Store: s}}
}

func TestToolReachesTheStore(t *testing.T) {
	s := store.NewMemory(store.Config{})
	agenttest.Run(t, agenttest.New(t, remembering(s)))
	note, _, err := store.Get[agenttest.TextArgs](t.Context(), s, []string{"notes"}, "last")
	require.NoError(t, err)
	require.Equal(t, "tea", note.Text)
}

func TestMisuseInAToolFailsTheRunRatherThanGoingToTheModel(t *testing.T) {
	_, err := agenttest.New(t, remembering(nil)).Invoke(t.Context(), react.Say("go"), graph.Thread("t"))
	require.ErrorIs(t, err, graph.ErrMisuse)
}

package structured_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
)

func TestOnADeepAgent(t *testing.T) {
	m := inTurn(model.Info{Format: true, Window: 8192}, says(`{"tools":["ls"]}`), calls(at.Call("ls", `{"path":"/"}`)), says("None."), says(`{"n":0}`))
	output := structured.For[Score](structured.Config{})
	agent, err := deepagent.New(t.Context(), deepagent.Config{Model: m, Graph: at.Checked(graph.Config{}), Middleware: []react.Middleware{
		output,
		middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{}),
		middleware.ContextEditing(middleware.ContextEditingConfig{}),
		middleware.ToolCallLimit(middleware.ToolCallLimitConfig{Tool: "task", PerRun: 1}),
	}})
	require.NoError(t, err)

	answer, err := output.From(at.Run(t, agent).Values)

	require.NoError(t, err)
	assert.Equal(t, Score{0}, answer)
	assert.Equal(t, []string{"+format", "ls Score", "ls Score", "+format"}, sent(m))
}

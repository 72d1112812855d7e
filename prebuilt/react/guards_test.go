package react_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// censor records the calls that reach it, and refuses those that say "secret".
type censor struct {
	name string
	saw  *at.Log
}

func (c censor) Name() string { return c.name }

func (c censor) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	c.saw.Add(c.name + " " + call.After[0].Text())
	return next(ctx, call)
}

func (c censor) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	c.saw.Add(c.name + " " + call.Tool.Name() + string(call.Args))
	if err := c.ScreenToolCall(ctx, call); err != nil {
		return model.Message{}, err
	}
	return next(ctx, call)
}

func (censor) ScreenToolCall(_ context.Context, call react.ToolCall) error {
	if strings.Contains(string(call.Args), "secret") {
		return errors.New("censored")
	}
	return nil
}

var remind = wrapModel(func(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.After = []model.Message{model.User("reminder")}
	return next(ctx, call)
})

func TestGuardsStandInsideEveryWrapperInListOrder(t *testing.T) {
	var saw at.Log
	config := guarded(&saw, at.Text("unknown", "a"))
	config.Middleware = stack(censor{"X", &saw}, censor{"Y", &saw}, remind, rewrite(func(c *react.ToolCall) { c.Name = "echo" }))

	at.Run(t, at.New(t, config))

	assert.Equal(t, []string{
		"X reminder", "Y reminder", `X echo{"text":"a"}`, `Y echo{"text":"a"}`, "echo a", "X reminder", "Y reminder",
	}, saw.Lines())
}

func TestScreenSparesAQuestionAndAGuardOutranksAnApproval(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("send", "secret"), at.Text("send", "a"))
	config.Middleware = stack(censor{"censor", new(at.Log)}, remind)
	agent := at.New(t, config)

	require.Equal(t, []string{`send {"text":"a"}`}, at.Asked(t, at.Run(t, agent).Interrupts...))
	result := at.Resume(t, agent, at.Decide(react.Edit("echo", []byte(`{"text":"secret"}`))))

	assert.Equal(t, []string{"error: Error: censored", "error: Error: censored"}, at.Results(result.State.Messages))
	assert.Empty(t, ran.Lines())
}

type approvals struct{ name, tool string }

func (a approvals) Name() string                         { return a.name }
func (a approvals) Approvals() map[string]react.Approval { return gate(a.tool) }

func TestMiddlewareAddsApprovalsAndTheConfigWins(t *testing.T) {
	var ran at.Log
	config := guarded(&ran, at.Text("echo", "a"), at.Text("send", "b"))
	config.Middleware = stack(approvals{"X", "echo"})
	assert.Len(t, at.Asked(t, at.Run(t, at.New(t, config)).Interrupts...), 2)

	config.InterruptOn["echo"] = react.Approval{When: func(context.Context, model.ToolCall) bool { return false }}
	assert.Equal(t, []string{`send {"text":"b"}`}, at.Asked(t, at.Run(t, at.New(t, config)).Interrupts...))

	config.Middleware = append(config.Middleware, approvals{"Y", "echo"}, approvals{"Z", "misspelt"})
	_, err := react.New(config)
	assert.ErrorContains(t, err, `two middleware ask approval for "echo"`)
	assert.ErrorContains(t, err, `"misspelt", which is not a tool`)
}

func TestSystemBlocksFollowThePromptWithTheirMarks(t *testing.T) {
	m, blocks := modeltest.Script(model.Assistant("done")), model.Content{{Type: model.BlockText, Text: "manual", Cache: true}}
	result := at.Run(t, at.New(t, react.Config{Model: m, SystemPrompt: "Be brief.", SystemBlocks: blocks}))
	assert.Equal(t, append(model.Text("Be brief."), blocks...), at.LastRequest(m).System)
	assert.Len(t, result.State.Messages, 2)
}

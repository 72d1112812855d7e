package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/telemetry"
	"github.com/deepstep-go/deepstep/tool"
)

// spread puts text in every place of a run that can hold some.
func spread(ctx context.Context, t *testing.T, text string) {
	fail := tool.New("fail", "Fails.", func(ctx context.Context, args textArgs) (string, error) {
		stream.Emit(ctx, text)
		return "", errors.New(args.Text)
	})
	args := object{"text": text}
	written := fmt.Sprintf(`<tool_call>{"name": "echo", "arguments": {"text": %q}}</tool_call>`, text)
	m := modeltest.Script(calls("echo", args), calls("fail", args), model.Assistant(written), model.Assistant(text))
	run(ctx, t, newAgent(t, react.Config{Model: m, SystemPrompt: text, Tools: []*tool.Tool{echo, fail}}), text)
}

func TestContentIsCapturedOnlyOnRequest(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	spread(ctx, t, "confidential")
	assert.Contains(t, spans.everything(), "deepstep.repair")
	assert.NotContains(t, spans.everything(), "confidential")

	t.Setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "True\r")
	ctx, spans = record(t, telemetry.Config{})
	spread(ctx, t, "confidential")
	assert.Contains(t, spans.everything(), "execute_tool fail confidential")
}

func TestContentHasTheConventionsForm(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{Content: true})
	m := modeltest.Script(model.Assistant("", model.ToolCall{ID: "c1", Name: "echo", Args: []byte(`{"text":"hi"}`)}), model.Assistant("Done."))
	run(ctx, t, newAgent(t, react.Config{Model: m, SystemPrompt: "Be brief.", Tools: []*tool.Tool{echo}}), "Go.")

	const (
		prompt = `{"role":"user","parts":[{"type":"text","content":"Go."}]}`
		answer = `[{"role":"assistant","parts":[{"type":"text","content":"Done."}],"finish_reason":"stop"}]`
	)
	assert.Subset(t, spans.last("chat script"), object{
		"gen_ai.system_instructions": `[{"type":"text","content":"Be brief."}]`,
		"gen_ai.input.messages": `[` + prompt + `,{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"echo","arguments":{"text":"hi"}}]},` +
			`{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"hi"}]}]`,
		"gen_ai.output.messages": answer,
	})
	assert.Subset(t, spans.last("execute_tool echo"), object{"gen_ai.tool.call.id": "c1", "gen_ai.tool.call.arguments": `{"text":"hi"}`, "gen_ai.tool.call.result": "hi"})
	assert.Subset(t, spans.last("invoke_agent"), object{"gen_ai.input.messages": "[" + prompt + "]", "gen_ai.output.messages": answer})
}

func TestSecretsAreMaskedEvenInContent(t *testing.T) {
	t.Setenv("SOME_API_KEY", "hunter-one\r")
	t.Setenv("DATABASE_URL", "postgres://me:hunter%2Ftwo@db.test/x")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20hunter-three")
	ctx, spans := record(t, telemetry.Config{Content: true, Secrets: []string{`hunter"<four>`}})
	spread(ctx, t, `keys hunter-one hunter/two hunter%2Ftwo hunter-three hunter"<four>`)
	_, err := model.Chat(ctx, modeltest.Script(model.Assistant("Yes.")), model.Request{
		Headers:  map[string]string{"X-Key": "hunter-five"},
		Messages: []model.Message{model.User(strings.Repeat(".", 16<<10-8) + "hunter-one")},
	})
	require.NoError(t, err)
	assert.Contains(t, spans.everything(), "keys"+strings.Repeat(" [secret]", 5))
	assert.NotContains(t, spans.everything(), "hunter")
}

func TestRedactedDataStaysOut(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{Content: true})
	const address = "someone@example.test"
	find := tool.New("find", "Finds.", func(context.Context, none) (string, error) { return address, nil })
	run(ctx, t, newAgent(t, react.Config{
		Model: modeltest.Script(calls("find", object{}), model.Assistant("It is "+address)), Tools: []*tool.Tool{find},
		Middleware: []react.Middleware{middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail, Output: true, ToolResults: true})},
	}), "I am "+address)
	assert.Contains(t, spans.everything(), "It is ")
	assert.NotContains(t, spans.everything(), address)
}

func TestContentIsBounded(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{Content: true})
	image := model.Message{Role: model.RoleUser, Content: model.Content{{Type: model.BlockImage, MIMEType: "image/png", Data: make([]byte, 1<<20)}}}
	history := append(slices.Repeat([]model.Message{model.User(strings.Repeat("é", 50_000))}, 1000), image)
	_, err := model.Chat(ctx, modeltest.Script(model.Assistant("Yes.")), model.Request{Messages: history})
	require.NoError(t, err)
	assert.Less(t, len(spans.everything()), 100<<10)
	assert.Contains(t, spans.everything(), `{"type":"image","mime_type":"image/png"}`)
	assert.Equal(t, int64(996), spans.last("chat script")["deepstep.omitted_messages"])
}

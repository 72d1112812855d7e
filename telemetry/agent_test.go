package telemetry_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/telemetry"
	"github.com/deepstep-go/deepstep/tool"
)

func TestSubAgentIsNestedWithItsDenialsAndApprovals(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{Version: "1.2.3"})
	helper := modeltest.Script(
		costing(10, 1, calls("write_file", object{"file_path": "/locked/a", "content": "x"})),
		costing(20, 2, calls("write_file", object{"file_path": "/a", "content": "x"})),
		costing(40, 4, model.Assistant("Written.")))
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:       modeltest.Script(calls("task", object{"description": "Write.", "subagent_type": "helper"}), costing(100, 8, model.Assistant("Done."))),
		SubAgents:   []deepagent.SubAgent{{Name: "helper", Description: "Writes.", SystemPrompt: "Write.", Model: helper}},
		Permissions: []permission.Rule{{Operations: []permission.Operation{permission.Write}, Paths: []string{"/locked/"}, Mode: permission.Deny}},
		InterruptOn: map[string]react.Approval{"write_file": {}},
		Graph:       graph.Config{Name: "main", Checkpointer: checkpoint.NewMemory()},
	})
	require.NoError(t, err)
	_, err = agent.Invoke(ctx, react.Say("Go."), graph.Thread("t"))
	require.NoError(t, err)
	_, err = agent.Resume(ctx, "t", graph.Answer(react.Decide(react.Approve())))
	require.NoError(t, err)

	assert.Equal(t, `
invoke_agent main | paused
  node model
    chat script
  node tools | paused
    execute_tool task | paused
      invoke_agent helper | paused
        node model
          chat script
        node tools
          execute_tool write_file | failed | permission_denied | [permission:denied]
        node model | paused | [approval:asked]
          chat script
invoke_agent main
  node tools
    execute_tool task
      invoke_agent helper
        node model | [approval:approve]
        node tools
          execute_tool write_file
        node model
          chat script
  node model
    chat script`, spans.tree())
	assert.Subset(t, spans.last("invoke_agent main"), object{
		"gen_ai.agent.name": "main", "gen_ai.agent.version": "1.2.3", "deepstep.total.input_tokens": int64(140), "deepstep.total.output_tokens": int64(12),
	})
	assert.Subset(t, spans.last("execute_tool task"), object{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "task"})
	assert.Equal(t, int64(128_000), spans.last("node model")["deepstep.context.window"])
}

func TestSummariesOffloadsGradersAndRepairsShow(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	turn := 0
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Tools) == 0 {
			return model.Assistant("A summary."), nil
		}
		switch turn++; turn {
		case 1:
			return model.Message{}, nil
		case 2:
			return model.Assistant(`<tool_call>{"name": "fill", "arguments": {"words": 9000}}</tool_call>`), nil
		case 20:
			return model.Assistant("Done."), nil
		}
		return calls("fill", object{"words": 400 + turn}), nil
	}).With(modeltest.Config{Window: 6000})
	fill := tool.New("fill", "Gives words.", func(_ context.Context, args struct {
		Words int `json:"words"`
	}) (string, error) {
		return strings.Repeat("word ", args.Words), nil
	})
	grader := modeltest.Script(calls("verdict", object{"result": "satisfied", "explanation": "Fine.", "criteria": []object{{"name": "ends", "passed": true}}}))
	agent, err := deepagent.New(ctx, deepagent.Config{Model: m, Tools: []*tool.Tool{fill}, Middleware: []react.Middleware{rubric.Middleware(rubric.Config{Model: grader})}})
	require.NoError(t, err)
	_, err = agent.Invoke(ctx, react.Say("Go.").And(graph.Update(rubric.Rubric.Write("It ends."))))
	require.NoError(t, err)

	for _, want := range []string{
		`node model \| \[repair:retried repair:recovered\]\n    chat script\n    chat script\n`,
		`execute_tool fill \| \[offload:saved\]`,
		`node model \| \[compaction:summary\]\n    chat script \| summary\n`,
		`node after_agent \| \[rubric:satisfied\]\n    invoke_agent \w+\n(      .*\n)+        chat script`,
	} {
		assert.Regexp(t, want, spans.tree())
	}
	assert.Regexp(t, `deepstep.compaction map\[deepstep.reason:\w+ deepstep.tokens.after:\d+ deepstep.tokens.before:\d+`, spans.everything())
}

// relay answers "relay" by calling echo, and refuses "refused", as wrappers may.
type relay struct{}

func (relay) Name() string { return "relay" }

func (relay) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	switch call.Name {
	case "refused":
		return model.ToolError(call.ToolCall, "No."), nil
	case "relay":
		call = react.ToolCall{ToolCall: model.ToolCall{ID: "own", Name: "echo", Args: call.Args}}
	}
	return next(ctx, call)
}

func TestEveryToolCallHasOneSpan(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	text := object{"text": "hi"}
	crash := tool.New("crash", "Panics.", func(context.Context, none) (string, error) { panic("no") })
	_, err := newAgent(t, react.Config{
		Model: modeltest.Script(calls("echo", text), calls("relay", text), calls("refused", text), calls("echo", object{}), calls("crash", object{})),
		Tools: []*tool.Tool{echo, crash}, Middleware: []react.Middleware{relay{}},
	}).Invoke(ctx, react.Say("Go."))
	require.Error(t, err)

	var got []string
	for line := range strings.SplitSeq(spans.tree(), "\n") {
		if strings.Contains(line, "execute_tool") {
			got = append(got, line[4:])
		}
	}
	assert.Equal(t, []string{
		"execute_tool echo", "execute_tool relay", "  execute_tool echo", "execute_tool refused | failed | tool_error",
		"execute_tool echo | failed | invalid_arguments", "execute_tool crash | failed | panic",
	}, got)
}

func TestModelCallHasUsageTimesAndMetrics(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	ctx, spans := record(t, telemetry.Config{MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
	m := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if req.MaxTokens == 0 {
			return model.Message{}, &model.OverflowError{}
		}
		model.ReportTiming(ctx, model.Timing{Queue: time.Second, Load: 2 * time.Second, Prompt: 3 * time.Second, Generate: time.Second / 2})
		return model.Message{Content: model.Text("Yes."), Stop: model.StopLength, Usage: &model.Usage{InputTokens: 70, OutputTokens: 5, CachedTokens: 60}}, nil
	})
	_, err := model.Chat(ctx, m, model.Request{System: model.Text("Old.")})
	require.Error(t, err)
	failed := spans.last("chat script")
	_, err = model.Chat(ctx, m, model.Request{System: model.Text("New."), MaxTokens: 5, Temperature: new(0.5)})
	require.NoError(t, err)

	attrs := spans.last("chat script")
	assert.Subset(t, attrs, object{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "scripted", "gen_ai.request.model": "script",
		"gen_ai.request.max_tokens": int64(5), "gen_ai.request.temperature": 0.5, "gen_ai.response.finish_reasons": []string{"length"},
		"gen_ai.usage.input_tokens": int64(70), "gen_ai.usage.output_tokens": int64(5), "gen_ai.usage.cache_read.input_tokens": int64(60),
		"deepstep.time.queue": 1.0, "deepstep.time.load": 2.0, "deepstep.time.prompt": 3.0, "deepstep.time.generate": 0.5,
	})
	assert.NotEqual(t, failed["deepstep.prompt.version"], attrs["deepstep.prompt.version"])

	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(ctx, &collected))
	got := object{}
	for _, metric := range collected.ScopeMetrics[0].Metrics {
		switch data := metric.Data.(type) {
		case metricdata.Histogram[int64]:
			for _, point := range data.DataPoints {
				kind, _ := point.Attributes.Value("gen_ai.token.type")
				got[metric.Name+" "+kind.AsString()] = point.Sum
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				kind, _ := point.Attributes.Value("error.type")
				got[metric.Name+" "+kind.AsString()] = point.Count
			}
		}
	}
	assert.Equal(t, object{
		"gen_ai.client.token.usage input": int64(70), "gen_ai.client.token.usage output": int64(5),
		"gen_ai.client.operation.duration ": uint64(1), "gen_ai.client.operation.duration overflow": uint64(1),
	}, got)
}

// asksItsServer cannot say who it is without a request.
type asksItsServer struct{ model.Model }

func (asksItsServer) Describe(ctx context.Context) (model.Info, error) {
	if ctx.Err() != nil {
		return model.Info{}, ctx.Err()
	}
	return model.Info{Provider: "scripted", Name: "late"}, nil
}

func TestModelIsNamedAfterTheCallIfNeedBe(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	_, err := model.Chat(ctx, asksItsServer{modeltest.Script(model.Assistant("Yes."))}, model.Request{})
	require.NoError(t, err)
	assert.Equal(t, "late", spans.last("chat late")["gen_ai.request.model"])
}

package main

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/filesystem"
	"github.com/cloudwego/eino/adk/prebuilt/deep"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

// scripted is a script as a chat model.
type scripted work.Script

func (s scripted) Generate(_ context.Context, input []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	if input[0].Role == schema.System {
		input = input[1:]
	}
	calls, answer := s(len(input), input[len(input)-1].Content)
	reply := schema.AssistantMessage(answer, nil)
	for _, call := range calls {
		reply.ToolCalls = append(reply.ToolCalls, schema.ToolCall{ID: call.ID, Function: schema.FunctionCall{Name: call.Name, Arguments: call.Args}})
	}
	return reply, nil
}

func (scripted) Stream(context.Context, []*schema.Message, ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	return nil, errors.ErrUnsupported
}

// newClerk returns an agent that looks up so many records, and counts them in calls.
func newClerk(ctx context.Context, turns int, calls *atomic.Int64) (adk.Agent, error) {
	lookup, err := utils.InferTool(work.ToolName, work.ToolDescription, func(_ context.Context, in work.Lookup) (string, error) {
		calls.Add(1)
		return work.Record(in.N), nil
	})
	if err != nil {
		return nil, err
	}
	return adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name:          work.SubAgentName,
		Description:   work.SubAgentDescription,
		Model:         scripted(work.Lookups(turns)),
		ToolsConfig:   adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{lookup}}},
		MaxIterations: turns + 1,
	})
}

func agent(ctx context.Context, t *work.Trial) (work.Result, error) {
	var calls atomic.Int64
	clerk, err := newClerk(ctx, t.Size, &calls)
	if err != nil {
		return work.Result{}, err
	}
	return converse(ctx, t, clerk, &calls)
}

func deepAgent(ctx context.Context, t *work.Trial) (work.Result, error) {
	var calls atomic.Int64
	clerk, err := newClerk(ctx, work.SubAgentCalls, &calls)
	if err != nil {
		return work.Result{}, err
	}
	lead, err := deep.New(ctx, &deep.Config{
		Name:      "lead",
		ChatModel: scripted(work.Delegates(t.Size)),
		SubAgents: []adk.Agent{clerk},
		Backend:   filesystem.NewInMemoryBackend(),
	})
	if err != nil {
		return work.Result{}, err
	}
	return converse(ctx, t, lead, &calls)
}

// converse times one run, and gathers the tools' results and the answer from its events.
func converse(ctx context.Context, t *work.Trial, agent adk.Agent, calls *atomic.Int64) (work.Result, error) {
	runner := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent})
	var texts []string
	err := t.Time(func() error {
		events := runner.Query(ctx, work.Prompt)
		for event, ok := events.Next(); ok; event, ok = events.Next() {
			if event.Err != nil {
				return event.Err
			}
			if event.Output == nil || event.Output.MessageOutput == nil {
				continue
			}
			if message := event.Output.MessageOutput.Message; len(message.ToolCalls) == 0 {
				texts = append(texts, message.Content)
			}
		}
		return nil
	})
	return work.Result{Count: int(calls.Load()), Texts: texts}, err
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// window is so wide that no history is ever shortened, and every turn sees it all.
const window = 1 << 30

func scripted(script work.Script) model.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		calls, answer := script(len(req.Messages), req.Messages[len(req.Messages)-1].Text())
		reply := model.Assistant(answer)
		for _, call := range calls {
			reply.ToolCalls = append(reply.ToolCalls, model.ToolCall{ID: call.ID, Name: call.Name, Args: json.RawMessage(call.Args)})
		}
		return reply, nil
	}).With(modeltest.Config{NoRecording: true, Window: window})
}

// records is the lookup tool, with a count of its calls.
type records struct{ calls atomic.Int64 }

func (r *records) tools() []*tool.Tool {
	return []*tool.Tool{tool.New(work.ToolName, work.ToolDescription, func(_ context.Context, in work.Lookup) (string, error) {
		r.calls.Add(1)
		return work.Record(in.N), nil
	})}
}

func (r *records) result(s react.State) work.Result {
	return work.Result{Count: int(r.calls.Load()), Texts: transcript(s)}
}

// transcript returns the tools' results and the answer.
func transcript(s react.State) (texts []string) {
	for _, message := range s.Messages {
		if message.Role != model.RoleUser && len(message.ToolCalls) == 0 {
			texts = append(texts, message.Text())
		}
	}
	return texts
}

type agentCompiler = func(graph.Config) (*react.Agent, error)

// converse times one run of an agent.
func (how setting) converse(ctx context.Context, t *work.Trial, name string, compile agentCompiler, input graph.Command) (react.State, error) {
	heard := false
	follow := func(s *react.State, event stream.Event) {
		heard = heard || event.Mode == stream.Messages
		if update, ok := event.Data.(stream.Update); ok && len(event.Namespace) == 0 {
			for _, added := range react.Messages.Updates(update.Writes) {
				s.Messages = append(s.Messages, added...)
			}
		}
	}
	final, err := job[react.State]{name: name, compile: compile, input: input, follow: follow}.run(ctx, t, how)
	if err == nil && how.stream && !heard {
		err = errors.New("no messages were streamed")
	}
	return final, err
}

func newAgent(turns int, r *records) agentCompiler {
	return func(config graph.Config) (*react.Agent, error) {
		return react.New(react.Config{Model: scripted(work.Lookups(turns)), Tools: r.tools(), Graph: config})
	}
}

func (how setting) agent(ctx context.Context, t *work.Trial) (work.Result, error) {
	var r records
	final, err := how.converse(ctx, t, "agent", newAgent(t.Size, &r), react.Say(work.Prompt))
	if err == nil && how.sqlite {
		var encoded []byte
		encoded, err = json.Marshal(final.Messages)
		t.Sample[work.JSONBytes] = float64(len(encoded))
	}
	return r.result(final), err
}

// load times opening the file that agent-sqlite left, and reading its thread.
func load(ctx context.Context, t *work.Trial) (work.Result, error) {
	var db *sqlite.DB
	err := t.Time(func() (err error) {
		db, err = sqlite.Open(filepath.Join(t.Dir, fileName("agent", t.Size)), sqlite.Config{MustExist: true})
		return err
	})
	if err != nil {
		return work.Result{}, err
	}
	defer db.Close()
	agent, err := newAgent(t.Size, new(records))(graph.Config{Checkpointer: db})
	if err != nil {
		return work.Result{}, err
	}
	var snapshot graph.Snapshot[react.State]
	err = t.Time(func() (err error) {
		snapshot, err = agent.State(ctx, thread)
		return err
	})
	return work.Result{Count: len(snapshot.State.Messages)/2 - 1, Texts: transcript(snapshot.State)}, err
}

// newDeepAgent has all the default middleware, the to-do list and one sub-agent.
func newDeepAgent(ctx context.Context, lead work.Script, r *records) agentCompiler {
	return func(config graph.Config) (*react.Agent, error) {
		return deepagent.New(ctx, deepagent.Config{
			Model:      scripted(lead),
			Tools:      r.tools(),
			Middleware: []react.Middleware{middleware.TodoList()},
			SubAgents: []deepagent.SubAgent{{
				Name:        work.SubAgentName,
				Description: work.SubAgentDescription,
				Model:       scripted(work.Lookups(work.SubAgentCalls)),
			}},
			Graph: config,
		})
	}
}

func (how setting) deep(ctx context.Context, t *work.Trial) (work.Result, error) {
	var r records
	final, err := how.converse(ctx, t, "deep", newDeepAgent(ctx, work.Delegates(t.Size), &r), react.Say(work.Prompt))
	return r.result(final), err
}

// harness is agent's conversation, through the deep agent's middleware.
func (how setting) harness(ctx context.Context, t *work.Trial) (work.Result, error) {
	var r records
	final, err := how.converse(ctx, t, "harness", newDeepAgent(ctx, work.Lookups(t.Size), &r), react.Say(work.Prompt))
	return r.result(final), err
}

package budget_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

func TestParallelSubAgentsShareOneBudget(t *testing.T) {
	for _, kind := range []string{"declared", "compiled"} {
		t.Run(kind, func(t *testing.T) {
			lead, helper, log := delegating("helper", 4), working(3), new(agenttest.Log)
			config := deepagent.Config{Model: lead, Middleware: []react.Middleware{budget.Limits{ModelCalls: 7}}}
			if child := worker(helper, log); kind == "compiled" {
				child.Graph.Name = "helper"
				compiled := subagent.New(child.Graph.Name, "Helps.", child)
				require.NoError(t, compiled.Err())
				config.CompiledSubAgents = []subagent.Agent{compiled}
			} else {
				config.SubAgents = []deepagent.SubAgent{{Name: "helper", Description: "Helps.", Model: helper, Tools: child.Tools}}
			}
			reopen := agenttest.Disk(t)
			restart := func() *react.Agent {
				config.Graph.Checkpointer = reopen()
				return deep(t, config)
			}

			requireExceeded(t, start(t.Context(), restart()), budget.ModelCalls)
			requireExceeded(t, resume(t.Context(), restart()), budget.ModelCalls)
			assert.Equal(t, 7, spent(t, reopen()).ModelCalls)
			assert.LessOrEqual(t, lead.Calls()+helper.Calls(), 7)

			require.NoError(t, resume(budget.Raise(t.Context(), budget.Limits{ModelCalls: 40}), restart()))
			assert.Len(t, log.Lines(), 12, "no finished work is done again")
			assert.Equal(t, [2]int{lead.Calls() + helper.Calls(), 4 + 12}, counts(spent(t, reopen())))
		})
	}
}

func TestAForkSharesTheBudgetThatItInherits(t *testing.T) {
	saver := checkpoint.NewMemory()
	agent := deep(t, deepagent.Config{
		Model: delegating("twin", 1), SubAgents: []deepagent.SubAgent{{Name: "twin", Description: "Helps.", Fork: true, Model: working(2)}},
		Tools: []*tool.Tool{new(agenttest.Log).Tool("work")}, Middleware: []react.Middleware{budget.Limits{ModelCalls: 2}}, Graph: graph.Config{Checkpointer: saver},
	})
	requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
	require.NoError(t, resume(budget.Raise(t.Context(), budget.Limits{ModelCalls: 5}), agent))
	assert.Equal(t, [2]int{5, 3}, counts(spent(t, saver)))
}

func TestASubAgentCannotHaveItsOwn(t *testing.T) {
	helper := working(0)
	agent := deep(t, deepagent.Config{Model: delegating("helper", 1), SubAgents: []deepagent.SubAgent{
		{Name: "helper", Description: "Helps.", Model: helper, Middleware: []react.Middleware{budget.Limits{ModelCalls: 1}}},
	}})
	require.ErrorContains(t, start(t.Context(), agent), "give it to the outermost agent")
	assert.Zero(t, helper.Calls())
}

func TestAGraphsBudgetCoversTheAgentsThatAreItsNodes(t *testing.T) {
	limits := budget.Limits{ModelCalls: 1}
	run := func(config graph.Config, own ...react.Middleware) error {
		agent, err := react.New(worker(working(1), new(agenttest.Log), own...))
		require.NoError(t, err)
		g := graph.New[react.State](react.Messages)
		g.AddSubgraph("agent", agent)
		g.AddEdge(graph.Start, "agent")
		app, err := g.Compile(agenttest.Checked(config))
		require.NoError(t, err)
		return start(t.Context(), app)
	}
	requireExceeded(t, run(graph.Config{Context: limits.Context}), budget.ModelCalls)
	require.ErrorContains(t, run(graph.Config{}, limits), "graph.Config.Context")
}

func TestARunThatAToolStartsOnAnotherThreadCountsToo(t *testing.T) {
	for name, own := range map[string][]react.Middleware{"with no budget": nil, "with a budget": {budget.Limits{ModelCalls: 9}}} {
		t.Run(name, func(t *testing.T) {
			helper := working(2)
			other, _ := saved(t, worker(helper, new(agenttest.Log), own...))
			calling := tool.New("work", "Runs an agent.", func(ctx context.Context, _ agenttest.TextArgs) (string, error) {
				return "ok", start(ctx, other)
			})
			agent, saver := saved(t, react.Config{Model: working(1), Tools: []*tool.Tool{calling}, Middleware: []react.Middleware{budget.Limits{ModelCalls: 3}}})
			requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
			assert.Equal(t, 2, helper.Calls())
			assert.Equal(t, 3, spent(t, saver).ModelCalls)
		})
	}
}

func TestSummariesCount(t *testing.T) {
	writer := modeltest.Script(model.Assistant("notes"))
	summarizing := middleware.Summarization(middleware.SummarizationConfig{
		Model: writer, Trigger: middleware.ContextSize{Messages: 3}, Keep: middleware.ContextSize{Messages: 1},
	})
	agent, saver := saved(t, react.Config{Model: working(0), Middleware: []react.Middleware{summarizing, budget.Limits{ModelCalls: 1}}})
	history := agenttest.Add(model.User("one"), model.Assistant(strings.Repeat("two ", 99)), model.User("three"))
	_, err := agent.Invoke(t.Context(), history, graph.Thread(agenttest.Thread))
	requireExceeded(t, err, budget.ModelCalls)
	assert.Equal(t, 1, writer.Calls())
	assert.Greater(t, spent(t, saver).Tokens, 99)
}

func TestAProgramsCallsCountAndItCannotCatchTheLimit(t *testing.T) {
	log := new(agenttest.Log)
	program := modeltest.Call("eval", map[string]string{"code": `for (let i = 0; i < 5; i++) try { await tools.work({text: "" + i}) } catch {}`})
	agent, saver := saved(t, worker(agenttest.OneTurn(program), log, interpreter.Middleware(interpreter.Config{Tools: []string{"work"}}), budget.Limits{ToolCalls: 3}))
	requireExceeded(t, start(t.Context(), agent), budget.ToolCalls)
	assert.Len(t, log.Lines(), 2)
	require.NoError(t, resume(budget.Raise(t.Context(), budget.Limits{ToolCalls: 6}), agent))
	assert.Len(t, log.Lines(), 5)
	assert.Equal(t, 6, spent(t, saver).ToolCalls)
}

func TestASealedAgentsDefinitionHasTheLimits(t *testing.T) {
	var documents []*definition.Document
	for _, calls := range []int{1, 2} {
		agent := deep(t, deepagent.Config{
			Model: working(3), Tools: []*tool.Tool{new(agenttest.Log).Tool("work")}, Sealed: true, Middleware: []react.Middleware{budget.Limits{ModelCalls: calls}},
		})
		requireExceeded(t, start(t.Context(), agent), budget.ModelCalls)
		require.NoError(t, resume(budget.Raise(t.Context(), budget.Limits{ModelCalls: 4}), agent))
		document, err := deepagent.Describe(t.Context(), agent)
		require.NoError(t, err)
		documents = append(documents, document)
	}
	assert.Equal(t, []string{"/middleware/BudgetMiddleware/settings/model_calls"}, definition.Diff(documents[0], documents[1]))
}

func TestATrajectoryShowsTheStopAndReplays(t *testing.T) {
	for resource, limits := range map[budget.Resource]budget.Limits{
		budget.ModelCalls: {ModelCalls: 1}, budget.ToolCalls: {ToolCalls: 1}, budget.Time: {Time: 90 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, content := working(2), trajectory.Config{Content: true}
			agent, saver := saved(t, react.Config{Model: m, Tools: slowWork(time.Minute), Middleware: []react.Middleware{limits}})
			ctx := trajectory.Record(t.Context(), content)
			check := func() *trajectory.Trajectory {
				recorded, err := trajectory.Load(ctx, saver, agenttest.Thread, content)
				require.NoError(t, err)
				calls := m.Calls()
				require.NoError(t, trajectory.Replay(ctx, agent, recorded))
				assert.Equal(t, calls, m.Calls())
				return recorded
			}
			requireExceeded(t, start(ctx, agent), resource)
			run := check().Runs[0]
			assert.Equal(t, "budget", run.Cause)
			var decisions []string
			for _, e := range run.Events {
				if e.Kind == trajectory.KindDecision {
					decisions = append(decisions, e.Policy+" "+e.Verdict)
				}
			}
			assert.Equal(t, []string{"budget stop"}, decisions)

			require.NoError(t, resume(budget.Raise(ctx, budget.Limits{ModelCalls: 9, ToolCalls: 9, Time: time.Hour}), agent))
			assert.Equal(t, trajectory.Finished, check().Runs[1].Ended)
		})
	}
}

package catalog_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// serve starts an MCP server with one tool, which always gives the answer.
func serve(name, description, answer string) *httptest.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "demo"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: answer}}}, nil, nil
	})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
}

func say(t *testing.T, agent *react.Agent, scope graph.Command) graph.Result[react.State] {
	t.Helper()
	result, err := agent.Invoke(trajectory.Record(t.Context(), trajectory.Config{Content: true}), react.Say("go").And(scope), graph.Thread(agenttest.Thread))
	require.NoError(t, err)
	return result
}

func TestARunNarrowedToOneMCPServer(t *testing.T) {
	work, home := serve("agenda", "Lists the day's plans.", "a review"), serve("agenda", "Lists the day's plans.", "the dentist")
	defer work.Close()
	defer home.Close()
	client, err := mcp.Connect(t.Context(), mcp.Server{Name: "work", URL: work.URL}, mcp.Server{Name: "home", URL: home.URL})
	require.NoError(t, err)
	defer client.Close()

	saver := checkpoint.NewMemory()
	m := calling(search("plans"), search("home_agenda"), searchWith(`{}`), searchWith(`{"group":"home"}`), call("home_agenda"), call("work_agenda"))
	agent := agenttest.New(t, react.Config{
		Model: m, InterruptOn: map[string]react.Approval{"home_agenda": {}}, Graph: graph.Config{Checkpointer: saver},
		Middleware: middleware(t, catalog.Config{Groups: []catalog.Group{
			{Name: "work", Tools: client.ToolsOf("work")}, {Name: "home", Tools: client.ToolsOf("home")},
		}}),
	})
	result := say(t, agent, catalog.Only("work"))
	require.Empty(t, result.Interrupts, "nobody is asked about a call that cannot run")
	told := agenttest.Results(result.State.Messages)
	assert.Equal(t, []string{"work_agenda"}, listed(told[0]))
	assert.NotContains(t, told[1]+told[2], "home")
	assert.Contains(t, told[3], `no group "home"`)
	assert.Contains(t, told[4], "home_agenda cannot be used in this run")
	assert.Equal(t, "tool: a review", told[5])
	assert.Equal(t, "search_tools work_agenda", agenttest.ToolNames(agenttest.LastRequest(m)))

	recorded, err := trajectory.Load(t.Context(), saver, agenttest.Thread, trajectory.Config{Content: true})
	require.NoError(t, err)
	var decisions []string
	for _, e := range recorded.Runs[0].Events {
		if e.Kind == trajectory.KindDecision {
			decisions = append(decisions, e.Policy+" "+e.Verdict+" "+e.Name)
		}
	}
	assert.Equal(t, []string{"catalog deny home_agenda"}, decisions)
	client.Close()
	require.NoError(t, trajectory.Replay(t.Context(), agent, recorded))
}

func TestAScopeHidesWhatWasLoadedAndLastsUntilItIsLifted(t *testing.T) {
	done := model.Assistant("done")
	m := modeltest.Script(model.Assistant("", search("geo_tides")), done, done, done, done)
	restart := agenttest.Restarts(t, react.Config{Model: m, Middleware: middleware(t, catalog.Config{})})
	for _, scope := range []graph.Command{{}, catalog.Only("mail", "chat"), {}, catalog.Only()} {
		say(t, restart(), scope)
	}
	assert.Equal(t, []string{"search_tools geo_tides", "search_tools", "search_tools", "search_tools geo_tides"}, offered(m)[1:])

	_, err := restart().Invoke(t.Context(), react.Say("go").And(catalog.Only("male")), graph.Thread("other"))
	require.ErrorContains(t, err, `"male", which is no group of the catalogue: choose from calendar, mail`)
}

func TestASubAgentKeepsToItsParentsScope(t *testing.T) {
	job := modeltest.Call("task", map[string]string{"subagent_type": "helper", "description": "look"})
	helper := agenttest.OneTurn(call("geo_tides"), call("mail_snooze"))
	agent := deep(t, deepagent.Config{
		Model: calling(job), Channels: []state.Channel{catalog.Scope},
		SubAgents: []deepagent.SubAgent{{Name: "helper", Description: "Helps.", Model: helper, Middleware: middleware(t, catalog.Config{})}},
	})
	say(t, agent, catalog.Only("mail"))
	told := agenttest.Results(agenttest.LastRequest(helper).Messages)
	assert.Contains(t, told[0], "cannot be used in this run")
	assert.Equal(t, "tool: ran mail_snooze", told[1])
}

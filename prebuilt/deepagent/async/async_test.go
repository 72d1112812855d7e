package async_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// obedient is a scripted model that makes the calls in the user's message, one to a line.
var obedient = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
	reply := model.Assistant("done")
	if last := req.Messages[len(req.Messages)-1]; last.Role == model.RoleUser {
		for line := range strings.Lines(last.Text()) {
			name, args, _ := strings.Cut(line, " ")
			reply.ToolCalls = append(reply.ToolCalls, agenttest.Call(name, args))
		}
	}
	return reply, nil
})

// world is a server, and an agent that is built anew on its file for each turn.
type world struct {
	*servertest.Client
	t     *testing.T
	far   *remote.Graph
	agent func() *react.Agent
}

func newWorld(t *testing.T, config server.Config) *world {
	w := &world{t: t, Client: servertest.Start(t, config)}
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	var err error
	w.far, err = remote.New(remote.Config{BaseURL: w.URL, Graph: "agent", HTTPClient: &http.Client{Transport: transport}, Patience: time.Nanosecond})
	require.NoError(t, err)
	reopen := agenttest.Disk(t)
	w.agent = func() *react.Agent {
		agent, err := deepagent.New(t.Context(), deepagent.Config{
			Model: obedient, AsyncSubAgents: []async.Agent{{Name: "far", Description: "Is far away.", Graph: w.far}},
			Repairs: repair.Config{Off: true}, Graph: graph.Config{Checkpointer: reopen(), DetectMutation: true},
		})
		require.NoError(t, err)
		return agent
	}
	return w
}

// call returns the result of the turn's last call.
func (w *world) call(format string, args ...any) string {
	res, err := w.agent().Invoke(w.t.Context(), react.Say(fmt.Sprintf(format, args...)), graph.Thread("t"))
	require.NoError(w.t, err)
	return res.State.Messages[len(res.State.Messages)-2].Text()
}

func (w *world) start(job string) (id string) {
	var started map[string]string
	result := w.call(`start_async_task {"subagent_type": "far", "description": %q}`, job)
	require.NoError(w.t, json.Unmarshal([]byte(result), &started), result)
	assert.Equal(w.t, "running", started["status"])
	return started["task_id"]
}

// await waits for a task behind the agent's back.
func (w *world) await(id string) string {
	run, err := w.far.Latest(w.t.Context(), id)
	require.NoError(w.t, err)
	w.OK("GET /threads/"+id+"/runs/"+run.ID+"/join", nil)
	return id
}

func (w *world) check(id string) string { return w.call(`check_async_task {"task_id": %q}`, id) }

func TestATaskIsStartedRedirectedAndChecked(t *testing.T) {
	w := newWorld(t, server.Config{})
	id := w.start("hang")
	assert.Contains(t, w.check(id), `"status":"running"`)
	// The check in the same turn must not undo the update.
	w.call("update_async_task {\"task_id\": %q, \"message\": \"hello\"}\ncheck_async_task {\"task_id\": %[1]q}", id)
	assert.JSONEq(t, fmt.Sprintf(`{"task_id": %q, "thread_id": %[1]q, "agent_name": "far", "status": "success", "result": "You said: hello"}`, id), w.check(w.await(id)))

	snapshot, err := w.agent().State(t.Context(), "t")
	require.NoError(t, err)
	tasks, err := async.Tasks.From(snapshot.Values)
	require.NoError(t, err)
	task, _ := tasks.Get(id)
	assert.Equal(t, servertest.At(w.OK("GET /threads/"+id+"/runs", nil), 0, "run_id"), task.Run)
	assert.Equal(t, async.Succeeded, task.Status)
	assert.Empty(t, task.Sent)
	assert.Len(t, servertest.At(w.OK("GET /threads/"+id+"/state", nil), "values", "messages"), 3)
}

func TestAnUpdateKeepsAJobThatWasStillQueued(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{Running: 1}})
	blocker := w.Stream("POST /runs/stream", servertest.Say("hang", "on_disconnect", "cancel"))
	blocker.Until(func(e servertest.Event) bool { return e.Name == "values" })
	id := w.start("the job")
	w.call(`update_async_task {"task_id": %q, "message": "and more"}`, id)
	blocker.Close()
	assert.Equal(t, "the job", servertest.At(w.OK("GET /threads/"+w.await(id)+"/state", nil), "values", "messages", 0, "content"))
}

func TestTheListFiltersOnFreshStatuses(t *testing.T) {
	w := newWorld(t, server.Config{})
	done, failed, paused, hanging, cancelled := w.start("hello"), w.start("fail"), w.start("publish it"), w.start("hang"), w.start("hang")
	assert.Contains(t, w.call(`cancel_async_task {"task_id": %q}`, cancelled), `"status":"cancelled"`)
	for _, want := range [][2]string{{"success", w.await(done)}, {"error", w.await(failed)}, {"paused", w.await(paused)}, {"running", hanging}, {"cancelled", cancelled}} {
		assert.JSONEq(t, fmt.Sprintf(`[{"agent_name": "far", "status": %q, "task_id": %q}]`, want[0], want[1]), w.call(`list_async_tasks {"status_filter": %q}`, want[0]))
	}
	assert.Regexp(t, strings.Join([]string{done, failed, paused, hanging, cancelled}, ".*"), w.call("list_async_tasks {}"))
	assert.Contains(t, w.check(failed), "told to fail")
	assert.Contains(t, w.call(`cancel_async_task {"task_id": %q}`, done), `"status":"success"`)

	w.OK("POST /threads/"+paused+"/runs/wait", servertest.Approve())
	assert.Contains(t, w.check(paused), `"result":"Done: published it"`)
}

func TestMistakesAndFailuresGoToTheModel(t *testing.T) {
	w := newWorld(t, server.Config{})
	assert.Equal(t, "[]", w.call("list_async_tasks {}"))
	assert.Contains(t, w.check("nobody"), `there is no task "nobody"`)
	assert.Contains(t, w.call(`start_async_task {"subagent_type": "near", "description": "x"}`), "use one of: far")
	assert.Contains(t, w.call(`start_async_task {"subagent_type": "far", "description": " "}`), "the text is empty")
	deleted, id := w.await(w.start("hello")), w.start("hang")
	w.OK("DELETE /threads/"+deleted, nil)
	assert.Contains(t, w.check(deleted), "no longer on the server")
	w.Stop()
	assert.Contains(t, w.check(id), "gave up on the server")
	assert.Contains(t, w.call(`list_async_tasks {"status_filter": "success"}`), "may be out of date")
}

// cutShort fails the first call after it has run, as a crash before the commit would.
type cutShort struct{ cancel context.CancelFunc }

func (cutShort) Name() string { return "cutShort" }

func (c cutShort) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	_, _ = next(ctx, call)
	c.cancel()
	return model.Message{}, ctx.Err()
}

func TestARerunStartsOneTask(t *testing.T) {
	w := newWorld(t, server.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	dispatch := async.Middleware(async.Agent{Name: "far", Description: "Is far away.", Graph: w.far})
	config := react.Config{Model: obedient, Middleware: []react.Middleware{dispatch, cutShort{cancel}}, Graph: agenttest.Checked(graph.Config{})}
	_, err := agenttest.New(t, config).Invoke(ctx, react.Say(`start_async_task {"subagent_type": "far", "description": "hello"}`), graph.Thread("t"))
	require.ErrorIs(t, err, context.Canceled)

	config.Middleware = config.Middleware[:1]
	res, err := agenttest.New(t, config).Resume(t.Context(), "t")
	require.NoError(t, err)
	threads := w.OK("POST /threads/search", nil)
	require.Len(t, threads, 1)
	id := servertest.At(threads, 0, "thread_id").(string)
	assert.Contains(t, res.State.Messages[2].Text(), id)
	assert.Len(t, w.OK("GET /threads/"+id+"/runs", nil), 1)
}

func TestTheyAreDescribedAndCannotBeSealed(t *testing.T) {
	far, err := remote.New(remote.Config{BaseURL: "http://localhost:1", Graph: "research", APIKey: "sesame"})
	require.NoError(t, err)
	agents := []async.Agent{{Name: "far", Description: "Is far away.", Graph: far}}
	config := deepagent.Config{Model: obedient, AsyncSubAgents: agents, SubAgents: []deepagent.SubAgent{{Name: "twin", Description: "A fork.", Fork: true}}}
	agent, err := deepagent.New(t.Context(), config)
	require.NoError(t, err)
	document, err := deepagent.Describe(t.Context(), agent)
	require.NoError(t, err)
	data, err := json.Marshal(document)
	require.NoError(t, err)
	assert.NotRegexp(t, "sesame|localhost", string(data))
	var described any
	require.NoError(t, json.Unmarshal(data, &described))
	assert.Equal(t, "research", servertest.At(described, "subagents", 0, "remote_graph"))
	assert.NotContains(t, fmt.Sprint(servertest.At(described, "subagents", 1)), "start_async_task")
	assert.Len(t, servertest.At(described, "subagents", 2, "tools"), len(servertest.At(described, "tools").([]any)), "a fork is shown the same tools")

	_, err = deepagent.New(t.Context(), deepagent.Config{Model: obedient, AsyncSubAgents: agents, Sealed: true})
	require.ErrorContains(t, err, `sub-agent "far" is async`)
	dispatch := async.Middleware(agents...)
	_, err = deepagent.New(t.Context(), deepagent.Config{Model: obedient, Middleware: []react.Middleware{dispatch}, Sealed: true})
	require.ErrorContains(t, err, "adds sub-agents by hand")
	_, err = deepagent.New(t.Context(), deepagent.Config{Model: obedient, AsyncSubAgents: []async.Agent{{Name: "general-purpose"}}})
	assert.Regexp(t, `(?s)has no Graph.*has no description.*both named`, err)
}

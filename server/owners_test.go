package server_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func byHeader(r *http.Request) (string, error) { return r.Header.Get("X-User"), nil }

func (f fixture) as(user string) fixture {
	f.Client = f.With("X-User", user)
	return f
}

// furnish makes one thing of each kind, all marked with the word "treasure", and returns
// what puts their ids into a route or a body.
func furnish(ok func(route string, body any) any) *strings.Replacer {
	marked := object{"mark": "treasure"}
	ok("POST /assistants", object{"assistant_id": "a", "graph_id": "ledger", "name": "treasure", "context": marked})
	ok("POST /threads", object{"thread_id": "t", "metadata": marked})
	ok("PUT /store/items", object{"namespace": []string{"n", "treasure"}, "key": "k", "value": marked})
	ok("PUT /store/items", object{"namespace": []string{"n"}, "key": "k", "value": marked})
	run := at(ok("POST /threads/t/runs", do("ask treasure", "metadata", marked)), "run_id").(string)
	ok("GET /threads/t/runs/"+run+"/join", nil)
	cron := at(ok("POST /threads/t/runs/crons", do("treasure", "schedule", "0 0 1 1 *")), "cron_id").(string)
	return strings.NewReplacer("{thread_id}", "t", "{run_id}", run, "{assistant_id}", "a", "{cron_id}", cron, "{checkpoint_id}", "2", "{namespace}", "n")
}

const runBody = `"assistant_id": "ledger", "input": {"order": "x"}`

// samples holds a valid body for each route that takes one, by the end of its pattern.
// Where the route takes ids, they are those of furnish.
var samples = map[string][]string{
	"/runs": {`{` + runBody + `, "if_not_exists": "create", "multitask_strategy": "rollback", "config": {"recursion_limit": 5, "configurable": {"checkpoint_id": "2"}}}`},
	"/runs/wait": {
		`{"assistant_id": "{assistant_id}", "command": {"resume": "yes", "update": [["entries", ["e"]]], "goto": ["open"]}, "durability": "exit", "metadata": {"a": 1}}`,
	},
	"/runs/stream":      {`{` + runBody + `, "stream_mode": ["values", "debug"], "interrupt_before": "*", "after_seconds": 0, "context": {}}`},
	"/runs/batch":       {`[{` + runBody + `, "thread_id": "{thread_id}"}]`},
	"/runs/cancel":      {`{"run_ids": ["{run_id}"]}`, `{"status": "all"}`, `{"thread_id": "{thread_id}", "status": "pending"}`},
	"/runs/crons":       {`{"assistant_id": "{assistant_id}", "schedule": "0 0 1 1 *", "timezone": "UTC", "end_time": "2999-01-01T00:00:00+01:00"}`},
	"/crons/search":     {`{}`, `{"thread_id": "{thread_id}", "sort_by": "end_time", "select": ["payload"]}`},
	"/crons/count":      {`{}`, `{"assistant_id": "ledger", "enabled": true}`},
	"/{cron_id}":        {`{"enabled": false, "metadata": {"a": 1}}`},
	"/threads":          {`{"thread_id": "{thread_id}", "if_exists": "do_nothing"}`, `{"metadata": {"graph_id": "ledger"}, "supersteps": [{"updates": [{"values": {"order": "x"}, "as_node": "open"}]}]}`},
	"/threads/search":   {`{}`, `{"ids": ["{thread_id}"], "metadata": {"mark": "treasure"}, "limit": 5, "sort_by": "status"}`},
	"/threads/prune":    {`{"thread_ids": ["{thread_id}"], "strategy": "keep_latest"}`, `{"thread_ids": ["{thread_id}"]}`},
	"/{thread_id}":      {`{"metadata": {"a": 1}}`},
	"/state":            {`{"values": {"entries": {"__overwrite__": ["x"]}}, "as_node": "open", "checkpoint": {"checkpoint_id": "2", "checkpoint_ns": ""}}`},
	"/state/checkpoint": {`{"checkpoint": {"checkpoint_id": "2"}, "subgraphs": true}`},
	"/copy":             {`{}`},
	"/history":          {`{"limit": 2, "before": "3", "metadata": {"step": 0}}`},
	"/commands":         {`{"id": 1, "method": "state.get"}`, `{"id": 1, "method": "state.listCheckpoints"}`, `{"id": 1, "method": "run.start", "params": {` + runBody + `}}`},
	"/stream/events":    {`{"channels": ["values", "lifecycle"], "since": 1}`},
	"/assistants":       {`{"assistant_id": "{assistant_id}", "graph_id": "ledger", "if_exists": "do_nothing", "config": {"tags": ["a"]}}`},
	"/{assistant_id}":   {`{"name": "x", "context": {"a": 1}}`},
	"/latest":           {`{"version": 1}`},
	"PUT /store/items":  {`{"namespace": ["n"], "key": "k", "value": {"a": 1}, "ttl": 5}`},
	"ETE /store/items":  {`{"namespace": ["n"], "key": "k"}`},
	"/items/search":     {`{"namespace_prefix": []}`, `{"namespace_prefix": ["owner:ann"], "filter": {"a": {"$ne": 1}}}`},
	"/store/namespaces": {`{}`, `{"prefix": ["*"], "suffix": ["treasure"], "max_depth": 3}`},
}

// calls returns valid requests for a route, as its method and path, and some bodies.
func calls(route web.Route, ids *strings.Replacer) (call string, bodies []string) {
	if call = ids.Replace(route.Pattern); call == "GET /store/items" {
		call += "?namespace=n&key=k"
	}
	for end, given := range samples {
		if strings.HasSuffix(route.Pattern, end) && (route.Body || call[0] == 'P') {
			for _, body := range given {
				bodies = append(bodies, ids.Replace(body))
			}
		}
	}
	if bodies == nil {
		bodies = []string{""}
	}
	return call, bodies
}

func TestNoRouteReachesAnotherOwnersThings(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{Authenticate: byHeader})
	ann := f.as("ann")
	ids := furnish(ann.OK)
	ann.start("/threads/u", do("treasure", "if_not_exists", "create", "after_seconds", 3600))
	holdings := func() (all []any) {
		for _, route := range []string{"POST /threads/search", "GET /threads/t/runs", "GET /threads/u/runs", "POST /threads/t/history", "POST /assistants/search", "POST /store/items/search"} {
			all = append(all, ann.OK(route, nil))
		}
		return append(all, ann.OK("POST /runs/crons/search", object{"select": []string{"cron_id", "updated_at", "enabled"}}))
	}
	before := holdings()
	for _, route := range routes() {
		call, bodies := calls(route, ids)
		for _, body := range bodies {
			// The second name differs from the first only once it is escaped for the store.
			for _, user := range []string{"bob", "%61nn"} {
				got := f.as(user).Do(call, body)
				require.NotContains(t, got.Body, "treasure", call)
				if strings.Contains(route.Pattern, "_id}") && route.Unsupported == "" && !strings.Contains(got.Body, `"type":"error"`) {
					require.Equal(t, http.StatusNotFound, got.Status, "%s: %s", call, got.Body)
				}
			}
		}
	}
	require.Equal(t, before, holdings())
	require.EqualValues(t, 0, f.as("cy").OK("POST /threads/count", nil))
	require.EqualValues(t, 0, f.as("cy").OK("POST /runs/crons/count", nil))
	require.EqualValues(t, 1, f.as("cy").OK("POST /assistants/count", nil), "the graph's own")
}

// unsampled matches the inspector, the streams that never end, and a subgraph, which the ledger lacks.
var unsampled = regexp.MustCompile(` /ui|/\{\$\}|/events$|thread_id\}/stream$|namespace\}`)

func TestEverySampleIsAcceptedFromItsOwner(t *testing.T) {
	t.Parallel()
	for _, route := range routes() {
		if route.Unsupported != "" || unsampled.MatchString(route.Pattern) {
			continue
		}
		f := serve(t, inMemory(server.Config{Authenticate: byHeader})).as("ann")
		call, bodies := calls(route, furnish(f.OK))
		for _, body := range bodies {
			got := f.Do(call, body)
			require.Less(t, got.Status, 300, "%s: %s", call, got.Body)
		}
		f.Stop()
	}
}

func TestAuthorizeChoosesTheOwnerAndRefusesActions(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{APIKey: "key", Authenticate: byHeader, Authorize: func(_ context.Context, a server.Access) (string, error) {
		team, role, _ := strings.Cut(a.User, "/")
		if (role == "viewer" && a.Action != "read") || (role == "starter" && a.Resource != "runs" && a.Resource != "crons") || (role == "starter" && a.Action != "create") {
			return "", errors.New("ask an editor")
		}
		return team, nil
	}})
	editor, viewer, starter := f.as("red/editor"), f.as("red/viewer"), f.as("red/starter")
	ids := furnish(editor.OK)
	require.Equal(t, "open ask treasure", viewer.entries("/threads/t"))
	require.Subset(t, at(starter.OK("POST /threads/t/runs/wait", do("who")), "caller"), object{"User": "red/starter", "Owner": "red", "Thread": "t"})
	require.EqualValues(t, 1, f.With("X-Api-Key", "key").OK("POST /threads/count", nil))
	f.as("blue/editor").Refused(404, "no thread", "GET /threads/t", nil)

	for _, route := range routes() {
		if call, bodies := calls(route, ids); route.Action != web.Read && route.Resource != "" {
			viewer.Refused(403, "ask an editor", call, bodies[0])
		}
	}
	// These do more than their route says.
	viewer.Refused(403, "create threads", "POST /threads/t/copy", nil)
	viewer.Refused(403, "update runs", ids.Replace("GET /threads/t/runs/{run_id}/stream?cancel_on_disconnect=1"), nil)
	viewer.Refused(403, "create runs", "POST /threads/t/commands", object{"id": 1, "method": "run.start", "params": do("x")})
	starter.Refused(403, "create threads", "POST /threads/u/runs", do("x", "if_not_exists", "create"))
	starter.Refused(403, "update runs", "POST /threads/t/runs", do("x", "multitask_strategy", "rollback"))
	starter.Refused(403, "update runs", "POST /threads/t/runs/crons", do("x", "multitask_strategy", "interrupt", "schedule", "@daily"))
}

func TestAStrategyCancelsOnlyRunsThatTheCallerMayUpdate(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{Authenticate: byHeader, Authorize: func(_ context.Context, a server.Access) (string, error) {
		// A user such as "bob/ann" may do all but update as the second name, if any.
		self, other, wider := strings.Cut(a.User, "/")
		if wider && a.Action != "update" {
			return other, nil
		}
		return self, nil
	}})
	ann := f.as("ann")
	thread := ann.Thread()
	run := ann.block(thread)
	for user, status := range map[string]int{"bob/": 404, "bob/ann": 403} {
		bob, body := f.as(user), do("x", "multitask_strategy", "rollback")
		bob.Refused(status, "", "POST "+thread+"/runs", body)
		bob.Refused(status, "", "POST /runs/batch", []any{do("x", "multitask_strategy", "interrupt", "thread_id", idOf(thread))})
		bob.Refused(status, "", "POST "+thread+"/runs/crons", do("x", "multitask_strategy", "interrupt", "schedule", "@daily"))
		require.NotContains(t, bob.Do("POST "+thread+"/commands", object{"id": 1, "method": "run.start", "params": body}).Body, "success")
		bob.OK("POST "+thread+"/runs", do("x"))
	}
	f.proceed <- struct{}{}
	ann.OK("GET "+run+"/join", nil)
	require.Equal(t, "success", ann.status(run))
}

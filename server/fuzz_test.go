package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/store"
)

// target is a new server in memory, called without a network. It fails the test for a
// status from 500, a logged error or a panic, even one that the engine has caught.
type target struct {
	t      *testing.T
	server *server.Server
}

func newTarget(t *testing.T, graphs map[string]graph.Runnable) target {
	var log bytes.Buffer
	s := build(t, server.Config{Graphs: graphs, Store: store.NewMemory(store.Config{}), Authenticate: byHeader, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, s.Start(t.Context()))
	t.Cleanup(func() {
		require.NoError(t, s.Shutdown(t.Context()))
		for _, sign := range []string{"level=ERROR", "runtime error"} {
			require.NotContains(t, log.String(), sign)
		}
	})
	return target{t, s}
}

// leaver is a client that leaves a stream after a while.
type leaver struct {
	*httptest.ResponseRecorder
	after time.Duration
	leave func()
}

func (l leaver) Flush() { time.AfterFunc(l.after, l.leave) }

func (x target) send(call, query, lastEvent, body string, patience time.Duration) *httptest.ResponseRecorder {
	ctx, leave := context.WithCancel(x.t.Context())
	defer leave()
	method, path, _ := strings.Cut(call, " ")
	r := httptest.NewRequestWithContext(ctx, method, "http://localhost"+path, strings.NewReader(body))
	if r.Header = (http.Header{"X-User": {"ann"}, "Last-Event-Id": {lastEvent}}); query != "" {
		r.URL.RawQuery = query
	}
	w := httptest.NewRecorder()
	func() {
		defer func() {
			// That is how a stream ends whose client has left.
			if value := recover(); value != nil && (value != http.ErrAbortHandler || ctx.Err() == nil) { //nolint:errorlint // never wrapped
				panic(value)
			}
		}()
		x.server.ServeHTTP(leaver{w, patience, leave}, r)
	}()
	require.Less(x.t, w.Code, 500, "%s: %s", call, w.Body)
	return w
}

func (x target) ok(call string, body any) (answer any) {
	data, err := json.Marshal(body)
	require.NoError(x.t, err)
	w := x.send(call, "", "", string(data), time.Hour)
	require.Less(x.t, w.Code, 300, "%s: %s", call, w.Body)
	_ = json.Unmarshal(w.Body.Bytes(), &answer) // there may be no content
	return answer
}

var sampleParams = map[string]string{
	"limit": "5", "offset": "0", "status": "success", "select": "metadata", "action": "rollback", "wait": "1", "xray": "2",
	"stream_mode": "updates", "stream_modes": "lifecycle", "namespace": "n", "key": "k", "checkpoint_id": "2",
}

// FuzzRequests sends anything to any route, on a server that has one thing of each kind.
func FuzzRequests(f *testing.F) {
	table := slices.DeleteFunc(routes(), func(route web.Route) bool { return route.Resource == "" })
	for i, route := range table {
		query := url.Values{}
		for _, name := range route.Params {
			query.Set(name, sampleParams[name])
		}
		_, bodies := calls(route, strings.NewReplacer())
		for _, body := range bodies {
			f.Add(uint8(i), "t", query.Encode(), "", body)
		}
	}
	f.Fuzz(func(t *testing.T, route uint8, thread, query, lastEvent, body string) {
		x := newTarget(t, nil)
		ids := furnish(x.ok)
		pattern := strings.Replace(table[int(route)%len(table)].Pattern, "{thread_id}", url.PathEscape(thread), 1)
		x.send(ids.Replace(pattern), query, lastEvent, ids.Replace(body), 5*time.Millisecond)
		// What was accepted must be readable.
		for _, call := range []string{"POST /threads/search", "POST /assistants/search", "POST /runs/crons/search", "POST /store/items/search"} {
			x.ok(call, nil)
		}
	})
}

var agentSamples = []string{
	`"input": {"messages": ["hi", ["ai", "ho"], {"role": "user", "id": "m", "content": [{"type": "text", "text": "write it"}]}]}`,
	`"input": {"messages": {"type": "human", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}}`,
	`"input": {"messages": [{"lc": 1, "id": ["AIMessage"], "kwargs": {"tool_calls": [{"id": "c", "name": "ls", "args": {}}], "usage_metadata": {"input_tokens": 1}}}, {"type": "tool", "tool_call_id": "c"}]}`,
	`"input": {"messages": [{"type": "remove", "id": "__remove_all__"}, "hi"], "files": {"/a": {"content": "x"}, "/b": null}}`,
	`"command": {"resume": {"decisions": [{"type": "approve"}]}}`,
	`"command": {"resume": {"decisions": [{"type": "edit", "edited_action": {"name": "publish", "args": {"text": "x"}}}]}}`,
	`"command": {"update": {"messages": {"__overwrite__": []}}, "goto": ["model"]}`,
	`"command": {"goto": {"node": "tools", "input": "c"}}, "checkpoint_id": "2"`,
	`"command": {"goto": "tools"}`,
}

// FuzzAgentRuns gives any input or command to an agent that waits for an approval.
func FuzzAgentRuns(f *testing.F) {
	for _, fields := range agentSamples {
		f.Add(fields)
	}
	agent, err := servertest.Agent(graph.Config{})
	require.NoError(f, err)
	modes, err := json.Marshal(everyMode)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, fields string) {
		x := newTarget(t, map[string]graph.Runnable{"agent": agent})
		x.ok("POST /threads/t/runs/wait", servertest.Say("publish it", "if_not_exists", "create"))
		x.send("POST /threads/t/runs/stream", "", "", `{"assistant_id": "agent", "stream_mode": `+string(modes)+`, `+fields+`}`, 200*time.Millisecond)
		x.send("POST /threads/t/history", "", "", "", 0)
	})
}

// FuzzFields puts one value in each place of a valid body in turn. That reaches further
// than changing bytes does, which mostly breaks the JSON.
func FuzzFields(f *testing.F) {
	var table [][2]string
	for _, route := range routes() {
		if call, bodies := calls(route, strings.NewReplacer()); bodies[0] != "" {
			for _, body := range bodies {
				table = append(table, [2]string{call, body})
			}
		}
	}
	for _, fields := range agentSamples {
		table = append(table, [2]string{"POST /runs", `{"assistant_id": "agent", ` + fields + `}`})
	}
	odd := []string{`null`, `""`, `[null]`, `-1`, `{"": null}`, `1e999`, `"\u0000"`, `9223372036854775807`, `[]`, `{}`, `true`, `"\ud800"`, `[[]]`, `"*"`, `0`}
	for sample := range table {
		f.Add(uint8(sample), uint8(0), "")
	}
	agent, err := servertest.Agent(graph.Config{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, sample, choice uint8, value string) {
		if !json.Valid([]byte(value)) {
			value = odd[(int(choice)+len(value))%len(odd)]
		}
		app, err := newLedger(func(context.Context, string) error { return nil })
		require.NoError(t, err)
		x := newTarget(t, map[string]graph.Runnable{"ledger": app, "agent": agent})
		ids, chosen := furnish(x.ok), table[int(sample)%len(table)]
		var body any
		require.NoError(t, json.Unmarshal([]byte(ids.Replace(chosen[1])), &body))
		for _, variant := range replacements(body, json.RawMessage(value)) {
			data, err := json.Marshal(variant)
			require.NoError(t, err)
			x.send(ids.Replace(chosen[0]), "", "", string(data), 5*time.Millisecond)
		}
	})
}

// replacements returns copies of decoded JSON, each with value in another place.
func replacements(whole, value any) (all []any) {
	switch whole := whole.(type) {
	case []any:
		for i := range whole {
			for _, part := range replacements(whole[i], value) {
				all = append(all, slices.Replace(slices.Clone(whole), i, i+1, part))
			}
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(whole)) {
			for _, part := range replacements(whole[key], value) {
				changed := maps.Clone(whole)
				changed[key] = part
				all = append(all, changed)
			}
		}
	}
	return append(all, value)
}

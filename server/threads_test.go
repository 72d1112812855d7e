package server_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
)

func TestThreadsAreCreatedPatchedAndFound(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	made := f.OK("POST /threads", `{"thread_id": "a/é b", "metadata": {"team": "x", "big": 9007199254740993}}`)
	const a = "/threads/a%2F%C3%A9%20b"
	require.Equal(t, made, f.OK("GET "+a, nil))
	require.Contains(t, f.Do("GET "+a, nil).Body, "9007199254740993")
	f.Refused(409, "exists", "POST /threads", object{"thread_id": "a/é b"})
	require.Equal(t, made, f.OK("POST /threads", object{"thread_id": "a/é b", "if_exists": "do_nothing"}))
	f.Refused(422, "plain text", "POST /threads", object{"thread_id": "a\n"})

	patched := f.OK("PATCH "+a, object{"metadata": object{"title": "T"}})
	require.Subset(t, at(patched, "metadata"), object{"team": "x", "title": "T"})
	f.OK("POST /threads/b/runs/wait", do("ask", "if_not_exists", "create"))
	f.OK("POST /threads/c/runs/wait", do("fail", "if_not_exists", "create"))
	for body, want := range map[string]string{
		``:                            "c, b, a/é b",
		`{"metadata": {"team": "x"}}`: "a/é b",
		`{"status": "interrupted"}`:   "b",
		`{"status": "error"}`:         "c",
		`{"ids": ["b", "z"]}`:         "b",
		"\ufeff{\"ids\":\r\n[\"b\"]}": "b",
		`{"sort_by": "thread_id", "sort_order": "asc", "offset": 1, "limit": 1}`: "b",
	} {
		require.Equal(t, want, joined(f.OK("POST /threads/search", body), "thread_id"), body)
	}
	require.Equal(t, []any{object{"status": "error"}}, f.OK("POST /threads/search", object{"limit": 1, "select": []string{"status"}}))
	require.EqualValues(t, 2, f.OK("POST /threads/count", object{"metadata": object{"graph_id": "ledger"}}))
}

func TestDeletingAThreadLeavesNothing(t *testing.T) {
	t.Parallel()
	config := onFile(t, "")
	f := serve(t, config)
	thread := f.Thread()
	f.OK("POST "+thread+"/runs/crons", do("x", "schedule", "0 0 1 1 *"))
	run := f.block(thread)
	f.Refused(409, "busy", "DELETE "+thread, nil)
	f.OK("POST "+run+"/cancel?wait=1", nil)
	f.OK("DELETE "+thread, nil)
	f.Refused(404, "no thread", "GET "+thread, nil)
	f.Refused(404, "no run", "GET "+run, nil)
	require.Empty(t, stored(t, config, idOf(thread)))
}

func TestCopyAndPrune(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	f.OK("POST "+thread+"/copy", nil)
	run := f.start(thread, do("ask"))
	f.OK("GET "+run+"/join", nil)
	twin := "/threads/" + at(f.OK("POST "+thread+"/copy", nil), "thread_id").(string)
	require.Equal(t, "interrupted", f.status(twin))
	f.OK("POST "+twin+"/runs/wait", answer("twin"))
	require.Equal(t, "open ask, close twin", f.entries(twin))

	require.Equal(t, object{"pruned_count": 1.0}, f.OK("POST /threads/prune", object{"thread_ids": []string{idOf(thread), "none"}, "strategy": "keep_latest"}))
	require.Len(t, f.OK("POST "+thread+"/history", nil), 1)
	f.Refused(410, "no longer kept", "GET "+run+"/stream", nil)
	require.Equal(t, "open ask, close own", joined(at(f.OK("POST "+thread+"/runs/wait", answer("own")), "entries")))
	f.OK("POST /threads/prune", object{"thread_ids": []string{idOf(thread)}})
	f.Refused(404, "no thread", "GET "+thread, nil)
	require.Equal(t, "open ask, close twin", f.entries(twin))
}

func TestHistoryUpdatesAndForks(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	require.Empty(t, at(f.OK("GET "+thread+"/state", nil), "values"))
	require.Equal(t, []any{}, f.OK("POST "+thread+"/history", nil))
	f.OK("POST "+thread+"/runs/wait", do("a", "metadata", object{"by": "me"}))

	history := f.OK("POST "+thread+"/history", nil)
	require.Equal(t, ", close, open, __start__", joined(history, "next", 0))
	middle := at(history, 1, "checkpoint")
	require.Equal(t, middle, at(history, 0, "parent_checkpoint"))
	require.Equal(t, "me", at(history, 0, "metadata", "by"))
	require.Equal(t, at(history, 1), f.OK("POST "+thread+"/state/checkpoint", object{"checkpoint": middle}))
	require.Equal(t, at(history, 1), f.OK("GET "+thread+"/state/"+at(middle, "checkpoint_id").(string), nil))
	for _, before := range []any{middle, at(middle, "checkpoint_id"), object{"configurable": middle}} {
		require.Equal(t, []any{at(history, 2)}, f.OK("POST "+thread+"/history", object{"before": before, "limit": 1}))
	}
	require.Equal(t, []any{at(history, 3)}, f.OK("POST "+thread+"/history", object{"metadata": object{"source": "input"}}))
	require.Equal(t, object{"values": object{"order": "a"}}, f.OK("GET "+thread+"/state?select=values.order", nil))
	f.Refused(404, "999", "GET "+thread+"/state/999", nil)

	fork := at(f.OK("POST "+thread+"/state", object{"values": object{"order": "b"}, "checkpoint": middle}), "checkpoint")
	f.OK("POST "+thread+"/runs/wait", do("", "input", nil, "checkpoint", fork))
	require.Equal(t, "open a, close b", f.entries(thread))
	f.OK("POST "+thread+"/state", object{"values": object{"entries": []string{"by hand"}}, "as_node": "open"})
	require.Equal(t, []any{"close"}, at(f.OK("GET "+thread+"/state", nil), "next"))
	f.Refused(422, "nobody", "POST "+thread+"/state", object{"as_node": "nobody"})
	f.Refused(422, "does not fit", "POST "+thread+"/state", object{"values": object{"order": 1}})
	require.Equal(t, "open a, close b, by hand", f.entries(thread))

	f.block(thread)
	f.Refused(409, "busy", "POST "+thread+"/state", object{"values": object{"order": "c"}})
}

func TestAThreadStartsFromSupersteps(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	seed := func(node string) object {
		update := object{"values": object{"order": "seeded"}, "as_node": node, "command": nil}
		return object{"thread_id": "t", "supersteps": []any{object{"updates": []any{update}}}}
	}
	f.Refused(422, "nobody", "POST /threads", seed("nobody"))
	require.Equal(t, "seeded", at(f.OK("POST /threads", seed("open")), "values", "order"))
	require.Equal(t, "close seeded", joined(at(f.OK("POST /threads/t/runs/wait", do("", "input", nil)), "entries")))
}

func TestASubAgentsStateIsReadThroughItsTask(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, server.Config{})
	thread := c.Thread()
	c.OK("POST "+thread+"/runs/wait", servertest.Say("delegate publish it"))
	task := at(c.OK("GET "+thread+"/state?subgraphs=true", nil), "tasks", 0)
	require.Equal(t, "publish it", at(task, "state", "values", "messages", 0, "content"))
	history := c.OK("POST "+thread+"/history", object{"checkpoint": object{"checkpoint_ns": at(task, "checkpoint", "checkpoint_ns")}})
	require.Equal(t, at(task, "state", "checkpoint"), at(history, 0, "checkpoint"))
	require.Equal(t, "Done: Done: published it", at(c.OK("POST "+thread+"/runs/wait", servertest.Approve()), "messages", -1, "content"))
}

func TestThreadsOfAnotherProgramAreServedAndHaveNoOwner(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "threads.db")
	config := onFile(t, path)
	config.APIKey, config.Authenticate = "key", byHeader
	f := serve(t, config)
	app, err := newLedger(nil)
	require.NoError(t, err)
	own, err := graph.UntypedOf(app)
	require.NoError(t, err)
	own, err = own.SavingTo(servertest.Open(t, path))
	require.NoError(t, err)
	for _, id := range []string{"a", "b"} {
		_, err = own.Invoke(t.Context(), graph.Update(order.Write("ask")), graph.Thread(id))
		require.NoError(t, err)
	}

	ann, admin := f.as("ann"), f.With("X-Api-Key", "key")
	ann.Refused(409, "exists", "POST /threads", object{"thread_id": "a"})
	ann.Refused(404, "no thread", "POST /threads/a/runs", do("x", "if_not_exists", "create"))
	require.Equal(t, "b, a", joined(admin.OK("POST /threads/search", object{"status": "interrupted"}), "thread_id"))
	require.Equal(t, "open ask, close it", joined(at(admin.OK("POST /threads/b/runs/wait", answer("it")), "entries")))
}

func TestALongListIsSentAsItIsRead(t *testing.T) {
	t.Parallel()
	f, long := serve(t, server.Config{}), strings.Repeat("x", 200<<10)
	thread := f.Thread()
	f.OK("POST "+thread+"/runs/wait", do(long))
	history := f.OK("POST "+thread+"/history", nil)
	require.Len(t, history, 4)
	require.True(t, at(history, 0, "values", "entries", 1) == "close "+long)
	f.OK("POST "+thread+"/copy", nil)
	f.Thread()
	require.Len(t, f.OK("POST /threads/search", nil), 3)
}

package server_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

func TestAnAssistantsVersionsConfigureItsRuns(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	body := object{
		"assistant_id": "a", "graph_id": "ledger", "metadata": object{"m": 1},
		"config": object{"configurable": object{"x": "own", "y": "own"}}, "context": object{"x": "own", "y": "own"},
	}
	made := f.OK("POST /assistants", body)
	require.Equal(t, made, f.OK("GET /assistants/a", nil))
	f.Refused(409, "exists", "POST /assistants", body)
	f.Refused(409, "exists", "POST /assistants", object{"assistant_id": "ledger", "graph_id": "ledger"})
	f.Refused(404, "no graph", "POST /assistants", object{"graph_id": "none"})
	f.Refused(409, "graph itself", "DELETE /assistants/ledger", nil)

	seen := func() any {
		mine := object{"y": "run"}
		return at(f.OK("POST /runs/wait", do("who", "assistant_id", "a", "config", object{"configurable": mine}, "context", mine)), "caller")
	}
	both := object{"x": "own", "y": "run"}
	require.Subset(t, seen(), object{"Assistant": "a", "Graph": "ledger", "Config": object{"configurable": both}, "Context": both})

	patched := f.OK("PATCH /assistants/a", object{"name": "Two", "context": object{}, "metadata": object{"n": 2}})
	require.Subset(t, patched, object{"version": 2.0, "metadata": object{"m": 1.0, "n": 2.0}, "config": at(made, "config")})
	require.Equal(t, object{"y": "run"}, at(seen(), "Context"))
	require.EqualValues(t, 1, at(f.OK("POST /assistants/a/latest", object{"version": 1}), "version"))
	require.Equal(t, both, at(seen(), "Context"))
	require.EqualValues(t, 3, at(f.OK("PATCH /assistants/a", object{"name": "Three"}), "version"))
	require.Equal(t, "Three, Two, Untitled", joined(f.OK("POST /assistants/a/versions", nil), "name"))
	f.Refused(404, "1 to 3", "POST /assistants/a/latest", object{"version": 4})
}

func TestAssistantsAreFoundAndDeleted(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	for _, id := range []string{"a", "b"} {
		f.OK("POST /assistants", object{"assistant_id": id, "graph_id": "ledger", "name": "Clerk " + id, "metadata": object{"id": id}})
		f.OK("POST /threads/"+id+"/runs/wait", do("x", "assistant_id", id, "if_not_exists", "create"))
		f.OK("POST /runs/crons", do("x", "assistant_id", id, "schedule", "0 0 1 1 *"))
	}
	for body, want := range map[string]string{
		``: "b, a, ledger", `{"name": "CLERK"}`: "b, a", `{"metadata": {"id": "a"}}`: "a", `{"graph_id": "none"}`: "",
		`{"sort_by": "assistant_id", "sort_order": "asc", "offset": 1}`: "b, ledger",
	} {
		require.Equal(t, want, joined(f.OK("POST /assistants/search", body), "assistant_id"), body)
	}
	require.Equal(t, "2", f.Do("POST /assistants/search", object{"limit": 2}).Header.Get("X-Pagination-Next"))
	require.EqualValues(t, 3, f.OK("POST /assistants/count", nil))

	f.OK("DELETE /assistants/a?delete_threads=true", nil)
	require.Equal(t, "b", joined(f.OK("POST /runs/crons/search", nil), "assistant_id"))
	f.OK("DELETE /assistants/b", nil)
	require.Equal(t, "b", joined(f.OK("POST /threads/search", nil), "thread_id"))
	f.Refused(404, "no assistant", "POST /runs", do("x", "assistant_id", "b"))
	f.OK("POST /assistants", object{"assistant_id": "b", "graph_id": "ledger"})
	require.Equal(t, "Untitled", joined(f.OK("POST /assistants/b/versions", nil), "name"))
}

func TestAGraphIsDescribed(t *testing.T) {
	t.Parallel()
	inner, err := newLedger(nil)
	require.NoError(t, err)
	g := graph.New[ledger](order, entries)
	g.AddSubgraph("inner", inner)
	g.AddEdge(graph.Start, "inner")
	outer, err := g.Compile(graph.Config{})
	require.NoError(t, err)
	f := serve(t, server.Config{Graphs: map[string]graph.Runnable{"outer": outer}})
	require.Contains(t, at(f.OK("GET /assistants/ledger/graph", nil), "edges"), object{"source": "open", "target": "close", "conditional": false})
	require.NotContains(t, joined(at(f.OK("GET /assistants/outer/graph?xray=false", nil), "nodes"), "id"), "inner:open")
	require.Contains(t, joined(at(f.OK("GET /assistants/outer/graph?xray=true", nil), "nodes"), "id"), "inner:open")
	require.Equal(t, "string", at(f.OK("GET /assistants/outer/schemas", nil), "input_schema", "properties", "order", "type"))
	require.NotNil(t, at(f.OK("GET /assistants/outer/subgraphs", nil), "inner", "state_schema", "properties", "caller"))
	require.Equal(t, f.OK("GET /assistants/outer/subgraphs", nil), f.OK("GET /assistants/outer/subgraphs/inner", nil))
	f.Refused(404, "no subgraph", "GET /assistants/outer/subgraphs/none", nil)
}

func TestAnAssistantsVersionsAreLimited(t *testing.T) {
	t.Parallel()
	config := inMemory(server.Config{})
	f := serve(t, config)
	id := at(f.OK("POST /assistants", object{"graph_id": "ledger"}), "assistant_id").(string)
	row, err := tables.Of(config.Tables).Get(t.Context(), "assistant", id)
	require.NoError(t, err)
	row.Data = bytes.Replace(row.Data, []byte(`"versions":1`), []byte(`"versions":9999`), 1)
	require.NoError(t, tables.Of(config.Tables).Change(t.Context(), id, func(tx tables.Tx) error { return tx.Put(row) }))

	require.EqualValues(t, 10_000, at(f.OK("PATCH /assistants/"+id, object{"name": "last"}), "version"))
	f.Refused(409, "10000 versions", "PATCH /assistants/"+id, object{"name": "more"})
}

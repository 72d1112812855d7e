package server_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/store"
)

func TestTheStore(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{APIKey: "key", Authenticate: byHeader})
	// An owner's labels and those of the key's holder are kept in different forms.
	for _, c := range []*servertest.Client{f.With("X-Api-Key", "key"), f.as("ann@example.com").Client} {
		c.OK("PUT /store/items", object{"namespace": []string{"a", "b"}, "key": "one", "value": object{"n": 1}, "ttl": 5, "index": false})
		c.OK("PUT /store/items", object{"namespace": []string{"a", "c"}, "key": "two", "value": object{"n": 2}})
		item := c.OK("GET /store/items?namespace=a.b&key=one", nil)
		require.Subset(t, item, object{"namespace": []any{"a", "b"}, "key": "one", "value": object{"n": 1.0}})
		require.NotNil(t, at(item, "expires_at"))
		found := at(c.OK("POST /store/items/search", object{"namespace_prefix": []string{"a"}, "filter": object{"n": object{"$gt": 1}}}), "items")
		require.Equal(t, "c", joined(found, "namespace", 1))
		require.Equal(t, []any{[]any{"a"}}, at(c.OK("POST /store/namespaces", object{"max_depth": 1}), "namespaces"))
		require.Equal(t, []any{[]any{"a", "c"}}, at(c.OK("POST /store/namespaces", object{"suffix": []string{"c"}}), "namespaces"))
		c.OK("DELETE /store/items", object{"namespace": []string{"a", "b"}, "key": "one"})
		require.Nil(t, c.OK("GET /store/items?namespace=a.b&key=one", nil))

		c.Refused(422, "namespace", "PUT /store/items", object{"key": "k", "value": object{}})
		c.Refused(422, "a.b", "PUT /store/items", object{"namespace": []string{"a.b"}, "key": "k", "value": object{}})
		c.Refused(422, "object", "PUT /store/items", object{"namespace": []string{"a"}, "key": "k", "value": 1})
		c.Refused(422, "$near", "POST /store/items/search", object{"filter": object{"n": object{"$near": 1}}})
		c.Refused(422, "no embedder", "POST /store/items/search", object{"query": "similar"})
		c.Refused(422, "refresh_ttl", "GET /store/items?namespace=a&key=k&refresh_ttl=false", nil)
	}
}

func TestANodeSharesItemsWithItsOwnerOnly(t *testing.T) {
	t.Parallel()
	items := store.NewMemory(store.Config{})
	g := graph.New[ledger](order)
	g.AddNode("note", func(ctx context.Context, s ledger) (graph.Command, error) {
		run, err := graph.RunContextOf[server.Run](ctx)
		if err != nil {
			return graph.Command{}, err
		}
		return graph.Command{}, store.Put(ctx, items, run.Namespace("notes"), "k", s)
	})
	g.AddEdge(graph.Start, "note")
	app, err := g.Compile(graph.Config{Store: items})
	require.NoError(t, err)
	c := servertest.Start(t, server.Config{Graphs: map[string]graph.Runnable{"ledger": app}, Authenticate: byHeader})
	c.With("X-User", "ann").OK("POST /runs/wait", do("hers"))
	require.Equal(t, "hers", at(c.With("X-User", "ann").OK("GET /store/items?namespace=notes&key=k", nil), "value", "order"))
	require.Nil(t, c.With("X-User", "bob").OK("GET /store/items?namespace=notes&key=k", nil))
}

func TestAServerWithoutAStoreSaysHowToGetOne(t *testing.T) {
	t.Parallel()
	app, err := newLedger(nil)
	require.NoError(t, err)
	c := servertest.Start(t, server.Config{Graphs: map[string]graph.Runnable{"ledger": app}})
	c.Refused(422, "without an encryption key", "POST /store/items/search", nil)
}

package server_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
)

func TestEveryDataRouteNeedsTheKey(t *testing.T) {
	t.Setenv("DEEPSTEP_API_KEY", "key\r\n")
	f := serve(t, inMemory(server.Config{}))
	ids := furnish(f.With("x-api-key", "key").OK)
	for _, route := range routes() {
		call, bodies := calls(route, ids)
		if route.Resource == "" {
			require.True(t, route.Unsupported != "" || call == "GET /ok" || (ofInspector(route) && !strings.Contains(call, "thread")), call)
			continue
		}
		for _, key := range []string{"", "ke", "KEY"} {
			f.With("x-api-key", key).Refused(401, "x-api-key", call, bodies[0])
		}
	}
	require.Equal(t, object{"ok": true}, f.OK("GET /ok", nil))
	serve(t, inMemory(server.Config{Authenticate: byHeader})).Refused(401, "credentials", "POST /threads", nil)
}

// build returns a server of the ledger that has not started.
func build(t testing.TB, config server.Config) *server.Server {
	t.Helper()
	app, err := newLedger(func(context.Context, string) error { return nil })
	require.NoError(t, err)
	if config.Graphs == nil {
		config.Graphs = map[string]graph.Runnable{"ledger": app}
	}
	s, err := server.New(config)
	require.NoError(t, err)
	return s
}

// outside is a listener that claims an address which other machines could reach.
type outside struct{ net.Listener }

func (outside) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 80} }
func (outside) Close() error   { return nil }

func TestAnOpenServerStaysOnLoopback(t *testing.T) {
	t.Parallel()
	s := build(t, server.Config{})
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := s.Listen(address)
		require.ErrorContains(t, err, "DEEPSTEP_API_KEY")
	}
	require.ErrorContains(t, s.Serve(t.Context(), outside{}), "DEEPSTEP_API_KEY")

	// A program that mounts the handler opens the listener itself.
	ask := func(s *server.Server) int {
		ctx, w := context.WithValue(t.Context(), http.LocalAddrContextKey, outside{}.Addr()), httptest.NewRecorder()
		s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/ok", nil))
		return w.Code
	}
	require.Equal(t, http.StatusServiceUnavailable, ask(s))
	for s, want := range map[*server.Server]int{s: http.StatusForbidden, build(t, server.Config{APIKey: "key"}): http.StatusOK} {
		require.NoError(t, s.Start(t.Context()))
		require.Equal(t, want, ask(s))
		require.NoError(t, s.Shutdown(t.Context()))
		require.Error(t, s.Start(t.Context()))
	}
}

func TestAPageElsewhereCannotDriveTheServer(t *testing.T) {
	t.Parallel()
	f := serve(t, inMemory(server.Config{Hosts: []string{"Agents.Example:8080"}, Origins: []string{"HTTP://App.Example:5173/"}}))
	with := func(headers string) *servertest.Client {
		c := f.Client
		for header := range strings.FieldsSeq(headers) {
			name, value, _ := strings.Cut(header, "=")
			c = c.With(name, value)
		}
		return c
	}
	for _, headers := range []string{
		"Host=rebound.example", "Host=localhost.example", "Host=rebound.example Origin=http://rebound.example Sec-Fetch-Site=same-origin",
		"Origin=http://other.example", "Origin=null", "Origin=http://127.0.0.1:1", "Origin=http://app.example", "Origin=https://app.example:5173",
		"Sec-Fetch-Site=cross-site", "Sec-Fetch-Site=same-site Origin=http://localhost:1", "Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document",
	} {
		for _, route := range []string{"POST /threads", "GET /assistants/ledger", "OPTIONS /threads"} {
			got := with(headers).Do(route, nil)
			require.Equal(t, http.StatusForbidden, got.Status, "%s with %s", route, headers)
			require.Empty(t, got.Header.Get("Access-Control-Allow-Origin"))
		}
	}
	for _, headers := range []string{"", "Host=LOCALHOST:1", "Host=[::1]", "Host=agents.example", "Origin=" + f.URL, "Sec-Fetch-Site=same-origin", "Sec-Fetch-Site=none Sec-Fetch-Dest=document"} {
		require.EqualValues(t, 0, with(headers).OK("POST /threads/count", nil), headers)
	}
	with("Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document").OK("GET /ok", nil)

	allowed := with("Origin=http://app.example:5173 Sec-Fetch-Site=cross-site Access-Control-Request-Headers=x-api-key")
	preflight, refusal := allowed.Do("OPTIONS /threads", nil), allowed.Do("GET /threads/none", nil)
	require.Equal(t, http.StatusNoContent, preflight.Status)
	require.Equal(t, "x-api-key", preflight.Header.Get("Access-Control-Allow-Headers"))
	require.Equal(t, http.StatusNotFound, refusal.Status)
	require.Equal(t, "http://app.example:5173", refusal.Header.Get("Access-Control-Allow-Origin"))
}

func TestNewNamesEveryProblem(t *testing.T) {
	t.Parallel()
	app, err := newLedger(nil)
	require.NoError(t, err)
	_, err = server.New(server.Config{
		Graphs: map[string]graph.Runnable{"ledger": app}, Checkpointer: servertest.Open(t, ""),
		Hosts: []string{"*"}, Origins: []string{"*", "app.example"}, Limits: server.Limits{Body: -1},
	})
	for _, problem := range []string{"Config.Tables", "Config.Hosts", `Config.Origins has "*"`, `Config.Origins has "app.example"`, "Config.Limits.Body is negative"} {
		require.ErrorContains(t, err, problem)
	}
	_, err = server.New(server.Config{})
	require.ErrorContains(t, err, "Config.Graphs is empty")
}

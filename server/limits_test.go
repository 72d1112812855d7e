package server_test

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

func TestLimitsOfARequest(t *testing.T) {
	t.Parallel()
	const limit = 1<<20 + 1000
	f := serve(t, inMemory(server.Config{Limits: server.Limits{Body: limit}}))
	f.OK("POST /threads", strings.Repeat(" ", limit))
	f.Refused(413, "over the limit", "POST /threads", strings.Repeat(" ", limit+1))
	// A reader of unknown length is sent in chunks.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL+"/threads", io.MultiReader(strings.NewReader(strings.Repeat(" ", limit+1))))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)

	nested := func(depth int) string {
		return `{"metadata": {"\"[": ` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	f.OK("POST /threads", nested(100))
	f.Refused(422, "100 deep", "POST /threads", nested(101))

	thread, half := f.Thread(), strings.Repeat("x", 32<<10)
	f.Refused(422, "65536", "POST /threads", object{"metadata": object{"a": half, "b": half}})
	f.OK("PATCH "+thread, object{"metadata": object{"a": half}})
	f.Refused(422, "65536", "PATCH "+thread, object{"metadata": object{"b": half}})
	large := object{"a": strings.Repeat("x", 1<<20)}
	f.Refused(413, "1048576", "POST /assistants", object{"graph_id": "ledger", "context": large})
	f.Refused(413, "1048576", "POST /runs/crons", do("x", "schedule", "@daily", "context", large))

	f.OK("POST /threads/search", object{"limit": 1000})
	for _, route := range []string{"/threads/search", thread + "/history", "/assistants/search", "/runs/crons/search", "/store/items/search", "/store/namespaces"} {
		f.Refused(422, "1 to 1000", "POST "+route, object{"limit": 1001})
	}
	f.Refused(422, "at most 1000", "POST /threads/search", object{"ids": make([]string, 1001)})
	f.Refused(422, "at most 1000", "POST /runs/batch", make([]any, 1001))
	f.Refused(422, "after_seconds", "POST /runs", do("x", "after_seconds", 31*24*3600))
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, f.With("X-Padding", strings.Repeat(half, 3)).Do("GET /ok", nil).Status)
}

func TestTheLimitOfAssistantsAndCronsIsForEachOwner(t *testing.T) {
	t.Parallel()
	config := inMemory(server.Config{Authenticate: byHeader})
	f := serve(t, config)
	require.NoError(t, tables.Of(config.Tables).Change(t.Context(), "", func(tx tables.Tx) (err error) {
		for i := range 10_000 {
			err = errors.Join(err, tx.Put(tables.Row{Kind: "assistant", ID: strconv.Itoa(i), Owner: "ann"}), tx.Put(tables.Row{Kind: "cron", ID: strconv.Itoa(i), Owner: "ann"}))
		}
		return err
	}))
	for route, body := range map[string]object{"POST /assistants": {"graph_id": "ledger"}, "POST /runs/crons": do("x", "schedule", "@yearly")} {
		f.as("ann").Refused(409, "the limit", route, body)
		f.as("bob").OK(route, body)
	}
}

func TestLimitsOfTheQueue(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{Limits: server.Limits{Running: 1, Waiting: 2, PerThread: 2}})
	thread := f.Thread()
	f.block(thread)
	behind := f.start(thread, do("b"))
	f.Refused(429, "2 unfinished runs", "POST "+thread+"/runs", do("c"))
	f.Refused(429, "limit is 2", "POST /runs/batch", []any{do("c"), do("d")})
	beside := f.start("", do("c"))
	f.Refused(429, "limit is 2", "POST /runs", do("d"))
	require.Equal(t, "1", f.Do("POST /runs", do("d")).Header.Get("Retry-After"))
	require.Equal(t, "pending", f.status(beside))

	f.proceed <- struct{}{}
	require.Equal(t, "close b", at(f.OK("GET "+behind+"/join", nil), "entries", -1))
	require.Equal(t, "close c", at(f.OK("GET "+beside+"/join", nil), "entries", -1))
	f.OK("POST /runs", do("d"))
}

func TestTheLimitOfOpenStreams(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{Limits: server.Limits{Streams: 2}})
	thread := f.Thread()
	run := f.block(thread)
	first, second := f.Stream("GET "+run+"/stream", nil), f.Stream("GET "+run+"/join", nil)
	for _, route := range []string{"GET " + thread + "/stream", "POST " + thread + "/runs/wait", "POST " + run + "/cancel?wait=1"} {
		f.Refused(429, "2 streams", route, nil)
	}
	f.OK("POST "+run+"/cancel", nil)
	first.All()
	second.All()
	until(t, func() bool { return f.Do("GET "+run+"/join", nil).Status == http.StatusOK })
}

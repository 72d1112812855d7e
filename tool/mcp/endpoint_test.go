package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/tool/mcp"
)

// switchable is a server whose behaviour a test changes as it goes.
type switchable struct{ atomic.Pointer[http.Handler] }

func switching(h http.Handler) *switchable {
	s := &switchable{}
	s.set(h)
	return s
}

func (s *switchable) set(h http.Handler) { s.Store(&h) }

func (s *switchable) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*s.Load()).ServeHTTP(w, r) }

func sessionServer() *sdk.Server {
	s := newServer(nil)
	add(s, "session", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return textResult(req.Session.ID()), nil
	})
	add(s, "refuse", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return nil, errors.New("not today")
	})
	return s
}

func TestEveryKindOfEndpoint(t *testing.T) {
	t.Parallel()
	for _, options := range []sdk.StreamableHTTPOptions{{}, {Stateless: true}, {JSONResponse: true}} {
		mux := http.NewServeMux()
		mux.HandleFunc("/old", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
		})
		mux.Handle("/new", handler(newServer(nil), &options))
		config := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "open", r.Header.Get("X-Key"))
			mux.ServeHTTP(w, r)
		}))
		config.URL, config.Headers = config.URL+"/old", map[string]string{"x-key": "open\n"}
		assert.Equal(t, "hihi", mustCall(t, connect(t, config), "s_echo", `{"text":"hi","times":"2"}`), "arguments are repaired")
	}
}

func TestHungCallEndsTheSessionButARefusalDoesNot(t *testing.T) {
	t.Parallel()
	server, release := sessionServer(), make(chan struct{})
	addText(server, "hang", func(context.Context) string { <-release; return "" })
	config := serve(t, handler(server, nil))
	config.Timeout = 2 * time.Second
	client := connect(t, config)
	first := mustCall(t, client, "s_session", `{}`)

	_, err := call(t.Context(), client, "s_refuse", `{}`)
	require.ErrorContains(t, err, "not today")
	assert.Equal(t, first, mustCall(t, client, "s_session", `{}`))

	_, err = call(t.Context(), client, "s_hang", `{}`)
	close(release)
	require.ErrorIs(t, err, mcp.ErrTimeout)
	assert.NotEqual(t, first, mustCall(t, client, "s_session", `{}`))
}

func TestForgottenSessionIsReplacedUnseen(t *testing.T) {
	t.Parallel()
	before := sessionServer()
	server := switching(handler(before, nil))
	client := connect(t, serve(t, server))
	first := mustCall(t, client, "s_session", `{}`)
	server.set(handler(sessionServer(), nil))
	for session := range before.Sessions() {
		require.NoError(t, session.Close())
	}
	assert.NotEqual(t, first, mustCall(t, client, "s_session", `{}`))
}

func TestCallThatHadBegunIsNotRepeated(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	begun, release := make(chan struct{}), make(chan struct{})
	paying := func() *sdk.Server {
		s := newServer(nil)
		addText(s, "pay", func(context.Context) string {
			if runs.Add(1) == 1 {
				close(begun)
				<-release
			}
			return "paid"
		})
		return s
	}
	before := paying()
	server := switching(handler(before, nil))
	client := connect(t, serve(t, server))
	failed := make(chan error)
	go func() {
		_, err := call(t.Context(), client, "s_pay", `{}`)
		failed <- err
	}()
	<-begun
	server.set(handler(paying(), nil))
	assert.Equal(t, "hi", mustCall(t, client, "s_echo", `{"text":"hi"}`))
	assert.ErrorContains(t, <-failed, "may or may not have taken effect")
	assert.EqualValues(t, 1, runs.Load())
	close(release)
	for session := range before.Sessions() {
		require.NoError(t, session.Close())
	}
}

func TestSilentEndpoint(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	config := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	config.StartTimeout = 50 * time.Millisecond
	_, err := mcp.Connect(t.Context(), config)
	assert.ErrorIs(t, err, mcp.ErrTimeout)
}

func TestAnEndpointThatRefusesHasARemedy(t *testing.T) {
	t.Parallel()
	for remedy, h := range map[string]http.HandlerFunc{
		"valid key in headers":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"Streamable HTTP endpoint": http.NotFound,
		"that it runs":             func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, err := mcp.Connect(t.Context(), serve(t, h))
		assert.ErrorContains(t, err, remedy)
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	t.Setenv("TOKEN", "secret-token")
	quote := func(header http.Header) string {
		return fmt.Sprint(header.Get("Authorization"), strings.TrimPrefix(header.Get("Authorization"), "Bearer"), header.Values("X-Key"))
	}
	inner := newServer(nil)
	add(inner, "fail", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		result := textResult(quote(req.Extra.Header))
		result.IsError = true
		return result, nil
	})
	server := switching(handler(inner, &sdk.StreamableHTTPOptions{Stateless: true}))
	config := serve(t, server)
	config.URL += "/secret-path?key=secret-query"
	config.Headers = map[string]string{"Authorization": "Bearer ${TOKEN}", "X-Key": "secret-key"}
	client := connect(t, config)

	requireClean := func(err error) {
		t.Helper()
		require.ErrorContains(t, err, "[hidden]")
		for ; err != nil; err = errors.Unwrap(err) {
			require.NotContains(t, fmt.Sprintf("%v %#v", err, err), "secret")
		}
	}
	_, err := call(t.Context(), client, "s_fail", `{}`)
	requireClean(err)
	for _, h := range []http.HandlerFunc{
		func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":%q}}`, quote(r.Header)+r.URL.Query().Get("key"))
		},
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server.set(h)
		_, err = call(t.Context(), client, "s_fail", `{}`)
		requireClean(err)
		_, err = mcp.Connect(t.Context(), config)
		requireClean(err)
	}
}

func TestHeadersDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was contacted") }))
	_, err := mcp.Connect(t.Context(), serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)))
	assert.ErrorContains(t, err, "redirects to another server")
}

func TestOversizedResponseIsRefused(t *testing.T) {
	t.Parallel()
	server := switching(handler(newServer(nil), &sdk.StreamableHTTPOptions{Stateless: true}))
	client := connect(t, serve(t, server))
	server.set(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(make([]byte, 17<<20))
	}))
	_, err := call(t.Context(), client, "s_hang", `{}`)
	assert.ErrorContains(t, err, "larger than 16 MiB")
}

package remote_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/stream"
)

func TestADroppedStreamHasNoGapsOrRepeats(t *testing.T) {
	c := serve(t, compile(t, graph.Config{}, func(ctx context.Context, _ text) (graph.Command, error) {
		for i := range 50 {
			stream.Emit(ctx, i)
		}
		return graph.Command{}, nil
	}))
	var connections atomic.Int64
	g := at(t, proxy(t, c.URL, func(r *http.Response) error {
		if r.Request.Method == http.MethodGet {
			// Each breaks off at another place in an event.
			cut := io.MultiReader(io.LimitReader(r.Body, 200+connections.Add(1)), iotest.ErrReader(io.ErrUnexpectedEOF))
			data, _ := io.ReadAll(cut)
			r.Body.Close()
			r.Body = io.NopCloser(bytes.NewReader(data))
		}
		return nil
	}))
	run, err := g.Start(t.Context(), remote.Request{Input: write("go"), Modes: []stream.Mode{stream.Custom}})
	require.NoError(t, err)
	n := 0
	for e, err := range g.Stream(t.Context(), run) {
		require.NoError(t, err)
		assert.Equal(t, json.RawMessage(fmt.Sprint(n)), e.Data)
		n++
	}
	assert.Equal(t, 50, n)
	assert.Greater(t, connections.Load(), int64(5))
}

func TestALostAnswerStartsOneRun(t *testing.T) {
	c := serve(t, nil)
	var lost atomic.Int32
	lost.Store(2)
	g := at(t, proxy(t, c.URL, losing(&lost))) //nolint:bodyclose // the proxy closes it
	run, err := g.Start(t.Context(), remote.Request{Input: react.Say("hello")})
	require.NoError(t, err)
	_, err = g.Wait(t.Context(), run)
	require.NoError(t, err)
	assert.Negative(t, lost.Load())
	assert.Equal(t, []any{"success"}, runsOn(t, c))
}

func TestLeavingAStreamLeavesTheRunAndCancelStopsIt(t *testing.T) {
	g := at(t, serve(t, nil).URL)
	run, err := g.Start(t.Context(), remote.Request{Thread: "a/b c?", Input: react.Say("hang"), Modes: []stream.Mode{stream.Values}})
	require.NoError(t, err)
	for _, err := range g.Stream(t.Context(), run) {
		require.NoError(t, err)
		break
	}
	latest, err := g.Latest(t.Context(), run.Thread)
	require.NoError(t, err)
	assert.Equal(t, remote.Run{Thread: "a/b c?", ID: run.ID, Status: remote.Running}, latest)

	require.NoError(t, g.Cancel(t.Context(), run))
	_, err = g.Wait(t.Context(), run)
	var failure *remote.RunError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "Cancelled", failure.Kind)
}

func TestMessagesComeBackAsTheyWent(t *testing.T) {
	echo := graph.New[react.State](react.Messages)
	echo.AddNode("rest", func(context.Context, react.State) (graph.Command, error) { return graph.Command{}, nil })
	echo.AddEdge(graph.Start, "rest")
	app, err := echo.Compile(graph.Config{})
	require.NoError(t, err)
	g := at(t, serve(t, app).URL)

	call := model.ToolCall{ID: "c1", Name: "look", Args: json.RawMessage(`{"n":1}`)}
	sent := []model.Message{
		{ID: "1", Role: model.RoleUser, Content: model.Content{{Type: model.BlockText, Text: "See", Cache: true}, {Type: model.BlockImage, Data: []byte{1, 2}, MIMEType: "image/png"}}},
		{
			ID: "2", Role: model.RoleAssistant, Name: "lead", Content: model.Content{{Type: model.BlockThinking, Text: "Hm."}},
			ToolCalls: []model.ToolCall{call, {ID: "c2", Name: "look", MalformedArgs: "{oops"}},
			Usage:     &model.Usage{InputTokens: 3, OutputTokens: 2, CachedTokens: 1}, Stop: model.StopLength, Incomplete: true,
		},
		{ID: "3", Role: model.RoleTool, Name: "look", ToolCallID: "c1", Status: model.StatusError, Content: model.Text("no")},
		{ID: "4", Role: model.RoleAssistant},
	}
	run, err := g.Start(t.Context(), remote.Request{Input: react.Say("dropped").And(graph.Update(react.Messages.Overwrite(sent)))})
	require.NoError(t, err)
	s, err := g.Wait(t.Context(), run)
	require.NoError(t, err)
	var got react.State
	require.NoError(t, s.Decode(&got))
	assert.Equal(t, sent, got.Messages)
	assert.ErrorContains(t, s.Decode(&text{}), `no channel "text"`)
	assert.ErrorContains(t, s.Decode(got), "pass a pointer to a struct")
}

func TestTheKeyGoesOnlyToItsServer(t *testing.T) {
	const key = "sk-sesame"
	app := compile(t, graph.Config{}, func(context.Context, text) (graph.Command, error) {
		return graph.Command{}, fmt.Errorf("%s is no good here", key)
	})
	c := servertest.Start(t, server.Config{APIKey: key, Graphs: map[string]graph.Runnable{"agent": app}})
	_, err := at(t, c.URL).State(t.Context(), "t")
	var refusal *remote.RefusedError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, http.StatusUnauthorized, refusal.Status)

	g, saver := connect(t, remote.Config{BaseURL: c.URL + "/", APIKey: key + "\r\n"}), checkpoint.NewMemory()
	_, err = calling(t, g, saver).Invoke(t.Context(), write("go"), graph.Thread("t"))
	require.ErrorContains(t, err, "[redacted] is no good here")
	var saved bytes.Buffer
	require.NoError(t, threads.Export(t.Context(), saver, &saved, "t"))
	assert.NotContains(t, fmt.Sprintf("%s %+v %#v", &saved, g, g), key)

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		http.Error(w, `{"detail": "neither `+key+` nor tok-1"}`, http.StatusForbidden)
	}))
	defer front.Close()
	g = connect(t, remote.Config{BaseURL: front.URL, APIKey: key, Headers: map[string]string{"Authorization": "Bearer tok-1"}})
	_, err = g.State(t.Context(), "t")
	require.ErrorContains(t, err, "that is a redirect")
	assert.EqualError(t, g.Cancel(t.Context(), remote.Run{Thread: "t", ID: "r"}), "the server answered 403: neither [redacted] nor [redacted]")
}

func TestAnotherKindOfServerIsNamedAsSuch(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer page.Close()
	_, err := at(t, page.URL).Start(t.Context(), remote.Request{Input: write("go")})
	assert.ErrorContains(t, err, "not one of a Deepstep server")
}

func TestNewNamesEveryProblemAndNoSecret(t *testing.T) {
	_, err := remote.New(remote.Config{BaseURL: "http://me:sesame@localhost", APIKey: "ses\name", Patience: -time.Second})
	assert.Regexp(t, `(?s)X-Api-Key.*Config.BaseURL.*Config.Graph.*Config.Patience`, err)
	assert.NotContains(t, err.Error(), "ses")
}

func TestItLinksNoServerOrDatabase(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}} {{len .CgoFiles}}{{end}}").Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), "deepstep/remote 0")
	assert.NotRegexp(t, `deepstep/server|sqlite|postgres| [1-9]`, string(out))
}

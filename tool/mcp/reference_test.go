//go:build integration && unix

package mcp_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// everything returns the path of the protocol's reference server, written in TypeScript.
func everything(t *testing.T) string {
	path, err := exec.LookPath("mcp-server-everything")
	if err != nil {
		t.Skip("run scripts/test-mcp.sh, which installs the reference server")
	}
	return path
}

// onLoopback has Node listen on 127.0.0.1, where the server would take every address.
const onLoopback = `data:text/javascript,import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest) }`

func TestReferenceServerOverStdio(t *testing.T) {
	t.Setenv("KEPT_BACK", "ours alone")
	client := exercise(t, mcp.Server{Command: everything(t), Env: map[string]string{"GIVEN": "yes"}})
	env := mustCall(t, client, "ref_get-env", `{}`)
	assert.Contains(t, env, "GIVEN")
	assert.NotContains(t, env, "KEPT_BACK")
}

func TestReferenceServerOverHTTP(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(t, listener.Close())
	start := func() (stop func()) {
		cmd := exec.Command("node", "--import", onLoopback, everything(t), "streamableHttp")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("PORT=", address.Port)}
		require.NoError(t, cmd.Start())
		stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(stop)
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", address.String())
			return err == nil && conn.Close() == nil
		}, time.Minute, 50*time.Millisecond)
		return stop
	}
	stop := start()
	client := exercise(t, mcp.Server{URL: fmt.Sprintf("http://%s/mcp", address)})

	// This server answers a session that it has forgotten with 400, not 404.
	stop()
	start()
	_, err = call(t.Context(), client, "ref_echo", `{"message":"lost"}`)
	require.ErrorContains(t, err, "the next call starts a new session")
	assert.Contains(t, mustCall(t, client, "ref_echo", `{"message":"back"}`), "back")
}

func exercise(t *testing.T, config mcp.Server) *mcp.Client {
	config.Name, config.Timeout = "ref", 5*time.Second
	client := connect(t, config)
	t.Log(names(client.Tools()))
	assert.Empty(t, client.Problems())

	assert.Contains(t, mustCall(t, client, "ref_echo", `{"message":"héllo"}`), "héllo")
	assert.Contains(t, mustCall(t, client, "ref_get-sum", `{"a":"19","b":23}`), "42")
	assert.Regexp(t, `^\{[^\n]*"temperature"[^\n]*\}$`, mustCall(t, client, "ref_get-structured-content", `{"location":"Chicago"}`))
	assert.Contains(t, mustCall(t, client, "ref_get-resource-links", `{"count":1}`), "Link to demo://")
	assert.Regexp(t, `Resource demo://\S+:\nResource 1`, mustCall(t, client, "ref_get-resource-reference", `{"resourceType":"Blob"}`))
	_, err := call(t.Context(), client, "ref_get-resource-reference", `{"resourceId":-1}`)
	require.ErrorContains(t, err, "Invalid resourceId")

	content, err := call(t.Context(), client, "ref_get-tiny-image", `{}`)
	require.NoError(t, err)
	require.Equal(t, model.BlockImage, content[1].Type)
	assert.Equal(t, "\x89PNG", string(content[1].Data[:4]))

	_, err = call(t.Context(), client, "ref_trigger-long-running-operation", `{"duration":60,"steps":1}`)
	require.ErrorIs(t, err, mcp.ErrTimeout)
	assert.Contains(t, mustCall(t, client, "ref_echo", `{"message":"again"}`), "again")
	return client
}

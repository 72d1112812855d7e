//go:build unix

package mcp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

func pidFrom(t *testing.T, client *mcp.Client, name string) int {
	t.Helper()
	pid, err := strconv.Atoi(mustCall(t, client, name, `{}`))
	require.NoError(t, err)
	return pid
}

func requireGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		require.Eventually(t, func() bool {
			// An orphan stays a zombie where nothing reaps it, as in a container.
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		}, 10*time.Second, 5*time.Millisecond)
	}
}

func impatient(server mcp.Server) mcp.Server {
	server.Timeout = 2 * time.Second
	return server
}

func TestHungServerIsStoppedWithItsGroupAndReplaced(t *testing.T) {
	t.Parallel()
	client := connect(t, impatient(child("server")))
	server, grandchild := pidFrom(t, client, "s_pid"), pidFrom(t, client, "s_spawn")
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("s_hang", nil)), model.Assistant("", modeltest.Call("s_pid", nil)), model.Assistant("done"))
	agent, err := react.New(react.Config{Model: scripted, Tools: client.Tools()})
	require.NoError(t, err)
	result, err := agent.Invoke(t.Context(), react.Say("go"))
	require.NoError(t, err)

	hung, next := result.State.Messages[2], result.State.Messages[4]
	assert.Equal(t, model.StatusError, hung.Status)
	assert.Contains(t, hung.Text(), `MCP server "s": no answer in 2s, so it was stopped`)
	assert.Equal(t, model.StatusSuccess, next.Status)
	assert.NotEqual(t, fmt.Sprint(server), next.Text())
	requireGone(t, server, grandchild)
}

func TestServerThatStopsReadingBlocksNobody(t *testing.T) {
	t.Parallel()
	client := connect(t, impatient(child("server")))
	server := pidFrom(t, client, "s_pid")
	require.NoError(t, syscall.Kill(server, syscall.SIGSTOP))
	large := `{"text":"` + strings.Repeat("x", 256<<10) + `"}`

	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := call(brief, client, "s_echo", large)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	_, err = call(t.Context(), client, "s_echo", large)
	require.ErrorIs(t, err, mcp.ErrTimeout)
	requireGone(t, server)
	assert.Equal(t, "hi", mustCall(t, client, "s_echo", `{"text":"hi"}`))
}

func TestCancellationSparesTheServer(t *testing.T) {
	t.Parallel()
	client := connect(t, child("server"))
	server := pidFrom(t, client, "s_pid")
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err := call(ctx, client, "s_hang", `{}`)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, server, pidFrom(t, client, "s_pid"))
}

func TestCrashIsExplainedAndParallelCallsShareTheNextServer(t *testing.T) {
	t.Parallel()
	config := child("server")
	config.Env["GOTRACEBACK"] = "none"
	client := connect(t, config)
	_, err := call(t.Context(), client, "s_crash", `{}`)
	require.ErrorContains(t, err, "out of cheese")
	require.ErrorContains(t, err, "exited with status 2")

	pids := make(chan string)
	for range 4 {
		go func() {
			content, err := call(t.Context(), client, "s_pid", `{}`)
			assert.NoError(t, err)
			pids <- model.Message{Content: content}.Text()
		}()
	}
	first := <-pids
	assert.Equal(t, []string{first, first, first}, []string{<-pids, <-pids, <-pids})
}

func TestCloseAsksFirstAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	config, farewell := child("server"), filepath.Join(t.TempDir(), "farewell")
	config.Env["FAREWELL"] = farewell
	client := connect(t, config)
	server, grandchild := pidFrom(t, client, "s_pid"), pidFrom(t, client, "s_spawn")
	client.Close()
	requireGone(t, server, grandchild)
	assert.FileExists(t, farewell)
	_, err := call(t.Context(), client, "s_pid", `{}`)
	assert.ErrorContains(t, err, "the client is closed")
}

func TestCloseEndsARunningCall(t *testing.T) {
	t.Parallel()
	client := connect(t, child("server"))
	server := pidFrom(t, client, "s_pid")
	require.NoError(t, syscall.Kill(server, syscall.SIGSTOP))
	time.AfterFunc(50*time.Millisecond, client.Close)
	_, err := call(t.Context(), client, "s_hang", `{}`)
	require.ErrorContains(t, err, "the client is closed")
	requireGone(t, server)
}

func TestChildGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("KEPT_BACK", "ours alone")
	t.Setenv("HANDED_ON", "shared")
	config := child("server")
	config.Env["TOKEN"], config.Dir = "${HANDED_ON} for $5", t.TempDir()
	client := connect(t, config)
	env := mustCall(t, client, "s_env", `{}`)
	assert.Contains(t, env, "TOKEN=shared for $5")
	assert.Contains(t, env, "PATH=")
	assert.NotRegexp(t, "KEPT_BACK|HANDED_ON", env)
	assert.Contains(t, mustCall(t, client, "s_dir", `{}`), config.Dir)
}

func TestFailureToStart(t *testing.T) {
	t.Parallel()
	broken, mute := child("broken"), child("mute")
	broken.Env["KEY"], mute.StartTimeout = "sk-secret", 100*time.Millisecond
	for want, config := range map[string]mcp.Server{
		"bad key [hidden]\nIt exited with status 3": broken,
		"no answer in 100ms as it started":          mute,
		"logs belong on standard error":             child("chatty"),
		"put any arguments in args":                 {Name: "s", Command: "no-such-program --stdio"},
	} {
		healthy, farewell := child("server"), filepath.Join(t.TempDir(), "farewell")
		healthy.Name, healthy.Env["FAREWELL"] = "healthy", farewell
		_, err := mcp.Connect(t.Context(), healthy, config)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 1000)
		assert.FileExists(t, farewell, "the other server was closed")
	}
}

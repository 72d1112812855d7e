// Package ollamatest runs a real Ollama server for tests, with tiny models whose
// weights are generated on the spot.
//
// Chat has random weights and writes noise. To make it say something, give the
// request the format {"const": VALUE}: the server then lets it write only that
// JSON value. Or use a Parrot.
package ollamatest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/require"
)

// The models on every server that Start returns. A token is one byte of text.
const (
	// Chat takes tools. It calls one by writing {"name": ..., "arguments": ...}.
	Chat = "tiny-chat"
	// Embed returns vectors of Dimensions numbers.
	Embed = "tiny-embed"

	TrainedLength = 2048
	Dimensions    = 64
)

// chatTemplate also tells the server how calls look: it takes the text that opens
// the ToolCalls block for their first mark.
const chatTemplate = `{{ range .Tools }}tool: {{ json .Function }}
{{ end }}{{ range .Messages }}{{ .Role }}: {{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}{{ end }}{{ end }}
{{ end }}assistant: `

// Start runs the ollama in PATH on a free loopback port until the test ends, and
// returns its address. The server sees none of the user's models or settings.
func Start(t testing.TB) string {
	t.Helper()
	base := &url.URL{Scheme: "http", Host: freeAddress(t)}
	home := t.TempDir()
	exited := run(t, home, []string{
		"OLLAMA_MODELS=" + filepath.Join(home, "models"),
		"OLLAMA_HOST=" + base.Host,
		"OLLAMA_NO_CLOUD=1",
	}, "ollama", "serve")
	await(t, exited, base.String())

	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	ctx, client := t.Context(), api.NewClient(base, &http.Client{Transport: transport})
	require.NoError(t, create(ctx, client, Chat, chatTemplate, tinyLlama()))
	require.NoError(t, create(ctx, client, Embed, "", tinyLlama(meanPooling)))
	return base.String()
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// await returns once a server answers at address.
func await(t testing.TB, exited <-chan struct{}, address string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	late := time.After(time.Minute)
	for {
		if resp, err := client.Get(address); err == nil {
			require.NoError(t, resp.Body.Close())
			return
		}
		select {
		case <-exited:
			t.Fatal("the server exited before it answered")
		case <-late:
			t.Fatal("the server did not answer in time")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// run starts a server in home, and returns a channel that is closed once it has exited.
func run(t testing.TB, home string, env []string, name string, args ...string) <-chan struct{} {
	t.Helper()
	var log bytes.Buffer

	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = home, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, env...)
	cmd.Stdout, cmd.Stderr = &log, &log
	// An interrupt lets the server stop its runners, which a kill would orphan.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	stopWithParent(cmd)
	require.NoError(t, cmd.Start(), "scripts/test-%s.sh installs it if it is missing", name)

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // The log says more than the exit status.
	}()
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Logf("the log of %s:\n%s", name, &log)
		}
	})
	return exited
}

func create(ctx context.Context, client *api.Client, name, template string, weights []byte) error {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(weights))
	if err := client.CreateBlob(ctx, digest, bytes.NewReader(weights)); err != nil {
		return err
	}
	request := &api.CreateRequest{Model: name, Template: template, Files: map[string]string{"model.gguf": digest}}
	// Threads only wait for each other on a model this small.
	request.Parameters = map[string]any{"num_thread": 1}
	return client.Create(ctx, request, func(api.ProgressResponse) error { return nil })
}

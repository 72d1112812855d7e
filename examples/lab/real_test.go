//go:build ollama

package main

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/ollamatest"
)

func TestRealServerTakesTheModelfile(t *testing.T) {
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	address := ollamatest.Start(t)
	base, err := url.Parse(address)
	require.NoError(t, err)
	client := api.NewClient(base, http.DefaultClient)
	// A generated model takes the name, so that nothing is downloaded.
	_, err = client.Copy(t.Context(), &api.CopyRequest{Source: ollamatest.Chat, Destination: defaultModel})
	require.NoError(t, err)

	create := exec.CommandContext(t.Context(), "ollama", "create", "qwen3-lab", "-f", "examples/lab/Modelfile")
	create.Dir, create.Env = top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OLLAMA_HOST=" + address}
	out, err := create.CombinedOutput()
	require.NoError(t, err, string(out))

	shown, err := client.Show(t.Context(), &api.ShowRequest{Model: "qwen3-lab"})
	require.NoError(t, err)
	assert.Regexp(t, `(?m)^num_ctx +24576$`, shown.Parameters)
}

func TestRealOllaBridgeGivesTheRemedies(t *testing.T) {
	isolate(t)
	t.Run("model missing", func(t *testing.T) {
		t.Setenv("OLLABRIDGE_URL", ollamatest.StartBridge(t, ollamatest.Start(t), "local-trust", ""))
		_, line := fails(t, "ollabridge", "-model", "absent:8b")
		assert.Contains(t, line, "run `make model MODEL=absent:8b`")
	})
	t.Run("Ollama down", func(t *testing.T) {
		server := serve(t, obedient)
		server.Close()
		t.Setenv("OLLABRIDGE_URL", ollamatest.StartBridge(t, server.URL, "local-trust", ""))
		_, line := fails(t, "ollabridge")
		assert.Contains(t, line, "`ollama serve`")
	})
}

package ollamatest

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartBridge runs the ollabridge in PATH on a free loopback port, in front of the
// Ollama at address, until the test ends. It returns the address of its API.
// authMode is "local-trust", or "required" for a server that wants key.
func StartBridge(t testing.TB, address, authMode, key string) string {
	t.Helper()
	// An empty home has no cloud login and no provider's key, so nothing should go
	// out. Whatever tried would end here.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("ollabridge tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)

	// Without --no-setup it would start an Ollama of its own and pull a model. With
	// it, it uses an Ollama only if its settings name one.
	home := t.TempDir()
	settings, err := json.Marshal(map[string]any{"ollama_base_url": address, "local_runtime_enabled": true})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "runtime_settings.json"), settings, 0o600))

	listen := freeAddress(t)
	host, port, err := net.SplitHostPort(listen)
	require.NoError(t, err)
	exited := run(t, home, []string{
		"DATA_DIR=" + home, "OLLAMA_BASE_URL=" + address, "API_KEYS=" + key,
		"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "NO_PROXY=" + host,
	}, "ollabridge", "start", "--auth-mode", authMode, "--host", host, "--port", port, "--no-setup", "--no-open")
	await(t, exited, "http://"+listen+"/health")
	return "http://" + listen + "/v1"
}

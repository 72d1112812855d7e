//go:build ollama

package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/internal/ollamatest"
)

// The models have generated weights, so none of them can pass the probe of tools.
func TestRealServer(t *testing.T) {
	address := ollamatest.Start(t)
	name := ollamatest.Parrot(t, address, "No.")
	t.Setenv("OLLAMA_HOST", address)
	t.Setenv("GATEWAY_BASE_URL", address)
	fakeGPU(t, card12)

	found := examine(t, "ollama:"+name, 0)
	assert.Contains(t, found.String(), "server:PASS model:PASS window:PASS memory:PASS tools:FAIL offload:")
	assert.Contains(t, found.text["memory"], "the largest window that fits is 2048")
	assert.Regexp(t, `\d+% of \d+ MiB is on`, found.text["offload"])
	assert.Contains(t, examine(t, "ollama:"+name, 4096).text["window"], "FAIL 4096 tokens are more than the 2048")
	assert.Contains(t, examine(t, "ollama:absent", 0).text["model"], "FAIL absent is not pulled")

	assert.Contains(t, examine(t, "gateway:"+name, ollamatest.TrainedLength).text["window"], "PASS the server read all")
	assert.Contains(t, examine(t, "gateway:"+name, 2*ollamatest.TrainedLength).text["window"], "FAIL the server cut")
}

func TestRealOllaBridge(t *testing.T) {
	const key = "a-key-for-this-test"
	address := ollamatest.Start(t)
	name := "ollabridge:" + ollamatest.Parrot(t, address, "No.")
	t.Setenv("OLLAMA_HOST", address)
	t.Setenv("OLLABRIDGE_URL", ollamatest.StartBridge(t, address, "required", key))

	t.Setenv("OLLABRIDGE_API_KEY", "another")
	assert.Equal(t, "server:PASS key:FAIL", examine(t, name, 2048).String())

	t.Setenv("OLLABRIDGE_API_KEY", key)
	assert.Equal(t, "server:PASS key:PASS model:FAIL", examine(t, "ollabridge:absent", 2048).String())
	assert.Contains(t, examine(t, name, 2048).String(), "server:PASS key:PASS model:PASS window:WARN tools:FAIL")
	assert.Regexp(t, `^FAIL .*window of 2048, not 8192`, examine(t, name, 8192).text["window"])
}

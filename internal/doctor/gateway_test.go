package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSoundGatewayPasses(t *testing.T) {
	serve(t, &fake{key: "hunter-right", window: 8192})
	t.Setenv("GATEWAY_API_KEY", "hunter-right")
	found := examine(t, "gateway:m", 8192)
	assert.Equal(t, "server:PASS key:PASS model:PASS window:PASS tools:PASS compaction:PASS agent:PASS", found.String())
	assert.Regexp(t, `read all of a prompt of 7[23]\d\d tokens`, found.text["window"])
}

func TestEachFaultOfAGatewayHasItsRemedy(t *testing.T) {
	behind := func(window int) object { return object{"name": "m:latest", "context_length": window} }
	for name, tt := range map[string]struct {
		fake
		model, check, want string
	}{
		"missing model":    {model: "gateway:other", check: "model", want: `^FAIL other is not in the server's list \(m:latest\)`},
		"no list":          {fake: fake{noList: true}, check: "model", want: `^WARN .*no list`},
		"told less":        {fake: fake{told: 4096}, check: "window", want: `^FAIL .*=> use --context 4096 or less`},
		"refused":          {fake: fake{window: 4096, refusesLong: true}, check: "window", want: `^FAIL the server refused`},
		"cut by half":      {fake: fake{window: 4096}, check: "window", want: `^FAIL the server cut .* to 40\d\d,.*num_ctx`},
		"cut a little":     {fake: fake{window: 7000}, check: "window", want: `^FAIL the server cut`},
		"weak, with usage": {fake: fake{reach: 1}, check: "window", want: `^PASS`},
		"drops tools":      {fake: fake{dropsTools: true}, check: "tools", want: "^FAIL .*=> check that the gateway passes `tools`"},
		"drops results":    {fake: fake{dropsResults: true}, check: "tools", want: `^FAIL .*next turn lacks its result`},

		"no usage, whole":           {fake: fake{noUsage: true, window: 8192}, check: "window", want: `^PASS the model recalled`},
		"no usage, cut":             {fake: fake{noUsage: true, window: 4096}, check: "window", want: `^FAIL .*old messages are dropped`},
		"no usage, system cut too":  {fake: fake{noUsage: true, window: 4096, cutsSystem: true}, check: "window", want: `^WARN .*cut, or the model is weak`},
		"no usage, weak at length":  {fake: fake{noUsage: true, reach: 10}, check: "window", want: `^WARN .*cut, or the model is weak`},
		"no usage, always weak":     {fake: fake{noUsage: true, reach: 1}, check: "window", want: `^WARN cannot tell`},
		"bridge to a small window":  {fake: fake{noUsage: true, reach: 1, loaded: behind(4096)}, model: "ollabridge:m", check: "window", want: `^FAIL .*window of 4096, not 8192`},
		"bridge to a large window":  {fake: fake{noUsage: true, reach: 1, loaded: behind(8192)}, model: "ollabridge:m", check: "window", want: `^WARN`},
		"an Ollama that is another": {fake: fake{noUsage: true, reach: 1, loaded: behind(4096)}, check: "window", want: `^WARN`},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, &tt.fake)
			if tt.model == "" {
				tt.model = "gateway:m"
			}
			assert.Regexp(t, tt.want, examine(t, tt.model, 8192).text[tt.check])
		})
	}
}

func TestGatewayNeedsAServerAKeyAndAWindow(t *testing.T) {
	server := serve(t, &fake{key: "hunter-right"})
	t.Setenv("GATEWAY_API_KEY", "hunter-wrong")
	found := examine(t, "gateway:m", 8192)
	assert.Equal(t, "server:PASS key:FAIL", found.String(), "the list is open to anyone")
	assert.Contains(t, found.text["key"], "=> set GATEWAY_API_KEY")
	assert.NotContains(t, found.text["key"], "hunter")

	t.Setenv("GATEWAY_API_KEY", "hunter-right")
	assert.Equal(t, "server:PASS key:PASS model:PASS window:FAIL tools:PASS", examine(t, "gateway:m", 0).String())

	server.Close()
	assert.Equal(t, "server:FAIL", examine(t, "gateway:m", 8192).String())
	t.Setenv("GATEWAY_BASE_URL", "")
	assert.Regexp(t, `^FAIL .*address is missing => `, examine(t, "gateway:m", 8192).text["server"])
}

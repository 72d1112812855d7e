package doctor_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/doctor"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
)

func TestTwelveGigabyteCardPasses(t *testing.T) {
	serve(t, qwen8b())
	fakeGPU(t, card12)
	found := examine(t, "ollama:m", 0)
	assert.Equal(t, "gpu:PASS server:PASS model:PASS window:PASS memory:PASS tools:PASS offload:PASS compaction:PASS agent:PASS", found.String())
	assert.Contains(t, found.text["gpu"], "RTX 3060 with 11.5 GiB free of 12.0 GiB")
	// 2 x 36 x 8 x 128 x 2 bytes is 144 KiB a token, so 6 GiB would hold 43,690.
	assert.Contains(t, found.text["memory"], "5.0 GiB of weights + 3.4 GiB of KV cache (f16, 24576 tokens, 1 parallel) = 8.4 GiB, of 11.0 GiB usable; the largest window that fits is 40960")
	assert.Contains(t, found.text["compaction"], "starts at 20889 tokens")
	assert.Regexp(t, `read_file.*task`, found.text["agent"])
}

func TestEachFaultOfOllamaHasItsRemedy(t *testing.T) {
	const card8 = `echo "8192, 8000, Small"`
	for name, tt := range map[string]struct {
		gpu, env    string
		window      int
		change      func(*fake)
		check, want string
	}{
		"no GPU":            {check: "gpu", want: `^WARN no NVIDIA GPU`},
		"no VRAM":           {check: "memory", want: `^WARN .* = 8.4 GiB, and there is no VRAM`},
		"broken driver":     {gpu: "echo Driver/library version mismatch; exit 18", check: "gpu", want: `^WARN .*version mismatch => reinstall`},
		"shared memory":     {gpu: `echo "[N/A], [N/A], GB10"`, check: "gpu", want: `^WARN .*no GPU's memory`},
		"two cards, CRLF":   {gpu: `printf '8192, 8000, A, B\r\n\r\n8192, 8000, C\r\n'`, check: "memory", want: `^PASS .*of 14.0 GiB usable`},
		"untrained window":  {gpu: card12, window: 65536, check: "window", want: `^FAIL .*=> use --context 40960 or less`},
		"small card":        {gpu: card8, check: "memory", want: `^FAIL .*fits is 14336 => use --context 14336, or halve`},
		"the window named":  {gpu: card8, window: 14336, check: "memory", want: `^PASS`},
		"one step more":     {gpu: card8, window: 14336 + 256, check: "memory", want: `^FAIL`},
		"tiny card":         {gpu: `echo "4096, 4000, Tiny"`, check: "memory", want: `^FAIL .*fits is 0 => choose a smaller model`},
		"parallel":          {gpu: card12, env: "OLLAMA_NUM_PARALLEL=2\r", check: "memory", want: `^FAIL .*6.8 GiB of KV cache .*2 parallel.*--context 21760`},
		"smaller cache":     {gpu: card8, env: "OLLAMA_KV_CACHE_TYPE=Q8_0", check: "memory", want: `^PASS .*1.8 GiB of KV cache`},
		"held by Ollama":    {gpu: `echo "12288, 2000, Busy"`, check: "memory", want: `^PASS`},
		"held by others":    {gpu: `echo "12288, 2000, Busy"`, change: func(f *fake) { f.loaded = nil }, check: "memory", want: `^WARN .*leave only 2.0 GiB`},
		"sliding window":    {gpu: card8, change: func(f *fake) { f.info["q.attention.sliding_window"] = 1024 }, check: "memory", want: `^WARN .*smaller than the formula`},
		"head size derived": {gpu: card12, change: func(f *fake) { delete(f.info, "q.attention.key_length") }, check: "memory", want: `3.4 GiB of KV`},
		"heads by layer":    {gpu: card12, change: func(f *fake) { f.info["q.attention.head_count_kv"] = []int{0, 8, 0, 8} }, check: "memory", want: `192 MiB of KV`},
		"no shape":          {gpu: card12, window: 8192, change: func(f *fake) { f.info = nil }, check: "memory", want: `^WARN .*does not tell`},
		"no length":         {gpu: card12, change: func(f *fake) { f.info = nil }, check: "window", want: `^FAIL .*=> give that with --context`},
		"no tools":          {change: func(f *fake) { f.capabilities = []string{"completion"} }, check: "tools", want: `^FAIL m cannot take tools`},
		"no call":           {change: func(f *fake) { f.dropsTools = true }, check: "tools", want: `^FAIL .*without calling.*=> choose a model`},
		"call as text":      {change: func(f *fake) { f.writesText = true }, check: "tools", want: `^WARN .*after a repair`},
		"split":             {gpu: card12, change: func(f *fake) { f.loaded["size_vram"] = 6 << 30 }, check: "offload", want: `^WARN 66% .*=> lower --context`},
		"GPU unused":        {gpu: card12, change: func(f *fake) { f.loaded["size_vram"] = 0 }, check: "offload", want: `^WARN 0% .*although there is one`},
		"another window":    {change: func(f *fake) { f.loaded["context_length"] = 4096 }, check: "offload", want: `^WARN .*window of 4096`},
		"cramped":           {window: 1536, check: "compaction", want: `^WARN .*frequent => use a larger --context`},
		"no room":           {window: 512, check: "compaction", want: `^FAIL .*leave no room`},
	} {
		t.Run(name, func(t *testing.T) {
			f := qwen8b()
			if tt.change != nil {
				tt.change(f)
			}
			serve(t, f)
			fakeGPU(t, tt.gpu)
			if name, value, ok := strings.Cut(tt.env, "="); ok {
				t.Setenv(name, value)
			}
			assert.Regexp(t, tt.want, examine(t, "ollama:m", tt.window).text[tt.check])
		})
	}
}

func TestExamStopsAtAMissingServerOrModel(t *testing.T) {
	fakeGPU(t, card12)
	server := serve(t, qwen8b())
	found := examine(t, "ollama:other", 0)
	assert.Equal(t, "gpu:PASS server:PASS model:FAIL", found.String())
	assert.Equal(t, "FAIL other is not pulled; the server has m:latest => run `deepstep pull other`", found.text["model"])

	t.Setenv("OLLAMA_HOST", server.URL+"/v1")
	assert.Regexp(t, `^FAIL .*not Ollama's API => set OLLAMA_HOST`, examine(t, "ollama:m", 0).text["server"])

	server.Close()
	t.Setenv("OLLAMA_HOST", "hunter:hunter@"+server.Listener.Addr().String())
	found = examine(t, "ollama:m", 0)
	assert.Equal(t, "gpu:PASS server:FAIL", found.String())
	assert.Regexp(t, "refused\\) => start it with `ollama serve`", found.text["server"])
	assert.NotContains(t, found.text["server"], "hunter")
}

func TestCancelledExamReportsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fakeGPU(t, card12)
	serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { cancel() }))
	err := doctor.Run(ctx, doctor.Config{Model: "ollama:m"}, func(c doctor.Check) { assert.Equal(t, doctor.Pass, c.Status) })
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAgentCompactsWhereDoctorSays(t *testing.T) {
	const window, said, turn = 24576, 20889, 200
	reply := model.Assistant(strings.Repeat("word ", turn/2))
	m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Tools) == 0 {
			return model.Assistant("A summary."), nil
		}
		return model.Assistant(reply.Text(), modeltest.Call("ls", nil)), nil
	}).With(modeltest.Config{Window: window})
	agent, err := deepagent.New(t.Context(), deepagent.Config{Model: m, Repairs: repair.Config{Off: true}})
	require.NoError(t, err)
	for event, err := range agent.Stream(t.Context(), react.Say("Go."), graph.Modes(stream.Custom)) {
		require.NoError(t, err)
		if c, ok := event.Data.(summarize.Compaction); ok {
			assert.InDelta(t, said+turn/2, c.Before, turn/2)
			break
		}
	}
}

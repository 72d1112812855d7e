package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func writeEnv(t *testing.T, text string) {
	require.NoError(t, os.WriteFile(".env", []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func loaded(t *testing.T, modelName string) (s settings) {
	require.NoError(t, s.load(modelName))
	return s
}

func TestTheExampleAndTheModelfileHoldTheDefaults(t *testing.T) {
	isolate(t)
	want := settings{backend: "ollama", model: "qwen3:8b", usualModel: "qwen3:8b", window: 24576}
	assert.Equal(t, want, loaded(t, ""))
	writeEnv(t, read(t, top+"/.env.example"))
	assert.Equal(t, want, loaded(t, ""))
	assert.Regexp(t, `(?ms)^FROM qwen3:8b$.*^PARAMETER num_ctx 24576$`, read(t, top+"/examples/lab/Modelfile"))
}

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	const clean = "DEEP_AGENT_MODEL=llama3.1:8b\nDEEP_AGENT_BACKEND=ollabridge\nDEEP_AGENT_WINDOW=8192\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":      clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":         strings.ReplaceAll("# a comment\n"+clean, "\n", "\r"),
		"BOM":        "\ufeff" + clean,
		"UTF-16":     utf16,
		"lower case": strings.ToLower(clean),
		"comments":   "DEEP_AGENT_MODEL=llama3.1:8b # or qwen3 # or not\nDEEP_AGENT_BACKEND=ollabridge\t#\nDEEP_AGENT_WINDOW=8192\n",
		"loose":      "\n export DEEP_AGENT_MODEL = 'llama3.1:8b' \n\nDEEP_AGENT_BACKEND=OllaBridge # why\nDEEP_AGENT_WINDOW=\"8,192\"",
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			writeEnv(t, text)
			assert.Equal(t, settings{backend: "ollabridge", model: "llama3.1:8b", usualModel: "llama3.1:8b", window: 8192}, loaded(t, ""))
		})
	}
}

func TestACommentIsNoKey(t *testing.T) {
	isolate(t)
	writeEnv(t, "TAVILY_API_KEY= # optional\nOLLABRIDGE_API_KEY='a #b' # mine\n")
	loaded(t, "")
	assert.Empty(t, os.Getenv("TAVILY_API_KEY"))
	assert.Equal(t, "a #b", os.Getenv("OLLABRIDGE_API_KEY"))
}

func TestWhatWins(t *testing.T) {
	isolate(t)
	writeEnv(t, "DEEP_AGENT_MODEL=file\nTAVILY_API_KEY=tvly-file\n")
	t.Setenv(modelVar, "environment")
	t.Setenv("TAVILY_API_KEY", "")
	assert.Equal(t, "environment", loaded(t, "").model)
	assert.Empty(t, os.Getenv("TAVILY_API_KEY"))
	for given, want := range map[string]string{"a:1b": "ollama a:1b", "ollama:a:1b": "ollama a:1b", "ollabridge:a": "ollabridge a"} {
		s := loaded(t, given)
		assert.Equal(t, want, s.backend+" "+s.model)
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"DEEP_AGENT_BACKEND=vllm":                   "set it to ollama or ollabridge",
		"DEEP_AGENT_WINDOW=24k":                     `DEEP_AGENT_WINDOW is "24k": set it to a number`,
		"DEEP_AGENT_WINDOW=100":                     "2048 or more",
		"DEEP_AGENT_MODEL=openai:gpt-5":             "the labs run on Ollama",
		"DEEP_AGENT_MODEL=ollama:":                  "has no name",
		"DEEP_AGENT_CONTEXT=8192":                   "sets DEEP_AGENT_CONTEXT, which no lab reads",
		"# a\nmy notes\nTAVILY_API_KEY=tvly-secret": ".env, line 2",
		"TAVILY_API_KEY='tvly-secret":               ".env, line 1",
		"\n\n\nset DEEP_AGENT_MODEL=a":              ".env, line 4",
		"\n\nsecret":                                ".env, line 3",
	} {
		t.Run(want, func(t *testing.T) {
			isolate(t)
			writeEnv(t, text)
			_, line := fails(t, "doctor")
			assert.Contains(t, line, want)
			assert.NotContains(t, line, "secret")
		})
	}
}

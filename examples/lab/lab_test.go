package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// top is the top of the repository.
var top string

func TestMain(m *testing.M) {
	here, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	top = here + "/../.."
	goleak.VerifyTestMain(m)
}

var (
	labs = []string{"shallow", "deep", "toolbox", "observed", "ollabridge", "advanced"}
	// facts answer the question about the island. Only the documents hold them.
	facts = []string{"55 minutes", "68 percent", "cracked main", "seed bank", "910 breeding pairs", "26 pupils"}

	settingName = regexp.MustCompile(`^(DEEP_AGENT|OLLAMA|OLLABRIDGE|TAVILY|OTEL|LANGFUSE)_`)
)

// isolate moves to an empty folder, with none of the user's settings.
func isolate(t *testing.T) {
	t.Chdir(t.TempDir())
	forget := func(set func(name string)) {
		for _, entry := range os.Environ() {
			if name, _, _ := strings.Cut(entry, "="); settingName.MatchString(name) {
				set(name)
				require.NoError(t, os.Unsetenv(name))
			}
		}
	}
	forget(func(name string) { t.Setenv(name, "") })
	t.Cleanup(func() { forget(func(string) {}) }) // those that a .env set
}

func start(t *testing.T, script func(request) reply) *scriptedServer {
	isolate(t)
	t.Setenv(modelVar, scriptedModel)
	return serve(t, script)
}

func invoke(ctx context.Context, l *lab, args ...string) (code int, stdout, stderr string) {
	var out, problems strings.Builder
	l.stdout, l.stderr = &out, &problems
	return l.main(ctx, args), out.String(), problems.String()
}

func passes(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := invoke(t.Context(), &lab{}, args...)
	t.Log(stdout)
	require.Empty(t, stderr)
	require.Zero(t, code)
	return stdout
}

// fails returns the output, and the one line of the error.
func fails(t *testing.T, args ...string) (stdout, line string) {
	t.Helper()
	code, stdout, stderr := invoke(t.Context(), &lab{}, args...)
	t.Log(stderr)
	require.Equal(t, 1, code, stdout)
	require.Equal(t, 1, strings.Count(stderr, "\n"), stderr)
	return stdout, stderr
}

func section(t *testing.T, out, title string) string {
	t.Helper()
	_, rest, ok := strings.Cut(out, "== "+title+" ==\n")
	require.True(t, ok, "no section %s", title)
	text, _, _ := strings.Cut(rest, "\n== ")
	return text
}

func largestPrompt(t *testing.T, out, who string) int {
	t.Helper()
	match := regexp.MustCompile(who + `: +largest prompt (\d+) tokens`).FindStringSubmatch(section(t, out, "Context"))
	require.NotNil(t, match)
	n, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	return n
}

func TestDeepAnswersTheSameQuestionInLessContext(t *testing.T) {
	server := start(t, obedient)
	shallow, deep := passes(t, "shallow"), passes(t, "deep")

	assert.Equal(t, section(t, shallow, "Question"), section(t, deep, "Question"))
	for _, fact := range facts {
		assert.Contains(t, section(t, shallow, "Answer"), fact)
		assert.Contains(t, section(t, deep, reportPath), fact)
	}
	for _, out := range []string{shallow, deep} {
		assert.Contains(t, out, "searches the bundled documents")
	}
	assert.Regexp(t, `(?s)lead +→ write_todos.*\[pending\] How long.*→ task.*researcher #6 +→ search_documents.*→ write_file.*\[completed\]`, section(t, deep, "Timeline"))
	assert.Greater(t, largestPrompt(t, shallow, "researcher"), 2*max(largestPrompt(t, deep, "lead"), largestPrompt(t, deep, "researchers")))
	for _, req := range server.requests {
		assert.Equal(t, 24576, req.Options.Window)
	}
}

func TestOnlyShallowOutgrowsASmallerWindow(t *testing.T) {
	start(t, obedient)
	t.Setenv(windowVar, "6800")
	out, line := fails(t, "shallow")
	assert.Contains(t, line, "outgrown the window of 6800 tokens: raise DEEP_AGENT_WINDOW")
	assert.Greater(t, largestPrompt(t, out, "researcher"), 4000)

	assert.Contains(t, section(t, passes(t, "deep"), reportPath), facts[0])
}

func TestResearchUsesTavilyIfItHasAKey(t *testing.T) {
	start(t, obedient)
	t.Setenv("TAVILY_API_KEY", "tvly-scripted")
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer tvly-scripted", r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, `{"results": [{"title": "T", "url": "u", "content": "Speculative decoding drafts tokens."}]}`)
	}))
	defer mock.Close()
	for _, name := range []string{"shallow", "deep"} {
		l := &lab{}
		l.tavily.BaseURL = mock.URL
		code, out, stderr := invoke(t.Context(), l, name)
		require.Zero(t, code, stderr)
		assert.Regexp(t, `(?s)Searching the web.*What is speculative.*→ web_search.*\nSpeculative decoding drafts tokens`, out)
		assert.NotContains(t, out, "bundled")
	}
}

// Each topic has an old document and a new one, and either may come first.
func TestTheFirstResultIsOnTheTopic(t *testing.T) {
	server := start(t, obedient)
	passes(t, "shallow")
	results := server.requests[allParts].texts("tool")
	for i, topic := range []string{"ferry", "power", "water", "lighthouse", "seabirds", "school"} {
		assert.Regexp(t, "^Source: "+topic+"-", results[i])
	}
}

func TestOwnQuestion(t *testing.T) {
	start(t, obedient)
	assert.Contains(t, section(t, passes(t, "deep", "-question", "How tall is the tower?"), reportPath), "31 metres")
}

func TestSearchSaysWhenNothingMatches(t *testing.T) {
	all := library{{name: "a", words: map[string]bool{"ferry": true}}, {name: "b"}, {name: "c"}}
	text, err := all.search(t.Context(), searchArgs{Query: "volcano"})
	require.NoError(t, err)
	assert.Contains(t, text, "No document matches")
}

func TestToolbox(t *testing.T) {
	server := start(t, obedient)
	out := passes(t, "toolbox")
	assert.Regexp(t, `^ 1\. ls .*\n 2\. glob .*\n 3\. grep .*\n 4\. read_file .*\n 5\. edit_file .*\n 6\. write_file .*\n$`, section(t, out, "Call order"))
	assert.Regexp(t, `(?s)app.conf.*limit failed logins.*backup.sh.*test a restore.*database.conf.*turn tls on`, section(t, out, auditPath))
	assert.Contains(t, section(t, out, "/service/app.conf"), "debug = false")
	assert.ElementsMatch(t, []string{"ls", "glob", "grep", "read_file", "write_file", "edit_file", "delete"}, server.requests[0].tools())
}

func TestObservedPrintsTheTree(t *testing.T) {
	start(t, obedient)
	assert.Regexp(t, `(?s)^invoke_agent lead .*\n    chat scripted:1b .*input_tokens=\d+.*\n    execute_tool task .*`+
		`\n      invoke_agent researcher .*\n          execute_tool search_documents `, section(t, passes(t, "observed"), "Spans"))
}

func TestObservedExportsWhereTheEnvFileSays(t *testing.T) {
	start(t, obedient)
	var received sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		received.Store(r.URL.Path, string(body))
	}))
	defer collector.Close()
	writeEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"\nLANGFUSE_HOST="+collector.URL+"\nLANGFUSE_PUBLIC_KEY=pk\nLANGFUSE_SECRET_KEY=sk")

	assert.Contains(t, passes(t, "observed"), "Exporting to "+collector.URL+"/v1/traces")
	spans, _ := received.Load("/v1/traces")
	assert.Contains(t, spans, "invoke_agent lead")
	spans, _ = received.Load("/api/public/otel/v1/traces")
	assert.NotEmpty(t, spans)
}

func TestOllaBridge(t *testing.T) {
	server := start(t, obedient)
	writeEnv(t, "OLLABRIDGE_API_KEY=sk-scripted")
	out := passes(t, "ollabridge")
	for _, fact := range facts {
		assert.Contains(t, section(t, out, reportPath), fact)
	}
	assert.Contains(t, out, "Modelfile")
	assert.Contains(t, section(t, out, "Context"), "estimated")
	assert.NotContains(t, server.keys, "", "a request went round the gateway")
	assert.NotContains(t, out, "sk-scripted")
}

func TestEveryLabRunsThroughTheGateway(t *testing.T) {
	for _, name := range labs {
		t.Run(name, func(t *testing.T) {
			server := start(t, obedient)
			writeEnv(t, "DEEP_AGENT_BACKEND=ollabridge\nOLLABRIDGE_API_KEY=sk-scripted")
			passes(t, name)
			assert.NotContains(t, server.keys, "")
		})
	}
}

func TestAdvanced(t *testing.T) {
	server := start(t, obedient)
	out := passes(t, "advanced")
	assert.Regexp(t, `(?s)ls took \d.*✗ delete: .*not allowed.*write_file took \d`, section(t, out, "Timeline"))
	assert.Contains(t, section(t, out, notesPath), "not allowed")
	assert.Contains(t, section(t, out, "Files left"), "/service/old.log")

	first := server.requests[0]
	assert.Contains(t, first.texts("system")[0], "one tool call at a time")
	assert.Contains(t, first.Tools[0].Function.Description, "before you touch")
	assert.NotContains(t, first.tools(), "edit_file")
}

func TestAdvancedRefusesASubAgentToo(t *testing.T) {
	start(t, func(r request) reply {
		if r.parts()[0] == tidyJob && len(r.texts("tool")) == 0 {
			return do("task", args{"subagent_type": "general-purpose", "description": "Tidy /service."})
		} else if r.parts()[0] == tidyJob {
			return reply{text: "Done."}
		}
		return obedient(r)
	})
	out := passes(t, "advanced")
	assert.Regexp(t, `general-purpose #1 +✗ delete`, out)
	assert.Contains(t, section(t, out, "Files left"), "/service/old.log")
}

func TestAModelThatOnlyTalksIsRemindedOnce(t *testing.T) {
	server := start(t, func(request) reply { return reply{text: "All is well.\x1b[2J"} })
	out, line := fails(t, "toolbox")
	assert.Contains(t, line, "never wrote /audit.md: set DEEP_AGENT_MODEL")
	assert.Len(t, server.requests, 2)
	assert.NotContains(t, out, "\x1b")
}

func TestAReportWithNoResearchIsCalledOut(t *testing.T) {
	start(t, func(r request) reply {
		if len(r.texts("user")) == 2 && len(r.texts("tool")) == 0 {
			return do("write_file", args{"file_path": reportPath, "content": "A guess."})
		}
		return reply{text: "A guess."}
	})
	assert.Regexp(t, `(?s)reminds the model.*== /report.md ==\nA guess.*never delegated`, passes(t, "deep"))
}

func TestAModelThatLoopsIsStopped(t *testing.T) {
	start(t, func(request) reply { return do("ls", args{"path": "/"}) })
	out, line := fails(t, "toolbox")
	assert.Contains(t, line, "never finished: set DEEP_AGENT_MODEL")
	assert.Contains(t, section(t, out, "Call order"), "3. ls")
}

func TestEachLabGivesTheRemedy(t *testing.T) {
	for _, name := range labs {
		t.Run(name, func(t *testing.T) {
			server := start(t, obedient)
			_, line := fails(t, name, "-model", "absent:8b")
			assert.Contains(t, line, "run `make model MODEL=absent:8b`")

			server.Close()
			_, line = fails(t, name)
			if name == "ollabridge" {
				assert.Contains(t, line, "start it with `"+startBridge+"`")
			} else {
				assert.Contains(t, line, "start it with `ollama serve`")
			}
		})
	}
}

func TestAGatewayWhoseOllamaIsDown(t *testing.T) {
	isolate(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"detail": "Ollama not reachable at http://127.0.0.1:11434"}`, http.StatusBadGateway)
	}))
	defer gateway.Close()
	t.Setenv("OLLABRIDGE_URL", gateway.URL)
	_, line := fails(t, "ollabridge")
	assert.Contains(t, line, "OllaBridge runs, but cannot reach Ollama: start that with `ollama serve`")
}

func TestAWindowOverTheTrainedLength(t *testing.T) {
	start(t, obedient)
	t.Setenv(windowVar, "65536")
	_, line := fails(t, "deep")
	assert.Contains(t, line, "set DEEP_AGENT_WINDOW to 40960 or less")
}

func TestCtrlC(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	start(t, func(r request) reply { cancel(); return obedient(r) })
	code, _, stderr := invoke(ctx, &lab{}, "deep")
	assert.Equal(t, 1, code)
	assert.Equal(t, "lab: stopped\n", stderr)
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{nil, {"deeper"}, {"deep", "a question"}, {"deep", "-x"}} {
		code, _, stderr := invoke(t.Context(), &lab{}, args...)
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, "Usage: lab advanced|deep|")
	}
}
